//! Diffs, files of a commit, staged paths and landed work.

use git_okstra::internals::staged_paths;

use crate::worktree::fixture::{Project, paths, sealed};

#[test]
fn attributes_hide_no_text_and_a_rename_has_both_sides() {
    sealed(|| {
        let project = Project::with(
            r"echo '* binary' > .gitattributes; echo secret > src/a; git mv src/b src/é
            printf '\0\1' > image; git add .; git commit -qm Next; git config attr.tree HEAD",
        );
        let (repo, from, to) =
            (&project.opened, project.commit_id("HEAD~"), project.commit_id("HEAD"));
        let diff = repo.trees().diff(&from, &to).unwrap();
        for expected in ["-one\n+secret\n", "rename to src/é", "Binary files /dev/null and b/image"]
        {
            assert!(diff.contains(expected), "{diff}");
        }
        let stats = repo.trees().diff_stat(&from, &to).unwrap();
        let stats: Vec<_> = stats.iter().map(|s| (s.path.as_str(), s.added, s.removed)).collect();
        assert_eq!(
            stats,
            [(".gitattributes", 1, 0), ("image", 0, 0), ("src/a", 1, 1), ("src/é", 0, 0)]
        );
        assert_eq!(
            repo.trees().files_at(&from).unwrap(),
            paths(&[".gitignore", "docs/d", "src/a", "src/b"])
        );
        assert_eq!(repo.trees().file_at(&from, "./src/a").unwrap().unwrap(), b"one\n");
        for absent in ["src", "src/a/x", "nope", "../x", "/etc/passwd", "", "src/*", "a\0b"] {
            assert_eq!(repo.trees().file_at(&from, absent).unwrap(), None, "{absent}");
        }
    });
}

#[test]
fn staged_paths_in_a_merge_are_those_that_differ_from_the_automatic_result() {
    sealed(|| {
        let project = Project::with(
            "git switch -qc side; echo s > src/a; echo s > src/b; git commit -qam Side
            git switch -q main; echo m > src/a; git commit -qam Main; git merge side || :
            echo r > src/a; echo hidden > docs/d; git add .; touch later; git add -N later
            git config diff.relative true",
        );
        std::env::set_current_dir(project.repo.join("src")).unwrap();
        assert_eq!(staged_paths(true).unwrap(), paths(&["docs/d", "src/a"]));
    });
}

#[test]
fn work_has_landed_however_it_was_merged_and_whatever_followed() {
    sealed(|| {
        let project = Project::with(
            "seq 20 > list; git add .; git commit -qm List; git tag base; git switch -qc task
            (echo first; seq 2 20) > list; git commit -qam One; echo x > src/a; git commit -qam Two",
        );
        let (base, head) = (project.commit_id("base"), project.commit_id("task"));
        for (script, landed) in [
            (":", false),
            ("git cherry-pick task~", false),
            ("git checkout task -- src/a; echo other > list; git commit -qam Other", false),
            ("git merge task -m Merge", true),
            ("git merge --squash task; git commit -qm Squash", true),
            ("git cherry-pick base..task", true),
        ] {
            project.run(
                &project.repo,
                &format!(
                    "git switch -qC main base; echo 21 >> list; git commit -qam Moved; {script}
                echo again > list; git commit -qam Again"
                ),
            );
            let tip = project.commit_id("main");
            assert_eq!(
                project.opened.trees().has_landed(&base, &head, &tip).unwrap(),
                landed,
                "{script}"
            );
            assert!(!project.opened.trees().has_landed(&base, &base, &tip).unwrap());
        }
    });
}
