//! The whole life of a worktree, in each kind of repository.

use git_okstra::internals::{Merged, Remains, Repo, owner_here, user_checkout};

use crate::support::sandbox::{has_reftable, left_out};
use crate::worktree::fixture::{FILES, Project, git_lfs, owner, paths, sealed};

const USER_STATE: &str = "git rev-parse HEAD --symbolic-full-name HEAD; git ls-files -s -t
    git --no-optional-locks status --porcelain -uall; git stash list; git config --local -l";

fn live_a_whole_life(project: &Project) {
    let (repo, worktrees) = (&project.opened, project.worktrees());
    let before = project.run(&project.repo, USER_STATE);
    let base = project.commit_id("HEAD");
    let (first, second) = (project.stage(1), project.stage(2));
    assert!(!first.is_dirty().unwrap());
    assert_eq!(first.branch().unwrap().as_deref(), Some("fix/t-s1"));
    let inside = Repo::open(&first.path.join("src")).unwrap();
    assert_eq!(owner_here(&inside), Some(owner(1)));
    assert_eq!(user_checkout(&inside).as_ref(), Some(&project.repo));

    let odd = ["far/*", "src/-x \"é\"\n.txt"];
    project.run(&first.path, "echo uno > src/a; rm src/b; mkdir far; echo f > 'far/*'");
    crate::support::sandbox::write(first.path.join(odd[1]), "odd\n");
    assert!(first.is_dirty().unwrap());
    let changes = first.changes().unwrap();
    assert_eq!((&changes.tracked, &changes.untracked), (&paths(&["src/a", "src/b"]), &paths(&odd)));
    let tree = first.snapshot().unwrap();
    let saved = first.save("Why").unwrap();
    assert_eq!(project.commit_id(&format!("{saved}^{{tree}}")), tree);
    first.discard(&[changes.tracked, changes.untracked].concat()).unwrap();
    assert!(!first.is_dirty().unwrap());
    first.restore(&tree).unwrap();
    let one = project.change(&first, "");
    assert_eq!(repo.tree_of(&one).unwrap(), tree);
    assert_eq!(
        repo.trees().changed_paths(&base, &one).unwrap(),
        paths(&[odd[0], odd[1], "src/a", "src/b"])
    );
    assert!(repo.trees().diff(&base, &one).unwrap().contains("--- a/src/a\n+++ b/src/a\n"));
    assert!(repo.trees().file_at(&base, "docs/d").unwrap().is_some());

    let two = project.change(&second, "echo c > src/c");
    let third = worktrees.ensure(&owner(3), "fix/t-s3", &two, &[1]).unwrap();
    assert_eq!(third.path, first.path);
    let Merged::Clean(merge) = third.combining().merge(&one, "Merge stage 1").unwrap() else {
        panic!()
    };
    assert_eq!(
        project.git(&["log", "-1", "--format=%P %B", merge.as_str()]).text(),
        format!("{two} {one} Merge stage 1")
    );
    assert_eq!(second.combining().merge(&merge, "Unused").unwrap(), Merged::Clean(merge.clone()));
    second.uncommit_to("fix/t-s2", &two).unwrap();
    assert!(second.is_dirty().unwrap());
    second.reset_to("fix/t-s2", &merge).unwrap();

    for worktree in worktrees.all().unwrap() {
        assert_eq!(worktrees.remove(&worktree).unwrap(), Remains::default());
        assert!(!worktree.path.exists());
    }
    assert!(worktrees.all().unwrap().is_empty());
    project.git(&["fsck", "--no-dangling"]).ok();
    assert_eq!(project.run(&project.repo, USER_STATE), before);
}

fn cloned(flags: &str) -> String {
    format!(
        "git init -q ../source; (cd ../source; git commit -q --allow-empty -m Root; {FILES}
        git config uploadpack.allowFilter true); git clone -q {flags} \"file://$PWD/../source\" ."
    )
}

#[test]
fn with_uncommitted_work_in_the_users_checkout() {
    sealed(|| {
        let script = "echo s >> src/a; git stash -q; echo x > x; git add x; echo m >> src/b";
        live_a_whole_life(&Project::with(script));
    });
}

#[test]
fn with_sha256() {
    sealed(|| {
        live_a_whole_life(&Project::made_by(&format!(
            "git init -q --object-format=sha256; {FILES}"
        )))
    });
}

#[test]
fn with_reftable() {
    if !has_reftable() {
        return;
    }
    let init = "git init -q --ref-format=reftable";
    sealed(|| live_a_whole_life(&Project::made_by(&format!("{init}; {FILES}"))));
}

#[test]
fn in_a_shallow_clone() {
    sealed(|| live_a_whole_life(&Project::made_by(&cloned("--depth=1"))));
}

#[test]
fn in_a_partial_clone_with_a_sparse_index() {
    sealed(|| {
        let clone = cloned("--filter=blob:none --sparse");
        let project =
            Project::made_by(&format!("{clone}; git sparse-checkout set --sparse-index src"));
        assert!(!project.stage(1).path.join("docs").exists());
        live_a_whole_life(&project);
    });
}

#[test]
fn with_a_sparse_checkout() {
    sealed(|| live_a_whole_life(&Project::with("git sparse-checkout set src")));
}

#[test]
fn with_a_split_index_and_crlf() {
    sealed(|| {
        live_a_whole_life(&Project::with(
            "git config core.splitIndex true; git config core.autocrlf true",
        ));
    });
}

#[test]
fn with_a_filter() {
    sealed(|| {
        let project = Project::made_by(&format!(
            "git init -q; for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
            echo 'src/* filter=rot' > .gitattributes; {FILES}"
        ));
        live_a_whole_life(&project);
    });
}

#[test]
fn with_lfs() {
    if git_lfs().is_none() {
        return left_out("git-lfs is neither in OKSTRA_TEST_HOOK_TOOLS nor on PATH");
    }
    let track = "git lfs install --local; git lfs track 'src/*'";
    sealed(|| live_a_whole_life(&Project::made_by(&format!("git init -q; {track}; {FILES}"))));
}

#[test]
fn with_a_submodule() {
    sealed(|| live_a_whole_life(&Project::with(crate::worktree::life::SUBMODULE)));
}

#[test]
fn in_a_bare_repository_with_worktrees() {
    sealed(|| {
        live_a_whole_life(&Project::made_by(&format!(
            "git init -q ../source; (cd ../source; {FILES}); git clone -q --bare ../source ../bare
            git -C ../bare worktree add -q --detach ../another; git -C ../bare worktree add -q ../repo main"
        )));
    });
}

#[test]
fn under_unusual_settings() {
    sealed(|| {
        live_a_whole_life(&Project::with(
            "for setting in status.showUntrackedFiles=no status.branch=true status.showStash=true \
                diff.noprefix=true diff.external=false diff.renames=copies diff.relative=true \
                color.ui=always merge.ff=only merge.log=true merge.verifySignatures=true \
                merge.autoStash=true pull.twohead=ours commit.cleanup=strip core.commentChar=M \
                commit.verbose=true rerere.enabled=true submodule.recurse=true core.ignoreStat=true \
                branch.autoSetupMerge=always branch.fix/t-s3.mergeOptions=--squash core.abbrev=4 \
                feature.manyFiles=true core.logAllRefUpdates=false worktree.useRelativePaths=false
            do git config \"${setting%%=*}\" \"${setting#*=}\"; done",
        ));
    });
}
