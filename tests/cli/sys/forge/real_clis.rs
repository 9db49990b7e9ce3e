//! Pull requests through the real `gh` and `glab`, against a mock host.

use serde_json::json;

use crate::support::host::{CLIENTS, Client};
use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, left_out, write};

#[test]
fn each_client_opens_a_draft_once_updates_it_and_reads_what_still_asks_for_something() {
    for client in CLIENTS {
        let sandbox = Sandbox::with_verified(PLAN);
        let Some(host) = sandbox.hosted(client) else { return };
        sandbox.okstra(&["handoff", "--draft"]).ok().says("Opened").says("/7");
        let opened = host.pull();
        assert_eq!((&opened["head"], &opened["draft"]), (&json!("task/greet"), &json!(true)));

        host.set_in_pull(json!({"body": "Mine"}));
        sandbox.okstra(&["handoff"]).ok().says("Updated");
        sandbox.okstra(&["handoff"]).ok().says("up to date");
        let (updated, mark) = (host.pull(), if client == Client::Glab { "Draft: " } else { "" });
        assert_eq!(updated["title"], format!("{mark}Reject empty names"));
        let body = updated["body"].as_str().unwrap();
        assert!(body.contains("Mine") && body.contains("accepted"), "{body}");

        let said = |author: &str, body: &str| json!({"author": author, "body": body});
        let thread = |comment, resolved: bool| json!({"path": "greet.sh", "line": 3, "resolved": resolved, "comments": [comment]});
        host.set(json!({"page": 2}));
        host.set_in_pull(json!({
            "comments": [said("kim", "Thanks!"), said("coverbot", "Coverage fell"), said("kim", "Add notes")],
            "threads": [
                thread(said("kim", "Settled long ago"), true),
                thread(said("lintbot", "Quote the name"), false),
                thread(said("kim", "Exit with 2"), false),
            ],
        }));
        let stop = sandbox.okstra(&["revise", "--from-pr"]);
        let revised = sandbox.follow(stop.exits(3).says("Quote the name").never_says("Add notes"));
        revised.ok().says("Add notes").says("Quote the name").says("On greet.sh:3, kim");
        revised.says("coverbot").never_says("Coverage").never_says("Thanks").never_says("Settled");
    }
}

#[test]
fn an_ssh_alias_leads_to_the_host_that_it_stands_for() {
    let Ok(ssh) = which::which("ssh") else { return left_out("ssh is not installed") };
    let sandbox = Sandbox::with_verified(PLAN);
    let Some(host) = sandbox.hosted(Client::Gh) else { return };
    // `ssh` finds its configuration through the user database, and not through `HOME`.
    let config = sandbox.root.join("ssh-config");
    write(&config, "Host work\n  HostName github.com\n");
    sandbox.program("ssh", &format!("test \"$1\" = -G && exec {ssh:?} -F {config:?} \"$@\""));
    sandbox.host_origin_at("git@work:acme/shop.git");
    sandbox.okstra(&["handoff"]).ok().says("https://github.com/acme/shop/pull/7");
    assert!(host.requests().iter().all(|request| request["host"] == "api.github.com"));
}
