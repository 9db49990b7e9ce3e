//! However a worktree moves or goes, what a person put there is kept.

use std::fs;

use git_okstra::internals::{Maker, Merged, ObjectId, Worktree};

use crate::support::sandbox::{read, write_script};
use crate::worktree::fixture::{Project, owner, paths, saved_ref, sealed};

type Move = fn(&Project, &Worktree, &ObjectId);

/// Each may refuse. A commit of the worktree's own makes the last two real merges and rebases.
const MOVES: [(&str, Move); 5] = [
    ("reset", |_, stage, to| drop(stage.reset_to("fix/t-s1", to))),
    ("fast-forward", |_, stage, to| drop(stage.combining().fast_forward(to))),
    ("hand-on", |project, _, to| drop(project.worktrees().ensure(&owner(3), "next", to, &[1]))),
    ("merge", |project, stage, to| {
        project.run(&stage.path, "git commit -q --allow-empty -m Own");
        drop(stage.combining().merge(to, "Merge"));
    }),
    ("rebase", |project, stage, to| {
        project.run(&stage.path, "git commit -q --allow-empty -m Own");
        drop(stage.combining().rebase(&project.commit_id("main"), to));
    }),
];

const ARRIVING: &str = "echo new | tee src/a added a.log b.log >/dev/null; mkdir c.log
    echo new >c.log/file; git add -f .";

#[test]
fn no_move_loses_what_is_in_its_way() {
    let two_stages = || {
        let project = Project::new();
        project.stage(1);
        project.change(&project.stage(2), ARRIVING);
        project
    };
    sealed(|| {
        for (name, go) in MOVES {
            for planted in [
                "echo MINE >src/a",
                "git update-index --skip-worktree src/a; echo MINE >src/a",
                "echo MINE >added",
                "echo MINE1 >a.log; mkdir b.log; echo MINE2 >b.log/deep; echo MINE3 >c.log",
            ] {
                let project = Project::prepared("two stages", two_stages);
                let (stage, to) = (project.stage(1), project.commit_id("fix/t-s2"));
                project.run(&stage.path, planted);
                go(&project, &stage, &to);
                let found = project.run(
                    &project.root,
                    "{ grep -rh ^MINE . || :; git -C repo log --all -p; } | grep -c '^+*MINE'",
                );
                assert_eq!(found, planted.matches("MINE").count().to_string(), "{name}: {planted}");
                let is_in_place =
                    project.sh(&stage.path, "grep -rc ^MINE . || :").text().contains(":1");
                assert_eq!(
                    stage.take_notices().unwrap().is_empty(),
                    is_in_place,
                    "{name}: {planted}"
                );
            }
        }
    });
}

#[test]
fn what_is_not_in_the_way_stays_in_place() {
    sealed(|| {
        let project = Project::new();
        let (stage, to) = (project.stage(1), project.change(&project.stage(2), ARRIVING));
        project.run(
            &stage.path,
            "git update-index --skip-worktree docs/d; echo MINE | tee src/b docs/d note z.log",
        );
        stage.reset_to("fix/t-s1", &to).unwrap();
        assert_eq!(
            project.run(&stage.path, "cat src/a src/b docs/d note z.log | sort -u"),
            "MINE\nnew"
        );
        assert_eq!(project.run(&stage.path, "git status -s"), "M src/b\n?? note");
        assert_eq!(stage.take_notices().unwrap(), [""; 0]);
    });
}

#[test]
fn an_ignored_file_that_only_the_base_tracks_is_back_after_a_rebase() {
    sealed(|| {
        let project = Project::with("echo old >a.log; git add -f a.log; git commit -qm Log");
        let (stage, onto) = (project.stage(1), project.change(&project.stage(2), "touch other"));
        project.change(&stage, "rm a.log");
        project.run(&stage.path, "echo MINE >a.log");
        assert!(matches!(
            stage.combining().rebase(&project.commit_id("main"), &onto),
            Ok(Merged::Clean(_))
        ));
        assert_eq!(read(stage.path.join("a.log")), "MINE\n");
        assert_eq!(stage.take_notices().unwrap(), [""; 0]);
    });
}

#[test]
fn edits_that_are_made_during_a_merge_outlive_its_failure() {
    sealed(|| {
        let project = Project::new();
        let (stage, other) = (project.stage(1), project.change(&project.stage(2), ARRIVING));
        project.change(&stage, "touch own");
        write_script(
            project.repo.join(".git/hooks/pre-merge-commit"),
            "echo MINE | tee src/a src/b note",
        );
        project.run(&project.repo, "git config commit.gpgSign true; git config gpg.program false");
        stage.combining().merge(&other, "Merge").unwrap_err();
        assert_eq!(project.run(&stage.path, "git status -s"), "M src/b\n?? note");
        assert_eq!(project.git(&["show", &format!("{}:src/a", saved_ref(&stage))]).text(), "MINE");
    });
}

#[test]
fn a_conflict_that_is_abandoned_or_cut_short_is_saved_first() {
    sealed(|| {
        let project = Project::new();
        let (stage, other) = (project.stage(1), project.change(&project.stage(2), ARRIVING));
        let head = project.change(&stage, "echo ours >src/a");
        for is_crash in [false, true] {
            assert!(matches!(stage.combining().merge(&other, "Merge"), Ok(Merged::Conflict(_))));
            stage.combining().hold("fix/t-s1").unwrap();
            project.run(&stage.path, "echo MINE >src/b");
            if is_crash {
                drop(project.stage(1))
            } else {
                stage.combining().abandon("fix/t-s1").unwrap()
            }
            assert_eq!(
                project.git(&["show", &format!("{}:src/b", saved_ref(&stage))]).text(),
                "MINE"
            );
            assert_eq!(
                (stage.head().unwrap(), stage.combining().conflicts().unwrap()),
                (head.clone(), None)
            );
            assert_eq!(project.run(&stage.path, "git status -s --ignored"), "");
        }
    });
}

#[test]
fn removal_deletes_only_what_the_tool_made_and_nobody_changed() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        project.run(&stage.path, "echo MINE >before.log");
        let tool = |script| {
            stage.authorship().making(Maker::Tool, || Ok(project.run(&stage.path, script))).unwrap()
        };
        tool("mkdir out.log; touch out.log/made db.log; echo more >>before.log");
        project.run(&stage.path, "echo MINE | tee db.log out.log/note; ln -s nowhere link.log");
        tool("echo more >>db.log");
        let remains = project.worktrees().remove(&stage).unwrap();
        let [kept] = &remains.files[..] else { panic!("{remains:?}") };
        assert_eq!(kept.paths, paths(&["before.log", "db.log", "link.log", "out.log/note"]));
        assert_eq!(read(kept.folder.join("db.log")), "MINE\nmore\n");
    });
}

#[test]
fn removal_keeps_what_is_written_after_it_has_looked() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        // Removal waits for this lock once it has looked at everything.
        let lock = fs::File::create(project.home.join(".trash.lock")).unwrap();
        lock.lock().unwrap();
        project.run(&stage.path, "touch early.log");
        let remains = std::thread::scope(|scope| {
            let removal = scope.spawn(|| project.worktrees().remove(&stage).unwrap());
            while stage.path.join("early.log").exists() && !removal.is_finished() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            project.run(&stage.path, "echo MINE | tee src/a late");
            drop(lock);
            removal.join().unwrap()
        });
        assert_eq!(project.run(&remains.files[1].folder, "cat src/a late"), "MINE\nMINE");
    });
}
