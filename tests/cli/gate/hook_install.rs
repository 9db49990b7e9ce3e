//! Installing hooks beside the user's own, and taking them out again.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use git_okstra::internals::{Repo, hooks};

use crate::support::sandbox::{Ran, Sandbox, read, write, write_script};

/// A repository whose hooks run a stand-in that logs its calls, and refuses when told to.
pub struct Hooked {
    pub sandbox: Sandbox,
    pub binary: PathBuf,
}

impl Hooked {
    pub fn new() -> Self {
        Self::with_binary_in("program")
    }

    fn with_binary_in(folder: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.add_remote();
        fs::remove_file(sandbox.root.join("bin/git-okstra")).unwrap();
        let binary = sandbox.root.join(folder).join("git-okstra");
        let script = format!(
            r#"[ "$1" = hook ] || ACTION=$2 BINARY=$0 exec '{}' --exact gate::hook_install::{STAND_IN} --nocapture
            shift
            [ "$1" != guard ] || exit 0
            echo "ours $*" >>~/log
            [ "$1" != pre-push ] || cat >~/our-input
            [ ! -e ~/refuse ]"#,
            std::env::current_exe().unwrap().display()
        );
        write_script(&binary, &script);
        Self { sandbox, binary }
    }

    /// Calls the library in a process of its own, which sees only the sandbox's git config.
    pub fn call(&self, directory: &Path, action: &str) -> Ran {
        Ran::of(self.sandbox.command(directory, &self.binary).args(["hooks", action]))
    }

    pub fn install(&self) {
        self.call(&self.sandbox.repo, "install").ok();
    }

    pub fn uninstall(&self) {
        self.call(&self.sandbox.repo, "uninstall").ok();
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        self.sandbox.sh(&self.sandbox.repo, script)
    }

    pub fn worktree(&self) -> PathBuf {
        self.sh("git worktree add -q -b stage ../stage").ok();
        let worktree = self.sandbox.root.join("stage");
        self.call(&worktree, "ensure").ok();
        worktree
    }

    /// The first two words of each line that hooks log while `script` runs.
    #[track_caller]
    pub fn calls(&self, directory: &Path, script: &str) -> Vec<String> {
        let log = self.sandbox.root.join("home/log");
        write(&log, "");
        self.sandbox.sh(directory, script).ok();
        read(log)
            .lines()
            .map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" "))
            .collect()
    }

    /// Commits and pushes, and asserts that ours and theirs each ran once.
    #[track_caller]
    pub fn assert_all_fire(&self, directory: &Path) {
        let mut calls = self.calls(directory, WORK);
        calls.sort();
        let ours = ["ours pre-commit", "ours pre-push", "ours prepare-commit-msg"];
        assert_eq!(calls, [&ours[..], &["theirs pre-commit", "theirs pre-push"]].concat());
    }

    /// The mode and bytes of everything in the git directory that hooks could concern.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let list = "find .git ../home/.gitconfig | grep -Ev '^.git/(objects|refs|logs|index|COMMIT_|lfs|info)'";
        let describe = |name| {
            let path = self.sandbox.repo.join(name);
            let link = fs::read_link(&path).map(|to| to.into_os_string().into_encoded_bytes());
            let bytes = link.or_else(|_| fs::read(&path)).unwrap_or_default();
            (PathBuf::from(name), (path.symlink_metadata().unwrap().permissions().mode(), bytes))
        };
        self.sh(list).text().lines().map(describe).collect()
    }

    fn their_hooks_in(&self, folder: &Path) {
        for name in ["pre-commit", "pre-push"] {
            write_script(folder.join(name), r#"echo "theirs $(basename "$0")" >>~/log"#);
        }
    }
}

pub const WORK: &str = "echo x >>work; git add work; git commit -qm Work; git push -q origin HEAD";

const STAND_IN: &str = "installing_twice_changes_nothing_and_uninstalling_restores_all";

/// The stand-in binary runs this test with `ACTION` set, to reach the library.
#[test]
fn installing_twice_changes_nothing_and_uninstalling_restores_all() {
    if let (Ok(action), Some(binary)) = (std::env::var("ACTION"), std::env::var_os("BINARY")) {
        let repo = Repo::discover().unwrap();
        match action.as_str() {
            "install" => println!("{:?}", hooks::install(&repo, binary.as_ref()).unwrap()),
            "uninstall" => println!("{:?}", hooks::uninstall(&repo).unwrap()),
            "ensure" => hooks::ensure_live(&repo, repo.checkout().unwrap()).unwrap(),
            _ => println!("{}", serde_json::json!(hooks::status(&repo).unwrap())),
        }
        return;
    }
    for setup in [
        "true",
        "rm -r .git/hooks",
        "echo 'exit 1' >.git/hooks/pre-commit; ln -s ../../gone .git/hooks/pre-push",
        "mkdir .husky; printf '[a]\\n\\tb = c' >>.git/config; chmod 600 .git/config",
        "git config core.hooksPath .githooks",
    ] {
        let hooked = Hooked::new();
        hooked.sh(setup).ok();
        let before = hooked.snapshot();
        hooked.install();
        let once = hooked.snapshot();
        hooked.install();
        assert_eq!(hooked.snapshot(), once, "{setup}");
        let calls = hooked.calls(&hooked.sandbox.repo, WORK);
        assert_eq!(
            calls,
            ["ours pre-commit", "ours prepare-commit-msg", "ours pre-push"],
            "{setup}"
        );
        hooked.uninstall();
        assert_eq!(hooked.snapshot(), before, "{setup}");
        hooked.call(&hooked.sandbox.repo, "ensure").ok();
        assert_eq!(hooked.snapshot(), before, "{setup}");
    }
}

#[test]
fn the_users_hooks_fire_with_ours_in_every_worktree_wherever_they_live() {
    for (folder, setup) in [
        (".git/hooks", "true"),
        (".git/hooks", "mkdir .hooks; touch .hooks/a; git add .; git commit -qnm Add"),
        (".git/mine", "git config core.hooksPath .git/mine"),
        ("tracked", "git add .; git commit -qm Add; git config core.hooksPath tracked"),
        ("tracked", "git add .; git commit -qm Add; rm -r .git/hooks; ln -s ../tracked .git/hooks"),
        ("ignored/_", "echo '*' >ignored/_/.gitignore; git config core.hooksPath ignored/_"),
        ("../home/shared", "git config --global core.hooksPath '~/shared'"),
    ] {
        let hooked = Hooked::new();
        let repo = &hooked.sandbox.repo;
        hooked.their_hooks_in(&repo.join(folder));
        hooked.sh(setup).ok();
        let worktree = hooked.worktree();
        let outside = "find . ../home -type f ! -name log ! -path './.git/*' | sort | xargs cat";
        let (before, files) = (hooked.snapshot(), hooked.sh(outside).text());
        hooked.install();
        assert_eq!(hooked.sh(outside).text(), files, "{setup}");
        hooked.uninstall();
        assert_eq!(hooked.snapshot(), before, "{setup}");

        hooked.install();
        hooked.call(&worktree, "ensure").ok();
        for directory in [repo, &worktree] {
            hooked.assert_all_fire(directory);
            assert_eq!(hooked.sandbox.git_in(directory, &["status", "--porcelain"]).text(), "");
        }
    }
}

#[test]
fn a_hooks_path_that_is_first_set_later_turns_no_gate_off() {
    for (folder, is_tracked) in [(".githooks", false), (".husky/_", false), ("tools/git", true)] {
        let hooked = Hooked::new();
        let repo = &hooked.sandbox.repo;
        if is_tracked {
            hooked.their_hooks_in(&repo.join(folder));
            hooked.sh("git add .; git commit -qm Add").ok();
        }
        hooked.install();
        hooked.their_hooks_in(&repo.join(folder));
        hooked.sh(&format!("git config core.hooksPath {folder}")).ok();
        hooked.call(repo, "status").never_says("\"fires\":false");
        assert_eq!(hooked.calls(repo, "git push -q"), ["ours pre-push", "theirs pre-push"]);
        hooked.assert_all_fire(repo);
    }
}

#[test]
fn a_worktrees_own_hooks_path_is_chained_too() {
    let hooked = Hooked::new();
    hooked.their_hooks_in(&hooked.sandbox.root.join("home/own"));
    hooked.install();
    let worktree = hooked.worktree();
    let own =
        "git config extensions.worktreeConfig true; git config --worktree core.hooksPath ~/own";
    hooked.sandbox.sh(&worktree, own).ok();
    hooked.call(&worktree, "status").says("core.hooksPath leads to another folder");
    hooked.call(&worktree, "ensure").ok();
    hooked.install();
    hooked.assert_all_fire(&worktree);
    hooked.uninstall();
    assert!(
        !read(hooked.sandbox.repo.join(".git/worktrees/stage/config.worktree")).contains("okstra")
    );
}

#[test]
fn ours_sees_what_theirs_staged_and_stops_a_push_before_theirs_uploads() {
    let hooked = Hooked::new();
    let (repo, home) = (&hooked.sandbox.repo, hooked.sandbox.root.join("home"));
    hooked.their_hooks_in(&repo.join(".git/hooks"));
    hooked.sh(r#"echo 'cat >~/their-input; echo "$@" >~/their-words' >>.git/hooks/pre-push"#).ok();
    hooked.install();
    let calls = hooked.calls(repo, &format!("{WORK} HEAD:refs/heads/other"));
    let order = "theirs pre-commit, ours pre-commit, ours prepare-commit-msg, ours pre-push, theirs pre-push";
    assert_eq!(calls.join(", "), order);
    assert_eq!(read(home.join("our-input")).lines().count(), 2);
    assert_eq!(read(home.join("their-input")), read(home.join("our-input")));
    assert_eq!(read(home.join("their-words")), "origin ../remote.git\n");

    write(home.join("refuse"), "");
    hooked.sh("git commit --allow-empty -m No").fails();
    assert_eq!(hooked.calls(repo, "git push origin HEAD:no && exit 1; true"), ["ours pre-push"]);
    hooked.sh("rm ~/refuse; echo 'exit 1' >>.git/hooks.chained/pre-commit").ok();
    hooked.sh("git commit --allow-empty -m No").fails();
}

#[test]
fn a_hook_that_goes_by_its_name_and_neighbours_still_works() {
    let hooked = Hooked::new();
    let repo = &hooked.sandbox.repo;
    write_script(repo.join(".git/hooks/pre-commit"), r#""$0.d/run""#);
    hooked.sh("cd .git/hooks; ln -s pre-commit pre-push; ln -s pre-commit commit-msg").ok();
    for name in ["pre-commit", "commit-msg", "pre-push"] {
        write_script(
            repo.join(format!(".git/hooks/{name}.d/run")),
            &format!("echo theirs {name} >>~/log"),
        );
    }
    let awk = format!(
        "#!{}/bin/awk -f\nBEGIN {{ system(\"echo theirs awk >>~/log\") }}\n",
        hooked.sandbox.root.display()
    );
    write(repo.join("script.awk"), awk);
    hooked.sh("chmod +x script.awk; ln -s ../../script.awk .git/hooks/prepare-commit-msg").ok();
    let (before, theirs) = (hooked.snapshot(), hooked.calls(repo, WORK));
    assert_eq!(theirs.len(), 4);
    hooked.install();
    let mut calls = hooked.calls(repo, WORK);
    assert_eq!(calls.extract_if(.., |call| call.starts_with("ours")).count(), 3);
    assert_eq!(calls, theirs);
    hooked.uninstall();
    assert_eq!(hooked.snapshot(), before);
}

#[test]
fn hooks_written_or_added_to_later_run_and_are_kept() {
    let hooked = Hooked::new();
    let repo = &hooked.sandbox.repo;
    hooked.install();
    write_script(repo.join(".git/hooks/pre-commit"), "echo theirs pre-commit >>~/log");
    hooked.call(repo, "status").says("another tool has replaced the hook");
    hooked.sh("echo 'read -r line && echo theirs pre-push >>~/log' >>.git/hooks/pre-push").ok();
    hooked.assert_all_fire(repo);
    hooked.uninstall();
    assert_eq!(hooked.calls(repo, WORK), ["theirs pre-commit", "theirs pre-push"]);
}

#[test]
fn odd_paths_a_bare_path_variable_and_a_move_do_not_stop_the_hooks() {
    for setup in ["true", "git config core.hooksPath .git/hooks"] {
        let hooked = Hooked::with_binary_in("my dir/it's \"한글\" $x");
        hooked.their_hooks_in(&hooked.sandbox.repo.join(".git/hooks"));
        hooked.sh(setup).ok();
        hooked.install();
        hooked.worktree();
        let moved = hooked.sandbox.root.join("it's \"한글\" [1]");
        fs::rename(&hooked.sandbox.repo, &moved).unwrap();
        hooked.assert_all_fire(&moved);
        hooked.sandbox.git_in(&moved, &["worktree", "repair"]).ok();
        hooked.assert_all_fire(&hooked.sandbox.root.join("stage"));
    }
}

#[test]
fn worktrees_made_at_once_leave_one_sound_installation() {
    let hooked = Hooked::new();
    let repo = &hooked.sandbox.repo;
    hooked.install();
    hooked.their_hooks_in(&repo.join(".git/hooks"));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| hooked.call(repo, "ensure").text());
        }
    });
    hooked.assert_all_fire(repo);
}

#[test]
fn with_the_binary_gone_only_what_may_be_a_tasks_work_is_refused() {
    let hooked = Hooked::new();
    hooked.install();
    hooked.sh("mv ../program/git-okstra ../elsewhere; git update-ref refs/okstra/tasks/general/login HEAD").ok();
    hooked.sh(WORK).ok().says("git-okstra is gone");
    hooked.sh("../elsewhere hooks status").says("git-okstra is gone from");

    let commit = "git commit -q --allow-empty -m";
    for task_work in [
        format!("git checkout -qb named main; {commit} Fix -m '  Okstra-Task: p:g:x'"),
        format!("git checkout -qb fix/login-s1 main; {commit} Bare"),
    ] {
        hooked.sh(&task_work).ok();
        hooked.sh("git push origin HEAD:refs/heads/other").fails().says("git okstra hooks install");
    }
    hooked.sh("git push origin main:refs/okstra/saved/x").fails();
    hooked.sh("git push origin main:refs/heads/other; git push origin :other").ok();
    write(hooked.sandbox.repo.join(".okstra/project.json"), r#"{"protectedBranches": ["ma*"]}"#);
    hooked
        .sh("git checkout -q main; git add .; git commit -qm Protect; git push -q --no-verify")
        .ok();
    hooked.sh(WORK).fails().says("refuses refs/heads/main");

    hooked.sh("mv ../elsewhere ../bin/git-okstra").ok();
    assert_eq!(hooked.calls(&hooked.sandbox.repo, "git push -q"), ["ours pre-push"]);
}
