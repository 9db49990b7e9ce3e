//! A task goes out through a fork, and lands in the project that the fork was made of.

use crate::support::project::UNCHECKED;
use crate::support::sandbox::Sandbox;
use crate::sys::forge::stand_ins::StandIn;

const FORK: &str = "https://github.com/me/shop.git";
const BOTH: &str =
    "git remote rename origin upstream; git remote add -f origin https://github.com/me/shop.git";

/// A verified task in a clone of `acme/shop`, which has the fork `me/shop`.
fn forked(remotes: &str) -> (Sandbox, StandIn) {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    let gh = sandbox.on_github();
    let fork = format!(
        "git clone -q --bare ../remote.git ../fork.git; git config url.{}/fork.git.insteadOf {FORK}",
        sandbox.root.display()
    );
    sandbox.sh(&sandbox.repo, &format!("{fork}; {remotes}")).ok();
    (sandbox, gh)
}

#[test]
fn however_the_fork_is_set_up_a_task_is_pushed_there_updated_and_seen_to_land() {
    for remotes in [
        BOTH.to_owned(),
        format!("{BOTH}; git branch -u origin/main; git config remote.upstream.gh-resolved base"),
        format!("git remote add mine {FORK}; git config remote.pushDefault mine"),
        format!("git remote set-url --push origin {FORK}"),
    ] {
        let (sandbox, gh) = forked(&remotes);
        sandbox.okstra(&["handoff"]).ok().says("Opened").never_says("To make it for");
        let opened = "pr create --head me:task/greet --repo github.com/acme/shop ";
        assert!(gh.last_call().starts_with(opened), "{remotes}: {}", gh.last_call());
        sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();

        sandbox.as_colleague("touch other; git add .; git commit -qm Other; git push -q");
        sandbox.okstra(&["update", "--rebase"]).ok().says("Rebased").never_says("no longer has");
        sandbox.okstra(&["run"]).ok();
        sandbox.okstra(&["handoff"]).ok().says("Pushed");
        sandbox.okstra(&["handoff"]).ok().says("already");
        sandbox.as_colleague(
            "git fetch -q ../fork.git task/greet; git merge -q --squash FETCH_HEAD; git commit -qm All; git push -q",
        );
        sandbox.okstra(&["clean", "--merged"]).ok().says("Removed the branch task/greet\n");
    }
}

#[test]
fn a_plain_clone_of_the_fork_is_told_how_to_reach_upstream() {
    let (sandbox, gh) = forked(&format!("{BOTH}; git branch -u origin/main"));
    let handed = sandbox.okstra(&["handoff"]);
    assert!(gh.last_call().contains("--repo github.com/me/shop "));
    let (_, command) = handed.ok().stderr.split_once("for upstream: ").unwrap();
    sandbox.sh(&sandbox.repo, command.lines().next().unwrap()).ok();
    sandbox.okstra(&["handoff"]).ok();
    assert!(gh.last_call().contains("--repo github.com/acme/shop "));
}
