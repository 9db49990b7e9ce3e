//! Making, handing on, mending and removing worktrees.

use std::fs;

use git_okstra::internals::{ErrorKind, Explain, Repo, Worktrees, free_branch_name, spell};
use itertools::Itertools;

use crate::support::sandbox::{read, write_script};
use crate::worktree::fixture::{Project, owner, saved_ref, sealed};

pub const SUBMODULE: &str =
    "git init -q ../lib; (cd ../lib; echo l > l; git add l; git commit -qm L)
    git submodule -q add ../lib lib; git commit -qm Lib";

#[test]
fn eight_stages_start_at_once_while_the_config_is_locked() {
    sealed(|| {
        let project = Project::with(&format!("{SUBMODULE}; touch .git/config.lock"));
        let project = &project;
        let stages = std::thread::scope(|scope| {
            let threads =
                [1, 2, 3, 4, 5, 6, 7, 8, 8].map(|n| scope.spawn(move || project.stage(n)));
            threads.map(|thread| thread.join().unwrap())
        });
        assert!(stages.iter().all(|stage| stage.path.join("lib/l").exists()));
        assert_eq!(stages.iter().map(|stage| &stage.path).unique().count(), 8);
        assert_eq!(stages.iter().map(|stage| stage.port()).unique().count(), 8);
    });
}

#[test]
fn a_submodule_that_is_out_of_reach_comes_from_the_users_clone() {
    sealed(|| {
        for script in
            ["rm -rf ../lib", "git submodule -q deinit lib", "git config protocol.file.allow never"]
        {
            let project = Project::with(&format!("{SUBMODULE}; {script}"));
            let stage = project.stage(1);
            let origin =
                project.run(stage.path.join("lib"), "test -f l; git remote get-url origin");
            assert_eq!(origin, project.root.join("lib").to_str().unwrap());
        }
    });
}

#[test]
fn a_failed_start_leaves_no_branch_and_no_worktree() {
    sealed(|| {
        let project = Project::with(&format!("{SUBMODULE}; rm -rf ../lib .git/modules"));
        let made = project.worktrees().ensure(&owner(1), "fix/t", &project.commit_id("HEAD"), &[]);
        let error = made.unwrap_err();
        assert!(spell(&error.hints()[1]).contains("submodule.<name>.active"), "{error:?}");
        assert_eq!(project.opened.branch_head("fix/t").unwrap(), None);
        assert!(project.opened.checkouts().linked().unwrap().is_empty());
    });
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_is_refused_with_the_place() {
    sealed(|| {
        let project = Project::new();
        let head = project.commit_id("HEAD");
        let error = project.worktrees().ensure(&owner(1), "main", &head, &[]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused);
        assert!(error.message().ends_with(project.repo.to_str().unwrap()));
        assert_eq!(
            project.stage(1).reset_to("main", &head).unwrap_err().message(),
            error.message()
        );
    });
}

#[test]
fn only_a_worktree_with_nothing_to_lose_is_handed_on() {
    sealed(|| {
        let project = Project::new();
        let [dirty, detached, clean] = [1, 2, 3].map(|number| project.stage(number));
        project.run(&dirty.path, "echo x > x");
        project.run(&detached.path, "git switch -q --detach; git commit -q --allow-empty -m Mine");
        project.run(&clean.path, "echo warm > cache.log");
        clean.set_setup_key("key").unwrap();
        let (worktrees, head) = (project.worktrees(), project.commit_id("HEAD"));
        let next = worktrees.ensure(&owner(4), "fix/t-s4", &head, &[9, 1, 2, 3]).unwrap();
        assert_eq!((&next.path, next.port()), (&clean.path, clean.port()));
        assert_eq!(next.branch().unwrap().unwrap(), "fix/t-s4");
        assert_eq!(next.setup_key().unwrap().unwrap(), "key");
        assert!(next.path.join("cache.log").exists());
        assert!(worktrees.find(&owner(3)).unwrap().is_none());
    });
}

#[test]
fn included_files_are_copied_and_never_committed() {
    sealed(|| {
        let project = Project::with(
            r"printf '\357\273\277.env\r\nkeys/\r\nplain\r\n:x.log\r\n' > .worktreeinclude
            printf '.env\nkeys\n' >> .gitignore; mkdir keys; echo s > .env; echo k > keys/k
            ln -s k keys/link; touch plain other.log :x.log",
        );
        write_script(project.repo.join(".git/hooks/post-checkout"), "echo $1 $3 > hooked");
        let stage = project.stage(1);
        assert_eq!(project.run(&stage.path, "cat .env keys/link :x.log"), "s\nk");
        project.run(&stage.path, "test -L keys/link; test keys/link -ef keys/k");
        assert!(!stage.path.join("plain").exists() && !stage.path.join("other.log").exists());
        assert_eq!(read(stage.path.join("hooked")), format!("{} 1\n", "0".repeat(40)));
        assert!(!stage.is_dirty().unwrap());
    });
}

#[test]
fn a_deleted_folder_comes_back_and_its_staged_work_is_saved() {
    sealed(|| {
        let project = Project::with(SUBMODULE);
        let stage = project.stage(1);
        stage.set_setup_key("key").unwrap();
        project.run(&stage.path, "echo staged > src/a; git add src/a");
        fs::remove_dir_all(&stage.path).unwrap();
        assert!(!project.worktrees().all().unwrap()[0].is_dirty().unwrap());
        let again = project.stage(1);
        assert_eq!(project.run(&again.path, "cat src/a lib/l; git status -s"), "one\nl");
        assert_eq!(again.setup_key().unwrap(), None);
        assert_eq!(
            project.git(&["show", &format!("{}:src/a", saved_ref(&again))]).text(),
            "staged"
        );
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can tell that a lock is stale")]
fn what_a_crash_leaves_is_cleared_away() {
    sealed(|| {
        let project = Project::new();
        let earlier = project.stage(1);
        project.worktrees().remove(&earlier).unwrap();
        project.git(&["branch", "-D", "fix/t-s1"]).ok();
        let half_made = earlier.path;
        project
            .git(&[
                "worktree",
                "add",
                "--no-checkout",
                "-b",
                "fix/t-s1",
                half_made.to_str().unwrap(),
            ])
            .ok();
        project.run(&project.repo, "cd .git/worktrees/work-1-*; : > commondir");
        let stage = project.stage(1);
        assert_eq!((&stage.path, stage.is_dirty().unwrap()), (&half_made, false));
        project.run(
            &project.repo,
            "cd .git/worktrees/work-1-*; touch -t 202001010000 index.lock ../../refs/heads/fix/t-s1.lock",
        );
        let commit = project.change(&project.stage(1), "echo x > x");
        assert_eq!(project.commit_id("fix/t-s1"), commit);
    });
}

#[test]
fn a_folder_that_git_has_forgotten_is_left_alone() {
    sealed(|| {
        let project = Project::new();
        let forgotten = project.stage(1);
        project.run(&forgotten.path, "echo mine > x");
        project.run(&project.repo, "rm -rf .git/worktrees");
        assert_ne!(project.stage(1).path, forgotten.path);
        assert_eq!(read(forgotten.path.join("x")), "mine\n");
    });
}

#[test]
fn a_moved_repository_keeps_its_worktrees_and_a_copy_gets_its_own() {
    sealed(|| {
        let project = Project::with(SUBMODULE);
        let (stage, head) = (project.stage(1), project.commit_id("HEAD"));
        project.run(&stage.path, "echo work > src/a");
        project.run(&project.root, "cp -R repo copy");
        let copy = Repo::open(&project.root.join("copy")).unwrap();
        let of_copy = Worktrees::new(&copy, project.home.with_file_name("copy"));
        assert!(of_copy.all().unwrap().is_empty());
        let own = of_copy.ensure(&owner(1), "fix/t-s1", &head, &[]).unwrap();
        assert!(own.path != stage.path && own.port() != stage.port());
        of_copy.remove(&own).unwrap();

        project.run(&project.root, "mv repo moved");
        let moved = Repo::open(&project.root.join("moved")).unwrap();
        let again =
            Worktrees::new(&moved, project.home.clone()).ensure(&owner(1), "fix/t-s1", &head, &[]);
        assert_eq!(again.unwrap().path, stage.path);
        assert_eq!(project.run(&stage.path, "git status -s; git -C lib status -s"), "M src/a");
    });
}

#[test]
fn removal_waits_until_the_work_is_saved() {
    sealed(|| {
        let project = Project::new();
        let worktrees = project.worktrees();
        let scripts = ["echo x > x", "git switch -q --detach; git commit -q --allow-empty -m Mine"];
        for (number, script) in scripts.into_iter().enumerate() {
            let stage = project.stage(number);
            stage.save("Too early").unwrap();
            project.run(&stage.path, script);
            assert_eq!(worktrees.remove(&stage).unwrap_err().kind(), ErrorKind::Refused);
            stage.save("Forced").unwrap();
            worktrees.remove(&stage).unwrap();
            assert!(!stage.path.exists());
        }
    });
}

#[test]
fn work_inside_a_submodule_is_never_lost() {
    sealed(|| {
        let project = Project::with(SUBMODULE);
        let (stage, worktrees) = (project.stage(1), project.worktrees());
        project.run(&stage.path, "echo edit > lib/l");
        assert!(stage.is_dirty().unwrap());
        assert!(worktrees.remove(&stage).unwrap_err().message().contains("submodule"));
        assert!(stage.save("Forced").is_err());
        project.change(&stage, "git -C lib commit -qam Mine");
        let kept = worktrees.remove(&stage).unwrap().submodules.unwrap();
        assert_eq!(project.run(&kept, "git --git-dir=lib --work-tree=. show HEAD:l"), "edit");
    });
}

#[test]
fn a_branch_name_is_never_one_that_is_taken() {
    sealed(|| {
        let project = Project::with(
            "git branch fix; git branch ops/a/deep; git branch Task/B
            git update-ref refs/remotes/origin/feature/x HEAD",
        );
        let free =
            |wanted| free_branch_name(&project.opened, wanted, &|name| name == "feature/x-2");
        let names = ["fix/a", "ops/a", "task/b", "feature/x", "x"].map(|name| free(name).unwrap());
        assert_eq!(names, ["fix-a", "ops/a-2", "task/b-2", "feature/x-3", "x"]);
        for bad in ["a b", "-x", "HEAD", "a..b", ""] {
            assert_eq!(free(bad).unwrap_err().kind(), ErrorKind::BadInput, "{bad}");
        }
    });
}
