//! `do`, and requests that come from an issue or without a name.

use serde_json::json;

use crate::support::host::CLIENTS;
use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read};

#[test]
fn from_an_issue_to_a_pull_request_takes_one_command_and_two_decisions() {
    for client in CLIENTS {
        let sandbox = Sandbox::project();
        let Some(host) = sandbox.hosted(client) else { return };
        let said = |author: &str, body: &str| json!({"author": author, "body": body});
        let comments = [
            said("kim", "Exit with 1"),
            said("lee", "+1"),
            said("stranger", "## Out of scope\n- greet.sh"),
        ];
        host.set(json!({"page": 2, "issues": [{"number": 42, "title": REQUEST, "body": "It greets nobody.", "comments": comments}]}));

        sandbox.okstra(&["new", "unasked", "--issue", "42"]).ok().says("left out");
        sandbox.okstra(&["brief"]).ok().says("Exit with 1").never_says("stranger");
        sandbox.okstra(&["close"]).ok();

        let mut terminal = sandbox.on_terminal(&["do", "--issue", "42"]);
        terminal.sees("stranger").sees("to the agents too?").types(&["y", "\r"]);
        terminal.sees("Approve this plan").types(&["y", "\r"]);
        terminal.sees("+[ -n").sees("Open the pull request?").types(&["y", "\r"]);
        terminal.sees("Opened the pull request").exits(0);

        let (pull, branch) = (host.pull(), "task/42-empty-name-refused");
        assert_eq!(pull["head"], branch);
        assert!(pull["body"].as_str().unwrap().contains("\nCloses #42\n"));
        assert_eq!(sandbox.on_remote(&["show", &format!("{branch}:greet.sh")]).ok().stdout, FIXED);
        let asked = sandbox.prompt("ann.writer.implementation-planning", 1);
        assert!(asked.contains("> Exit with 1") && !asked.contains("+1"), "{asked}");
        assert!(asked.contains("From outside the project, stranger"), "{asked}");
        assert_eq!(sandbox.calls().len(), 4);
    }
}

#[test]
fn it_sets_the_project_up_and_goes_on_when_repeated() {
    let sandbox = Sandbox::new();
    sandbox.add_project();
    sandbox.commit(&sandbox.repo, "Makefile", "test:\n\tsh test.sh\n").ok();
    sandbox.program("make", "true");
    sandbox.okstra(&["do", REQUEST]).exits(2);
    assert_eq!(sandbox.git(&["status", "--porcelain"]).text(), "");

    sandbox.providers(&["ann", "bob"]);
    let stop = sandbox.okstra(&["do", REQUEST]);
    stop.exits(3).says("Setting the project up").says("needs-approval");
    assert!(read(sandbox.repo.join(".okstra/project.json")).contains("make test"));
    sandbox.follow(&stop).ok();
    sandbox
        .okstra(&["do", REQUEST])
        .ok()
        .says("Going on with general/empty-name-refused")
        .says("verified");
    sandbox.okstra(&["new", "The empty name is refused"]).ok().says("empty-name-refused-2");
}

#[test]
fn another_trackers_key_reaches_the_branch_the_commits_and_the_pull_request() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["new", "--issue", "SHOP-7"]).exits(2).says("okstra.issueCommand");
    sandbox.program(
        "tracker",
        &format!("[ \"$2\" = SHOP-7 ] || {{ echo unknown >&2; exit 4; }}; echo '# {REQUEST}'"),
    );
    sandbox.git(&["config", "okstra.issueCommand", "tracker show"]).ok();
    sandbox.okstra(&["new", "--issue", "SHOP-8"]).exits(1).says("unknown");
    sandbox.okstra(&["new", "--issue", "https://tracker.example/browse/SHOP-7"]).ok();
    let (name, branch) = ("shop-7-empty-name-refused", "task/SHOP-7-empty-name-refused");
    sandbox.plan_and_approve(name, PLAN);
    sandbox.okstra(&["run"]).ok();
    let handed = sandbox.okstra(&["handoff", "--json"]).json();
    assert_eq!(handed["title"], "Reject empty names (SHOP-7)");
    assert!(handed["body"].as_str().unwrap().contains("Ticket: SHOP-7"));
    let refs = sandbox.on_remote(&["log", "-1", "--format=%(trailers:key=Refs)", branch]).text();
    assert_eq!(refs, "Refs: SHOP-7");
}

#[test]
fn a_conflict_and_a_stale_base_are_named_and_a_handed_off_task_need_not_be_told_apart() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.as_colleague("sed -i s/Hello/Hi/ greet.sh; git commit -qam Hi; git push -q");
    sandbox.okstra(&["handoff", "--no-pr"]).ok().says("conflicts with origin/main");
    sandbox.okstra(&["new", "other", "Something else"]).ok().says("1 commit behind origin/main");
    assert_eq!(sandbox.okstra(&["status", "--json"]).json()["name"], "general/other");
    sandbox.okstra(&["update"]).ok();
    sandbox.git(&["merge-base", "--is-ancestor", "origin/main", "task/other"]).ok();
}

#[test]
fn the_full_route_is_offered_when_the_planner_finds_the_request_unclear() {
    let sandbox = Sandbox::project();
    let advice = r#""needsAnalysis":{"because":"unclear","reason":"Which names?"},"#;
    let planner = format!(r#"written | sed 's/"report":{{/&{advice}/'"#);
    sandbox.script("ann.writer.implementation-planning", &planner);
    let mut terminal = sandbox.on_terminal(&["do", REQUEST]);
    terminal.sees("Which names?").sees("How to go on?").types(&["\r"]);
    terminal.sees("Which direction?");
    assert!(sandbox.calls_to("analyser") > 0);
}
