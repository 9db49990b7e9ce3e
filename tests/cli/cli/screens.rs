//! The main screens, whole. `INSTA_UPDATE=always cargo test screens` takes in a change to them.

use regex::Regex;

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::REQUEST;
use crate::support::sandbox::Sandbox;

/// What differs from run to run: ids and digests, dates, durations, and ages with their padding.
const VARYING: [(&str, &str); 4] = [
    (r"\b[0-9a-f]{7,64}\b", "[id]"),
    (r"\d{4}-\d\d-\d\d([ T][\d:]+Z?)?", "[date]"),
    (r"\b\d+(\.\d+)? ?m?s\b", "[time]"),
    (r"(?m) +(now|\d+m)( +|$)", "  [age]  "),
];

fn assert_screen(sandbox: &Sandbox, name: &str, text: &str) {
    let text = text.replace(sandbox.root.to_str().unwrap(), "");
    let text = VARYING.iter().fold(text, |text, (pattern, mark)| {
        Regex::new(pattern).unwrap().replace_all(&text, *mark).into_owned()
    });
    insta::with_settings!({snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots/screens"),
        prepend_module_to_snapshot => false, omit_expression => true},
        { insta::assert_snapshot!(name, text) });
}

#[test]
fn from_approval_to_pull_request_each_screen_reads_as_reviewed() {
    let sandbox = Sandbox::with_task();
    let shows = |name, arguments: &[&str], code| {
        let ran = sandbox.okstra(arguments);
        ran.exits(code);
        assert_screen(&sandbox, name, &format!("{}{}", ran.stdout, ran.stderr));
    };
    let gh = sandbox.on_github();
    sandbox.plan("greet", TWO_STAGES).ok();
    shows("approval", &["approve", "greet"], 3);
    shows("plan", &["plan", "greet"], 0);
    shows("status-needs-approval", &["status", "greet"], 0);
    shows("inbox", &["inbox"], 0);

    sandbox.approve("greet").ok();
    sandbox.executor_writes_notes();
    // One stage at a time, so that their results come in one order.
    for stage in ["1", "2"] {
        sandbox.okstra(&["run", "--stage", stage]).ok();
    }
    sandbox.okstra(&["run"]).ok();
    shows("status-verified", &["status", "greet"], 0);
    sandbox.okstra(&["handoff"]).ok();
    assert_screen(&sandbox, "pull-request", &gh.body());

    sandbox.okstra(&["new", "again", REQUEST]).ok();
    shows("list", &["list"], 0);
}
