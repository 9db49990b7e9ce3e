//! `--render-only`: it starts and records nothing, and its count is that of the calls to come.

use super::Case;
use crate::support::project::PLAN;

impl Case {
    fn forecast(&self, flags: &[&str]) -> usize {
        let shown = self.go(&[&["--render-only", "--json"], flags].concat()).json();
        shown["calls"].as_u64().unwrap() as usize
    }

    /// Goes on to the verdict, and compares the forecast at each stop with what followed it.
    fn calls_to_verdict(&self, flags: &[&str]) -> usize {
        let mut totals = Vec::new();
        loop {
            totals.push(self.calls().len() + self.forecast(flags));
            let stop = self.go(flags);
            totals.push(self.calls().len() + self.forecast(flags));
            if stop.code == Some(0) {
                break;
            }
            assert!(totals.len() < 10, "{stop:?}");
            self.follow(stop.exits(3)).ok();
        }
        assert!(totals.iter().all(|&total| total == self.calls().len()), "{flags:?}: {totals:?}");
        self.calls().len()
    }
}

#[test]
fn it_shows_the_very_prompts_and_starts_and_records_nothing() {
    let case = Case::new();
    let everything = "git for-each-ref; git worktree list; find . ../home -type f | grep -v -e /cache/ -e /clones/ | sort";
    let before = case.sh(&case.repo, everything).text();
    case.go(&["--dry-run", "--critic", "--fresh", "--directive", "Be brief"])
        .ok()
        .says("Be brief")
        .says("scripted.sh");
    let shown = case.go(&["--render-only", "--json"]).json();
    assert_eq!((case.sh(&case.repo, everything).text(), case.calls().len()), (before, 0));
    case.go(&[]).exits(3);
    assert_eq!(
        shown["prompts"][1]["prompt"],
        case.prompt("bob.analyser.requirements-discovery", 1)
    );
}

fn row_of_the_manual(name: &str, flags: &[&str]) {
    let calls = [1, 2, 3, 5].map(|size| {
        let case = Case::with_roster(&["ann", "bob", "cyd", "dan", "eve"][..size]);
        if name == "own plan" {
            case.plan("greet", PLAN).ok();
        }
        // Five providers are only forecast, which keeps the test quick.
        if size == 5 { case.forecast(flags) } else { case.calls_to_verdict(flags) }.to_string()
    });
    let row = format!("| {name} | {} |", calls.join(" | "));
    assert!(
        include_str!("../../../../docs/phases.md").contains(&row),
        "docs/phases.md lacks {row}"
    );
}

#[test]
fn the_full_route_makes_the_calls_that_the_manual_gives() {
    row_of_the_manual("full", &[]);
}

#[test]
fn the_short_routes_make_the_calls_that_the_manual_gives() {
    row_of_the_manual("quick", &["--quick"]);
    row_of_the_manual("own plan", &[]);
}

#[test]
fn the_count_follows_the_flags() {
    for flags in [
        &["--critic"][..],
        &["--direction", "A guard", "--no-plan-verification"],
        &["--quick", "--workers", "none"],
    ] {
        Case::new().calls_to_verdict(flags);
    }
}

#[test]
fn the_count_follows_a_revision() {
    let case = Case::with_plan();
    case.okstra(&["revise", "Name the exit status"]).ok();
    case.script("all.writer", r#"written "{\"plan\":$(plan 'Exit 1 on an empty name')}""#);
    case.calls_to_verdict(&[]);
}
