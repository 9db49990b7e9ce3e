//! Several clones at once: `--everywhere`, full keys, and tasks that wait for another project.

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use serde_json::Value;

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Ran, Sandbox, read, write};
use crate::support::terminal::ENTER;

/// A clone of the project in `folder`, whose last part is its project's name, with one task.
fn clone_with(sandbox: &Sandbox, folder: &str, task: &str) -> PathBuf {
    sandbox.git_in(&sandbox.root, &["clone", "-q", "remote.git", folder]).ok();
    let folder = sandbox.root.join(folder);
    sandbox.okstra_in(&folder, &["new", task, REQUEST]).ok();
    folder
}

fn outside(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.sh(&sandbox.root, &format!("git okstra {line}"))
}

fn keys(ran: &Ran) -> String {
    ran.json().as_array().unwrap().iter().map(|task| task["key"].as_str().unwrap()).join(" ")
}

#[test]
fn all_clones_are_listed_from_outside_and_their_hints_and_keys_work_there() {
    let sandbox = Sandbox::with_task();
    let shop = clone_with(&sandbox, "my work/shop", "auth/timeout");
    sandbox.sh(&shop, "git worktree add -q ../linked; cd ../linked; git okstra list").ok();
    sandbox.okstra(&["list"]).ok();
    let listed = outside(&sandbox, "list --everywhere --json");
    assert_eq!(keys(&listed), "repo:general:greet shop:auth:timeout");
    assert_eq!(listed.json()[1]["clone"], shop.to_str().unwrap());
    outside(&sandbox, "rollup auth --everywhere").ok().says("my work/shop").never_says("greet");
    outside(&sandbox, "rollup nothing --everywhere").exits(2);

    // A file is found where the command was typed, and each hint is pasted in another project.
    write(sandbox.repo.join("plan.yaml"), PLAN);
    let planned = sandbox.okstra(&["plan", "shop:auth:timeout", "--from", "plan.yaml"]);
    outside(&sandbox, "watch --everywhere").ok().says("1 for you").says("shop:auth:timeout");
    sandbox
        .on_terminal(&["inbox", "--everywhere"])
        .sees("Go through 1 task in")
        .types(&["n", ENTER])
        .sees("my work/shop?")
        .types(&["y", ENTER])
        .sees("Approve this plan");
    let next = planned.ok().stderr.lines().find_map(|line| line.strip_prefix("next: ")).unwrap();
    sandbox.sh(&sandbox.repo, next).ok();
    let inbox = outside(&sandbox, "inbox --everywhere --json").json();
    sandbox.sh(&sandbox.repo, inbox[1]["next"].as_str().unwrap()).ok();
    assert_eq!(outside(&sandbox, "status shop:auth:timeout --json").json()["state"], "verified");
    assert_eq!(sandbox.status("greet")["state"], "ready");

    // A second clone of the same task pays for nothing twice, and makes its key ambiguous.
    let twin = clone_with(&sandbox, "other/shop", "more");
    sandbox
        .git_in(&twin, &["fetch", "-q", shop.to_str().unwrap(), "refs/okstra/*:refs/okstra/*"])
        .ok();
    let usage = outside(&sandbox, "usage --everywhere --json").json();
    assert_eq!(usage["calls"], sandbox.calls().len());
    assert_eq!(usage["byProject"]["shop"]["calls"], usage["byTask"]["shop:auth:timeout"]["calls"]);
    let ambiguous = sandbox.okstra(&["close", "shop:auth:timeout"]);
    ambiguous.exits(2).says("my work/shop' okstra close").says("other/shop okstra close");
    outside(&sandbox, "status shop:auth:typo").exits(2).says("no clone on this machine");

    // Once one of the two has been moved, the other is not taken for it.
    fs::rename(&twin, sandbox.root.join("other/moved")).unwrap();
    sandbox.okstra(&["close", "shop:auth:timeout"]).exits(2).says("other/shop, which is gone");
    sandbox.okstra(&["after", "greet", "shop:auth:timeout"]).exits(2).says("which is gone");
    let seen = sandbox.okstra(&["status", "shop:auth:timeout"]);
    seen.ok().says("my work/shop:").says("other/shop, which is gone").says("verified");
}

#[test]
fn the_list_follows_what_becomes_of_a_clone() {
    let sandbox = Sandbox::project();
    let [moved, broken, purged, away] =
        ["moved", "broken", "purged", "away"].map(|name| clone_with(&sandbox, name, "a"));
    let list = || outside(&sandbox, "list --everywhere --json");
    let entries = || {
        fs::read_dir(sandbox.root.join("home/.okstra/clones")).unwrap().map(|it| it.unwrap().path())
    };
    fs::rename(moved, sandbox.root.join("new")).unwrap();
    write(broken.join(".git/config"), "[core");
    sandbox.okstra_in(&purged, &["hooks", "uninstall", "--purge", "--yes"]).ok();
    // As if its disk had been taken out.
    let entry = entries().find(|entry| read(entry).ends_with("/away")).unwrap();
    write(entry, format!("0\n{}", away.display()));
    fs::rename(&away, sandbox.root.join("unplugged")).unwrap();
    let first = list();
    first.says("moved is gone").says("broken is left out").says("not mounted").never_says("purged");
    assert_eq!(keys(&first), "");
    assert_eq!(outside(&sandbox, "usage --everywhere --json").json()["costUsd"], Value::Null);

    fs::rename(sandbox.root.join("unplugged"), away).unwrap();
    sandbox.sh(&sandbox.root.join("new"), "OKSTRA_WORKER=executor git okstra list").ok();
    assert_eq!(keys(list().never_says("is gone")), "away:general:a");
    sandbox.okstra_in(&sandbox.root.join("new"), &["status"]).ok();
    assert_eq!(keys(&list()), "away:general:a moved:general:a");

    fs::remove_dir_all(sandbox.root.join("home/.okstra/clones")).unwrap();
    write(sandbox.root.join("home/.okstra/clones"), "nothing can be written here");
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    assert_eq!(keys(&sandbox.okstra(&["list", "--everywhere", "--json"])), "repo:general:greet");
}

#[test]
fn listing_a_clone_starts_nothing_that_its_config_names() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run"]).ok();
    let worktree = sandbox.task_worktree("greet");
    sandbox.commit(&sandbox.repo, "greet.sh", "# The target has moved.\n").ok();
    let mark = sandbox.root.join("started");
    let program = sandbox.program("named", &format!("echo $* >>{}; cat", mark.display()));
    for key in
        ["core.fsmonitor", "filter.x.clean", "diff.x.textconv", "merge.x.driver", "okstra.notify"]
    {
        sandbox.git(&["config", key, &format!("{} {key}", program.display())]).ok();
    }
    write(sandbox.repo.join(".git/info/attributes"), "* filter=x diff=x merge=x\n");
    write(worktree.join("greet.sh"), read(worktree.join("greet.sh")));
    for command in ["list --long", "inbox", "usage", "rollup --json", "watch"] {
        outside(&sandbox, &format!("{command} --everywhere")).ok().says("greet");
    }
    assert!(!mark.exists(), "{}", read(&mark));
    sandbox.okstra(&["list"]).ok();
    assert!(mark.exists(), "in the clone itself, git applies the filter");
}

#[test]
fn a_task_waits_for_one_of_another_project_and_a_circle_is_refused() {
    let sandbox = Sandbox::project();
    let api = clone_with(&sandbox, "api", "field");
    sandbox.okstra(&["new", "greet", REQUEST, "--after", "api:general:field"]).ok();
    sandbox.okstra(&["new", "last", REQUEST, "--after", "greet"]).ok();
    assert_eq!(sandbox.status("greet")["state"], "waiting");
    sandbox.okstra(&["inbox"]).ok().says("Nothing waits");
    sandbox.okstra(&["run", "greet", "--quick"]).exits(3).says("waits for api:general:field");
    sandbox.okstra(&["run", "--all", "--quick"]).exits(3);
    assert!(sandbox.calls().is_empty());
    sandbox.okstra_in(&api, &["after", "field", "repo:general:last"]).exits(2).says("circle");
    sandbox.okstra(&["after", "last", "last"]).exits(2).says("circle");

    // Another task under the same key is not the one that it waits for.
    let namesake = clone_with(&sandbox, "other/api", "field");
    sandbox.okstra_in(&namesake, &["close"]).ok();
    assert_eq!(sandbox.status("greet")["state"], "waiting");
    fs::rename(&api, sandbox.root.join("elsewhere")).unwrap();
    sandbox.okstra(&["run", "greet"]).exits(3).says("no clone on this machine");
    sandbox.okstra_in(&sandbox.root.join("elsewhere"), &["close"]).ok();
    assert_eq!(sandbox.status("greet")["state"], "ready");
    sandbox.okstra(&["run", "greet", "--quick"]).exits(3).says("approval");
    sandbox.okstra(&["after", "last", "--none"]).ok();
    assert_eq!(sandbox.status("last")["state"], "ready");
}
