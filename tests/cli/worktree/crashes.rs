//! A worktree's life, killed at seeded instants, must go on to the same end.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use git_okstra::internals::{Committed, Merged, Repo, Worktrees};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::sandbox::{Ran, this_test, write};
use crate::worktree::fixture::{Project, owner};

/// Set for the child that lives the life.
const HOME: &str = "OKSTRA_TEST_WORKTREES";

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can tell that a lock is stale")]
fn a_life_that_is_killed_at_any_instant_reaches_the_same_end() {
    if let Some(home) = env::var_os(HOME) {
        return live(Path::new(&home));
    }
    let life = |project: &Project| {
        let mut child = project.command(&project.repo, env::current_exe().unwrap());
        child.args(this_test()).env(HOME, &project.home).process_group(0);
        child
    };
    let whole = Project::new();
    let start = Instant::now();
    Ran::of(&mut life(&whole)).ok().says("1 passed");
    let length = start.elapsed();

    let kills = env::var("OKSTRA_TEST_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..kills {
        let project = Project::new();
        let mut child = life(&project).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(random.f64()));
        // A child that has finished already is no fault.
        killpg(Pid::from_raw(child.id().try_into().unwrap()), Signal::SIGKILL).unwrap_or_default();
        child.wait().unwrap();
        project.run(&project.repo, "find .git -name '*.lock' -exec touch -t 202001010000 {} +");
        Ran::of(&mut life(&project)).ok();
        assert_eq!(project.commit_id("three^{tree}"), whole.commit_id("three^{tree}"));
        assert_eq!(
            project.run(&project.repo, "git fsck --no-dangling; git worktree list | wc -l"),
            "1"
        );
    }
}

/// Each step may be repeated, as the engine would repeat it.
fn live(home: &Path) {
    let repo = Repo::open(Path::new(".")).unwrap();
    let worktrees = Worktrees::new(&repo, home.to_owned());
    let base = repo.resolve_commit("main").unwrap();
    let commits = [(1, "one", "src/a"), (2, "two", "src/new")].map(|(stage, branch, file)| {
        let worktree = worktrees.ensure(&owner(stage), branch, &base, &[]).unwrap();
        write(worktree.path.join(file), branch);
        let Committed::Made(commit) = worktree.commit_all("Work", false).unwrap() else {
            panic!("no hook is there to refuse")
        };
        worktree.reset_to(branch, &base).and_then(|()| worktree.reset_to(branch, &commit)).unwrap();
        commit
    });
    let last = worktrees.ensure(&owner(3), "three", &commits[1], &[1]).unwrap();
    assert!(matches!(last.combining().merge(&commits[0], "Merge").unwrap(), Merged::Clean(_)));
    for worktree in worktrees.all().unwrap() {
        worktrees.remove(&worktree).unwrap();
    }
}
