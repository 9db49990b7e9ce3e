//! `review --pr` and `--post`, through the real `gh` and `glab` against a mock host.

use serde_json::{Value, json};

use super::review::FINDING;
use crate::support::host::{CLIENTS, Client, Host};
use crate::support::project::FIXED;
use crate::support::sandbox::Sandbox;

/// One finding on a changed line, and one on a file that the change leaves alone.
fn two_findings(claim: &str) -> String {
    let outside = r##"{"path":"README.md","line":1,"quote":"# Greeter"}"##;
    let findings = format!("\"$(finding '{claim}')\" \"$(finding 'Undocumented' '{outside}')\"");
    format!(r#"printf '{{"verdict":"fail","findings":[%s,%s]}}' {findings}"#)
}

fn posts(host: &Host) -> usize {
    let is_post = |it: &Value| it["method"] == "POST" && it["path"] != "graphql";
    host.requests().into_iter().filter(is_post).count()
}

fn general(host: &Host) -> String {
    format!("{}{}", host.pull()["reviews"], host.pull()["comments"])
}

#[test]
fn a_forks_pull_request_is_judged_by_its_text_and_each_finding_is_posted_once() {
    for client in CLIENTS {
        let sandbox = Sandbox::with_branch();
        let folder = if client == Client::Glab { "merge-requests" } else { "pull" };
        let (head, fork) = (format!("refs/{folder}/7/head"), sandbox.root.join("fork"));
        sandbox.sh(&sandbox.root, "git clone -q remote.git fork").ok();
        let offer = |text: &str| {
            sandbox.commit(&fork, "greet.sh", text).ok();
            sandbox.git_in(&fork, &["push", "-q", "origin", &format!("HEAD:{head}")]).ok();
        };
        offer(FIXED);
        let Some(host) = sandbox.hosted(client) else { return };
        let pull = json!({"number": 7, "title": "Guard it", "body": "No blanks", "head": head, "owner": "stranger"});
        host.set(json!({"pulls": [pull], "page": 1}));
        sandbox.script("bob.verifier", &two_findings("It is rude, @all"));
        let branches = || sandbox.git(&["for-each-ref", "refs/heads"]).text();
        let before = branches();

        let review = || sandbox.okstra(&["review", "--pr", "7", "--post"]);
        review().exits(3).says("greet.sh:2").says("Posted 1 line comment, 1 more in a general");
        assert!(sandbox.prompt("ann.verifier.final-verification", 1).contains("No blanks"));
        let thread = host.pull()["threads"][0].clone();
        assert_eq!((&thread["path"], &thread["line"]), (&json!("greet.sh"), &json!(2)));
        assert!(thread.to_string().contains("It is rude") && !thread.to_string().contains("@all"));
        assert!(general(&host).contains("Undocumented") && general(&host).contains("blocked"));

        let paid = (posts(&host), sandbox.calls());
        review().exits(3).says("2 posted before");
        assert_eq!((posts(&host), sandbox.calls()), paid);

        // The line has moved, and the reviewer uses other words.
        offer(&FIXED.replacen('\n', "\n\n", 1));
        sandbox.script("bob.verifier", &two_findings("It lacks manners"));
        review().exits(3).says("greet.sh:3").says("2 posted before");
        assert_eq!(host.pull()["threads"].as_array().unwrap().len(), 1);
        assert_eq!(branches(), before);
        sandbox.okstra(&["review", "--pr", "8"]).exits(1).says("cannot read pull request 8");
    }
}

#[test]
fn a_line_that_the_host_refuses_costs_no_other_comment() {
    for client in [Client::Gh, Client::Glab] {
        let sandbox = Sandbox::with_branch();
        sandbox.git(&["switch", "-qC", "guard", "main"]).ok();
        sandbox.commit(&sandbox.repo, "README.md", "# Greeter\nMore\n").ok();
        sandbox.git(&["branch", "below"]).ok();
        sandbox.commit(&sandbox.repo, "greet.sh", FIXED).ok();
        sandbox.git(&["push", "-q", "origin", "below", "guard"]).ok();
        let Some(host) = sandbox.hosted(client) else { return };
        // The host's diff lacks the README, which the review's has.
        host.set(json!({"pulls": [{"number": 7, "head": "guard", "base": "below"}]}));
        sandbox.script("bob.verifier", &two_findings("It is rude"));
        sandbox.okstra(&["review", "--post"]).exits(3).says("Posted 1 line comment, 1 more");
        assert_eq!(host.pull()["threads"][0]["path"], "greet.sh");
        assert!(general(&host).contains("Undocumented"));
    }
}

#[test]
fn a_branch_is_handed_off_and_commented_on_only_at_the_commit_that_was_judged() {
    let sandbox = Sandbox::with_branch();
    let Some(host) = sandbox.hosted(Client::Gh) else { return };
    sandbox.okstra(&["review", "--post"]).exits(3).says("no open pull request");
    assert!(sandbox.calls().is_empty());
    sandbox.follow(sandbox.okstra(&["review"]).ok()).ok();
    sandbox.okstra(&["handoff"]).ok().says("Opened");
    assert_eq!((&host.pull()["head"], &host.pull()["base"]), (&json!("guard"), &json!("main")));

    sandbox.script("bob.verifier", FINDING);
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.follow(sandbox.okstra(&["review", "--post"]).exits(3).says("is at")).ok();
    sandbox.okstra(&["review", "--post"]).exits(3).says("Posted 1 line comment");

    // The same mark in somebody else's comment keeps nothing from being posted.
    let mut threads = host.pull()["threads"].clone();
    threads[0]["comments"][0]["author"] = "stranger".into();
    host.set_in_pull(json!({"threads": threads}));
    sandbox.okstra(&["review", "--post"]).exits(3).says("Posted 1 line comment");
}
