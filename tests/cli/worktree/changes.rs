//! Changes, commits and merges inside one worktree.

use std::os::unix::fs::MetadataExt;

use git_okstra::internals::{Committed, Explain, Merged, spell};

use crate::support::sandbox::{read, write_script};
use crate::worktree::fixture::{Project, paths, sealed};

#[test]
fn dirtiness_follows_every_quick_change_and_never_writes_the_index() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        for (script, dirty) in [
            (":", false),
            ("echo eno > src/a", true),
            ("echo one > src/a", false),
            ("touch src/new", true),
            ("mv src/new src/new.log", false),
            ("git add -f src/new.log", true),
            ("git commit -qm Log", false),
            ("chmod +x src/a", true),
        ] {
            project.run(&stage.path, script);
            let git_dir = project.repo.join(".git/worktrees").join(stage.path.file_name().unwrap());
            let index = || git_dir.join("index").metadata().unwrap().ino();
            let before = index();
            assert_eq!([(); 2].map(|()| stage.is_dirty().unwrap()), [dirty; 2], "{script}");
            assert_eq!(index(), before);
        }
    });
}

#[test]
fn byproducts_stay_out_of_commits_even_when_an_agent_stages_them() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        project.run(&stage.path, "touch out; git add -A");
        stage.record_byproducts(&paths(&["out"])).unwrap();
        assert!(!stage.is_dirty().unwrap());
        let commit = project.change(&stage, "git mv src/a src/z");
        let changed =
            project.opened.trees().changed_paths(&project.commit_id("main"), &commit).unwrap();
        assert_eq!(changed, paths(&["src/a", "src/z"]));
        stage.discard(&paths(&["out"])).unwrap();
        assert!(stage.path.join("out").exists());

        let tracks_it = project.change(&project.stage(2), "echo real > out");
        assert!(matches!(stage.combining().merge(&tracks_it, "Merge").unwrap(), Merged::Clean(_)));
        assert_eq!(read(stage.path.join("out")), "real\n");
    });
}

#[test]
fn files_folders_and_links_may_swap_places() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        let script =
            "mkdir ../outside; echo keep > ../outside/d; rm -r docs src/a; ln -s ../outside docs
            mkdir src/a; touch src/a/inner; git rm -q --cached src/b";
        project.run(&stage.path, script);
        let (tree, changes) = (stage.snapshot().unwrap(), stage.changes().unwrap());
        stage.discard(&[changes.tracked, changes.untracked].concat()).unwrap();
        assert!(!stage.is_dirty().unwrap());
        stage.restore(&tree).unwrap();
        assert_eq!(project.opened.tree_of(&project.change(&stage, "")).unwrap(), tree);
        assert_eq!(read(stage.path.join("../outside/d")), "keep\n");
    });
}

#[test]
fn saving_keeps_the_index_too_and_needs_no_identity_or_key() {
    sealed(|| {
        let project = Project::with("git config user.name ''; git config commit.gpgSign true");
        let stage = project.stage(1);
        project.run(&stage.path, "echo staged > src/a; git add src/a; echo file > src/a");
        let saved = stage.save("Why").unwrap();
        assert!(saved.starts_with("refs/okstra/saved/g/t/"));
        let shown = project.git(&["show", &format!("{saved}:src/a"), &format!("{saved}^2:src/a")]);
        assert_eq!(shown.text(), "file\nstaged");
        assert!(spell(&stage.commit_all("x", false).unwrap_err().hints()[0]).contains("user.name"));

        project.run(&stage.path, "git init -q nested");
        assert!(stage.save("Why").unwrap_err().message().contains("nested is a git repository"));
        assert!(stage.discard(&paths(&["nested"])).is_err());
        assert!(matches!(stage.commit_all("x", false).unwrap(), Committed::Refused(_)));
    });
}

#[test]
fn a_hook_may_refuse_a_commit_but_not_a_clean_merge() {
    sealed(|| {
        let project = Project::new();
        let (stage, other) = (project.stage(1), project.change(&project.stage(2), "touch b"));
        let lint = "grep -q ^fix: \"$1\" || { echo \"bad subject\"; exit 128; }";
        write_script(project.repo.join(".git/hooks/commit-msg"), lint);
        project.run(&stage.path, "touch a");
        let refused = stage.commit_all("Oops", false).unwrap();
        assert_eq!(refused, Committed::MessageRefused("bad subject".into()));
        project.change(&stage, "");
        stage.commit_all("fix: again\n\n# kept", true).unwrap();
        assert_eq!(project.run(&stage.path, "git log --format=%B main.."), "fix: again\n\n# kept");
        assert!(matches!(stage.combining().merge(&other, "Stage 2").unwrap(), Merged::Clean(_)));
        assert_eq!(stage.combining().conflicts().unwrap(), None);
    });
}

#[test]
fn a_signing_failure_is_an_error_and_leaves_no_half_merge() {
    sealed(|| {
        let project = Project::new();
        let (stage, other) = (project.stage(1), project.change(&project.stage(2), "touch b"));
        project.change(&stage, "touch a");
        project.run(&project.repo, "git config commit.gpgSign true; git config gpg.program false");
        assert!(
            spell(&stage.combining().merge(&other, "Merge").unwrap_err().hints()[0])
                .contains("signed")
        );
        assert_eq!(
            (stage.combining().conflicts().unwrap(), stage.is_dirty().unwrap()),
            (None, false)
        );
        assert!(spell(&stage.commit_all("x", true).unwrap_err().hints()[0]).contains("signed"));
    });
}

#[test]
fn a_conflict_stays_in_place_until_a_commit_concludes_it() {
    sealed(|| {
        let project = Project::new();
        let stage = project.stage(1);
        let other = project.change(&project.stage(2), "echo theirs > src/a; echo theirs > src/b");
        project.change(&stage, "echo ours > src/a; rm src/b");
        let files = paths(&["src/a", "src/b"]);
        for _ in 0..2 {
            assert_eq!(
                stage.combining().merge(&other, "Merge").unwrap(),
                Merged::Conflict(files.clone())
            );
        }
        assert!(stage.combining().has_conflict_markers(&files).unwrap());
        stage.save("Half-way").unwrap();
        project.run(&stage.path, "printf 'Title\\n=======\\n' > src/a; rm src/b");
        assert!(!stage.combining().has_conflict_markers(&files).unwrap());
        let merge = project.change(&stage, "");
        assert_eq!(project.commit_id(&format!("{merge}^2")), other);
        assert_eq!(
            (stage.combining().conflicts().unwrap(), stage.is_dirty().unwrap()),
            (None, false)
        );
    });
}

#[test]
fn an_executors_commits_become_working_files_again() {
    sealed(|| {
        let project = Project::new();
        let (stage, base) = (project.stage(1), project.commit_id("HEAD"));
        project.run(
            &stage.path,
            "git commit -q --allow-empty -m Left; git switch -qc mine main
            echo x > src/a; touch new; git add .; git commit -qm Mine",
        );
        stage.uncommit_to("fix/t-s1", &base).unwrap();
        assert_eq!(project.run(&stage.path, "git status -sb"), "## fix/t-s1\n M src/a\n?? new");
        let saved = project.git(&["for-each-ref", "--format=%(subject)", "refs/okstra/saved"]);
        assert_eq!(saved.text(), "Left");
    });
}
