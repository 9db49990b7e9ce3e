//! The push gate over the ways in which people rewrite and push work.

use git_okstra::internals::{Explain, Ground, Lookup, require_open, spell};

use crate::support::push_world::{World, sealed};
use crate::support::sandbox::write;

const MOVE_MAIN: &str = "git checkout -q main; edit shared 18; git push -q";

/// Task `a`, verified, with two commits, one of which edits `shared`.
pub fn verified(mut world: World) -> World {
    world.task("a", "main", "edit shared 1 a; edit own 1 a");
    world.verify("a");
    world
}

#[test]
fn unverified_work_is_refused_under_any_name() {
    sealed(|| {
        let mut world = World::new();
        world.task(
            "a",
            "main",
            "edit own 1 a; git tag light; git tag -am v1 v1; git checkout -q main",
        );
        for refspec in [
            "fix/a",
            "fix/a:other",
            "fix/a:main",
            "light",
            "v1",
            "main:refs/heads/x fix/a",
            "--all",
        ] {
            let refusal = world.refuses(&format!("origin {refspec}"), Ground::Unverified);
            assert_eq!(refusal.commits, [world.id("fix/a")]);
        }
        world.sh("git branch -m fix/a renamed; git checkout -q renamed");
        let refusal = world.refuses("origin HEAD:other", Ground::Unverified);
        let error = require_open(&[refusal]).unwrap_err();
        assert!(
            error.message().contains(
                "refs/heads/other: no verdict or waiver covers 1 commit of task general/a"
            )
        );
        assert_eq!(
            Vec::from_iter(error.hints().iter().map(spell)),
            ["have the work verified: git okstra run general/a"]
        );
    });
}

#[test]
fn commits_without_a_trailer_belong_to_the_branch_that_has_them() {
    sealed(|| {
        let mut world = World::new();
        world.sh("edit mine 1");
        world.task("a", "main", "edit own 1; edit own 9");
        assert_eq!(
            world.refuses("origin HEAD~1:refs/heads/x", Ground::Unverified).commits.len(),
            1
        );
        world.passes("origin main");
        world.verify("a");
        world.passes("origin fix/a");
    });
}

#[test]
fn a_verdict_covers_its_head_and_nothing_before_or_after() {
    sealed(|| {
        let world = verified(World::new());
        world.passes("origin fix/a HEAD:other HEAD:main");
        world.refuses("origin HEAD~1:refs/heads/x", Ground::Unverified);
        world.sh("git push -q origin fix/a");
        world.refuses("-f origin HEAD~1:fix/a", Ground::UnverifiedTip);
        world.sh("edit own 9 a");
        assert_eq!(world.refuses("origin fix/a", Ground::Unverified).commits, [world.id("HEAD")]);
    });
}

#[test]
fn a_rewrite_passes_exactly_when_it_has_the_verified_effect() {
    sealed(|| {
        for options in ["", "--object-format=sha256"] {
            let world = verified(World::with_init(options));
            world.sh(MOVE_MAIN);
            let trailer = "-m 'Okstra-Task: p:general:a'";
            for rewrite in [
                format!("git reset -q --hard fix/a; git commit -q --amend -m Reworded {trailer}"),
                "git merge -q --squash fix/a; git commit -q --no-edit".into(),
                "git reset -q --hard fix/a; git rebase -q main".into(),
                "git cherry-pick main..fix/a".into(),
                "git cherry-pick fix/a~1; git commit -q --amend -m Bare; git cherry-pick fix/a"
                    .into(),
                "edit mine 1; git merge -q --no-edit fix/a".into(),
            ] {
                world.sh(&format!("git checkout -qB copy main; {rewrite}"));
                world.passes("origin copy");
                world.sh("echo extra >>own; git commit -qa --amend --no-edit");
                assert_eq!(world.judge(&world.push("origin copy")).len(), 1, "{rewrite}");
            }
            // These undo what `main` gained, or bring only a part.
            for rewrite in [
                format!(
                    "git reset -q --hard fix/a; git reset -q --soft main; git commit -qm All {trailer}"
                ),
                "git cherry-pick fix/a".into(),
            ] {
                world.sh(&format!("git checkout -qB copy main; {rewrite}"));
                world.refuses("origin copy", Ground::Unverified);
            }
        }
    });
}

#[test]
fn a_tasks_own_branch_must_end_at_a_verified_tree() {
    sealed(|| {
        for update in ["git rebase -q main", "git merge -q --no-edit main"] {
            let mut world = verified(World::new());
            world.sh(&format!("{MOVE_MAIN}; git checkout -q fix/a; {update}"));
            world.passes("origin fix/a:other");
            world.refuses("origin fix/a", Ground::UnverifiedTip);
            world.verify("a");
            world.passes("origin fix/a");
        }
        let mut world = World::new();
        world.task("fresh", "main", "true");
        world.passes("origin fix/fresh");
    });
}

#[test]
fn an_edit_hidden_in_a_merge_needs_a_waiver() {
    sealed(|| {
        let mut world = verified(World::new());
        world.sh(&format!(
            "{MOVE_MAIN}; git merge -q --no-commit fix/a; echo hidden >>own; git commit -qam Merge"
        ));
        let refusal = world.refuses("origin main", Ground::EditedMerge);
        assert!(
            spell(&refusal.next).contains(&format!("waive --commit {}", world.id("HEAD").short()))
        );
        world.records.waived.push(world.id("HEAD"));
        world.passes("origin main");
    });
}

#[test]
fn merge_attributes_and_config_change_no_answer() {
    sealed(|| {
        let world = verified(World::new());
        write(std::env::home_dir().unwrap().join(".config/git/attributes"), "* merge=union\n");
        world.sh("git checkout -q main; edit own 1; git config merge.default union
            echo '* merge=union' | tee .gitattributes >.git/info/attributes; git add .; git commit -qm Union
            git merge -q --no-edit fix/a");
        world.refuses("origin main", Ground::EditedMerge);
    });
}

#[test]
fn ordinary_work_around_a_landed_task_is_free() {
    sealed(|| {
        let world = verified(World::new());
        world.sh("git checkout -qb mine main; edit shared 2; git checkout -q main; git merge -q fix/a; git push -q
            git checkout -q mine; git merge main || true; echo resolved >shared; git commit -qam Resolve");
        world.passes("origin mine");
        world.sh("git checkout -q main; git revert --no-edit HEAD; git tag blob HEAD:shared");
        world.passes("origin main blob");
        assert_eq!(*world.records.loads.borrow(), []);
    });
}

#[test]
fn an_octopus_merge_of_verified_tasks_passes() {
    sealed(|| {
        let mut world = verified(World::new());
        world.task("b", "main", "edit shared 9 b");
        world.verify("b");
        world.sh(&format!("{MOVE_MAIN}; git merge -q --no-edit fix/a fix/b"));
        world.passes("origin main");
    });
}

#[test]
fn a_revoked_verdict_covers_nothing_and_a_superseded_one_what_has_landed() {
    sealed(|| {
        let mut world = verified(World::new());
        world.sh("git checkout -qb release main; edit old 1; git push -q origin release; git cherry-pick main..fix/a");
        world.passes("origin release");
        let known = world.known("a");
        known.superseded = std::mem::take(&mut known.covers);
        world.refuses("origin release", Ground::Unverified);
        world.sh(&format!(
            "{MOVE_MAIN}; git merge -q --squash fix/a; git commit -q --no-edit; git push -q"
        ));
        world.passes("origin release");
        world.sh("edit own 1; git push -q");
        world.passes("origin release");
        world.known("a").superseded.clear();
        world.refuses("origin release", Ground::Unverified);
        world.known("a").waived_commits = vec![world.id("release"), world.id("release~1")];
        world.passes("origin release");
    });
}

#[test]
fn a_stacked_task_does_not_carry_its_parent_through() {
    sealed(|| {
        let mut world = World::new();
        world.task("a", "main", "edit own 1 a");
        world.task("b", "fix/a", "edit own 9 b");
        world.verify("b");
        assert_eq!(world.refuses("origin fix/b", Ground::Unverified).task.unwrap().id(), "a");
        world.verify("a");
        world.passes("origin fix/b");
    });
}

#[test]
fn stacked_tasks_may_be_squashed_into_one_commit_once_all_are_verified() {
    sealed(|| {
        let mut world = World::new();
        world.task(
            "a",
            "main",
            "edit own 1 a; git commit -q --amend -m A -m 'Okstra-Task: p:general:a'",
        );
        world.task(
            "b",
            "fix/a",
            "edit own 9 b; git commit -q --amend -m B -m 'Okstra-Task: p:general:b'",
        );
        world.verify("b");
        world.sh(&format!("{MOVE_MAIN}; git merge -q --squash fix/b; git commit -q --no-edit"));
        assert_eq!(world.judge(&world.push("origin main")).len(), 2);
        world.verify("a");
        world.passes("origin main");
        world.sh("echo more >>own; git commit -qa --amend --no-edit");
        let refusals = world.judge(&world.push("origin main"));
        assert!(spell(refusals[0].otherwise.as_ref().unwrap()).contains("waive --commit"));
    });
}

#[test]
fn a_squash_that_names_no_task_reaches_a_protected_branch_if_it_is_a_verified_change() {
    sealed(|| {
        let world = World::new();
        world.protect(r#""main""#);
        let world = verified(world);
        world.sh(&format!("{MOVE_MAIN}; git merge -q --squash fix/a; git commit -qm Mine"));
        world.passes("origin main");
        world.sh("git tag good; echo more >>own; git commit -qa --amend --no-edit");
        world.refuses("origin main", Ground::Protected);
        world.sh("git reset -q --hard good; git push -q origin main");
        world.sh("echo more >>own; git commit -qam More; git revert --no-edit HEAD");
        world.refuses("origin main", Ground::Protected);
    });
}

#[test]
fn work_that_slipped_onto_a_side_branch_is_still_new_to_the_default_branch() {
    sealed(|| {
        let mut world = World::new();
        world.task("a", "main", "edit own 1 a; git push -q --no-verify origin HEAD:side");
        for remote in ["origin", "../remote.git", "file://$PWD/../remote.git/"] {
            world.passes(&format!("{remote} HEAD:second"));
            world.refuses(&format!("{remote} HEAD:main"), Ground::Unverified);
        }
        world.sh("git remote set-head origin side");
        assert_eq!(world.repo().remotes().default_branch("origin").unwrap(), "side");
    });
}

#[test]
fn what_landed_upstream_may_go_to_a_fork_or_an_empty_remote() {
    sealed(|| {
        let mut world = World::new();
        world.protect(r#""main""#);
        world.sh("edit own 1 strangers; git push -q; git init -q --bare ../fork.git; git remote add fork ../fork.git; edit mine 1");
        world.passes("fork main");
        world.task("a", "main", "edit own 9 a; git push -q origin HEAD:side");
        world.refuses("fork HEAD:side", Ground::Unverified);
        world.sh("git remote remove fork");
        world.passes("../fork.git main");
    });
}

#[test]
fn deletions_notes_and_records_pass_but_saved_work_and_workers_do_not() {
    sealed(|| {
        let mut world = verified(World::new());
        world.sh("git push -q origin main:gone; git notes add -m 'Okstra-Task: p:g:x'
            edit own 9 a; git update-ref refs/okstra/keep/x HEAD; git reset -q --hard HEAD~1");
        world.protect(r#""gone""#);
        world.passes("origin :gone");
        world.sh("git push -q origin :gone");
        world.passes("--mirror origin");
        world.sh("git update-ref refs/okstra/saved/x main");
        world.refuses("--mirror origin", Ground::SavedWork);
        let mut push = world.push("origin main:other");
        push.by_worker = true;
        assert_eq!(world.judge(&push)[0].cause, Ground::Worker);

        world.records.tasks.insert("a".parse().unwrap(), Lookup::Unreadable("format 9".into()));
        world.refuses("origin fix/a", Ground::UnreadableTask("format 9".into()));
        world.records.tasks.clear();
        assert_eq!(
            spell(&world.refuses("origin fix/a", Ground::UnknownTask).next),
            "git okstra sync"
        );
    });
}

#[test]
fn a_protected_branch_takes_only_covered_commits_whatever_the_push_says() {
    sealed(|| {
        let world = World::new();
        world.protect(r#""main", "release/*""#);
        let mut world = verified(world);
        world.sh("git checkout -q main; git merge -q --no-ff --no-edit fix/a");
        world.passes("origin main");
        world.sh("git rm -qr .okstra; git commit -qm Unprotect; git push -q origin main:side");
        world.refuses("origin main", Ground::Protected);
        world.refuses("origin main:release/1", Ground::Protected);
        world.records.waived.push(world.id("main"));
        world.passes("origin main");
    });
}
