//! What users have stored opens whole. A fixture is never written again: a new format adds one.

use git_okstra::internals::{Record, Report};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::Sandbox;

const TASKS: [(&str, &str); 6] = [
    ("dropped", "closed"),
    ("greet", "handed-off"),
    ("guard", "ready"),
    ("study", "reported"),
    ("talk", "reported"),
    ("waits", "needs-answer"),
];

fn stored_in(format: u32) -> Sandbox {
    let sandbox = Sandbox::empty();
    let bundle = &format!("{}/tests/fixtures/format-{format}.bundle", env!("CARGO_MANIFEST_DIR"));
    sandbox.git(&["init", "-q"]).ok();
    sandbox.git(&["fetch", "-q", "--update-head-ok", bundle, "refs/*:refs/*"]).ok();
    sandbox.git(&["reset", "-q", "--hard"]).ok();
    sandbox
}

fn refs(sandbox: &Sandbox) -> String {
    sandbox.sh(&sandbox.repo, "git for-each-ref | grep -v refs/okstra/remotes/").text()
}

/// Whether `now` has all that `stored` has. A later version may add fields.
fn includes(now: &Value, stored: &Value) -> bool {
    match (now, stored) {
        (Value::Object(now), Value::Object(stored)) => {
            stored.iter().all(|(key, old)| now.get(key).is_some_and(|new| includes(new, old)))
        }
        (Value::Array(now), Value::Array(stored)) => {
            now.len() == stored.len() && now.iter().zip(stored).all(|(new, old)| includes(new, old))
        }
        _ => now == stored,
    }
}

/// How many files begin with `start`. Each must lose nothing in being read as a `T`.
fn read_whole<T: Serialize + DeserializeOwned>(sandbox: &Sandbox, start: &str) -> usize {
    let tips = "$(git for-each-ref --format='%(refname)' refs/okstra/tasks)";
    let files = sandbox.sh(&sandbox.repo, &format!("git grep -h -e '^{start}' {tips}")).text();
    for file in files.lines() {
        let read: T = serde_json::from_str(file).unwrap_or_else(|error| panic!("{error}: {file}"));
        assert!(includes(&json!(read), &serde_json::from_str(file).unwrap()), "{file}");
    }
    files.lines().count()
}

#[test]
fn each_record_and_report_of_format_1_is_read_whole() {
    let sandbox = stored_in(1);
    assert_eq!(read_whole::<Record>(&sandbox, r#"{"task":"#), 84);
    assert_eq!(read_whole::<Report>(&sandbox, r#"{"summary":"#), 13);
}

#[test]
fn format_1_shows_as_it_was_and_looking_changes_nothing() {
    let sandbox = stored_in(1);
    let before = refs(&sandbox);
    sandbox.assert_sound();
    for (task, state) in TASKS {
        assert_eq!(sandbox.status(task)["state"], state);
        for view in ["log", "show", "brief", "recap", "usage", "graph"] {
            sandbox.okstra(&[view, task]).ok();
        }
    }
    let greet = sandbox.status("greet");
    assert_eq!(greet["verdict"], "accepted");
    assert_eq!(greet["plan"]["approved"], true);
    assert_eq!(greet["usage"]["calls"], 52);
    sandbox.okstra(&["log", "greet"]).ok().says("Yes, it is").says("Too soon").says("A note");
    for task in ["greet", "study"] {
        sandbox.okstra(&["report", task, "--html"]).ok();
    }
    sandbox.okstra(&["discuss", "revision-show", "talk"]).ok();
    sandbox.okstra(&["gate", "main..task/greet"]).ok();
    assert_eq!(refs(&sandbox), before);
}

#[test]
fn a_task_of_format_1_goes_on_to_its_verdict() {
    let sandbox = stored_in(1);
    sandbox.providers(&["ann", "bob"]);
    sandbox.okstra(&["answer", "waits", "C-001", "Yes"]).ok();
    sandbox.okstra(&["run", "waits", "--quick"]).exits(3);
    sandbox.approve("waits").ok();
    sandbox.okstra(&["run", "waits"]).ok().says("verified");
    sandbox.assert_sound();
}

#[test]
fn a_task_of_format_1_goes_on_from_the_middle_of_its_analysis() {
    let sandbox = stored_in(1);
    sandbox.providers(&["ann", "bob"]);
    sandbox.okstra(&["answer", "waits", "C-001", "Yes"]).ok();
    sandbox.follow(sandbox.okstra(&["run", "waits"]).exits(3).says("needs-direction")).ok();
    sandbox.follow(sandbox.okstra(&["run", "waits"]).exits(3).says("needs-approval")).ok();
    sandbox.okstra(&["run", "waits"]).ok().says("verified");
}

#[test]
fn format_2_is_read_whole_shows_as_it_was_and_goes_on() {
    let sandbox = stored_in(2);
    assert_eq!(read_whole::<Record>(&sandbox, r#"{"task":"#), 36);
    assert_eq!(read_whole::<Report>(&sandbox, r#"{"summary":"#), 8);
    sandbox.assert_sound();
    sandbox.okstra(&["status", "stops"]).ok().says("1  blocked  Mend it");
    for (task, state) in [("asks", "needs-answer"), ("sub", "handed-off")] {
        assert_eq!(sandbox.status(task)["state"], state);
        sandbox.okstra(&["report", task, "--html"]).ok();
    }
    let accepted = sandbox.status("sub");
    assert_eq!(accepted["requirements"][0]["basis"], "shown");
    assert_eq!(accepted["untestedHunks"], json!([{"path": "lib.sh", "lines": [1, 1]}]));
    sandbox.okstra(&["gate", "main..fix/sub"]).ok();

    sandbox.providers(&["ann", "bob"]);
    sandbox.okstra(&["answer", "asks", "CA-001", "yes"]).ok();
    sandbox.approve("asks").ok();
    // That change also empties an old test.
    sandbox.okstra(&["run", "asks"]).exits(3).says("a test was weakened");
    sandbox.okstra(&["answer", "asks", "CA-002", "yes"]).ok();
    sandbox.okstra(&["run", "asks"]).ok().says("verified");
}

#[test]
fn a_newer_format_is_refused_with_the_way_on_and_left_untouched() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["sync"]).ok();
    sandbox.put_in_newer_format("general/greet");
    let before = refs(&sandbox);
    for line in [
        "run greet",
        "approve greet --digest 0123abcd",
        "revoke greet",
        "note greet Hello",
        "close greet",
        "handoff greet",
        "clean greet --force",
        "fsck --repair",
        "sync",
    ] {
        let words: Vec<_> = line.split(' ').collect();
        sandbox.okstra(&words).fails().says("format 999").says("newer version");
    }
    sandbox.okstra(&["new", "greet", REQUEST]).exits(2);
    assert_eq!(refs(&sandbox), before);
}
