//! Answers that a model wrote for a real project pass without repair.

use std::collections::BTreeMap;
use std::fs;

use git_okstra::internals::{CallStatus, Citation, Class};
use serde::Deserialize;
use serde_json::Value;

use super::{Case, DIAGNOSIS, DISCOVERY, OPTIONS, PLANNING, recorded_calls};
use crate::support::sandbox::{Sandbox, read, write};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/model-written");

#[test]
fn they_take_the_task_to_its_verdict_with_no_repair() {
    let case = Case(Sandbox::project());
    write_the_quoted_lines(&case);
    case.program("cargo", "grep -q rfind_byte src/pathutil.rs");
    let replay = format!(
        r#"cd '{FOLDER}'; file=$OKSTRA_ROLE.$OKSTRA_PHASE.json; cat "$NAME.$file" 2>/dev/null || cat "$file""#
    );
    for role in ["analyser", "examiner", "critic", "writer", "plan-reviewer", "verifier"] {
        case.script(&format!("all.{role}"), &replay);
    }
    let fix = "sed s/find_byte/rfind_byte/ src/pathutil.rs >new; mv new src/pathutil.rs";
    case.script("all.executor", &format!("{fix}; {replay}"));
    case.okstra(&["new", "greet", "--task-brief", &format!("{FOLDER}/brief.md")]).ok();

    case.only(DISCOVERY, &[]).ok();
    case.only(DIAGNOSIS, &["--critic"]).ok();
    case.only(OPTIONS, &["--critic=false"])
        .exits(3)
        .says("1. Take the extension from the last dot");
    let case = case.planned();
    case.go(&["--approve"]).ok().says("verified");

    let calls = recorded_calls(&case);
    assert_eq!(calls.iter().find(|call| call.status != CallStatus::Completed), None);
    for analysis in [DISCOVERY, DIAGNOSIS, OPTIONS, PLANNING].map(|phase| case.analysis(phase)) {
        assert_eq!(analysis.unsupported, []);
        assert!(analysis.findings.iter().all(|found| found.class == Class::FullConsensus));
    }
}

/// The project is not in this repository, so its files are rebuilt from the quotes alone.
fn write_the_quoted_lines(case: &Case) {
    let mut citations = Vec::new();
    for path in fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()) {
        // The verifier quotes the code as it is after the fix.
        if path.extension().unwrap() == "json" && !path.ends_with("verifier.implementation.json") {
            collect(&serde_json::from_str(&read(path)).unwrap(), &mut citations);
        }
    }
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    for Citation { path, line, quote, .. } in &citations {
        let lines = files.entry(path).or_default();
        for (index, text) in (line - 1..).zip(quote.lines()) {
            lines.resize(lines.len().max(index + 1), "");
            lines[index] = text;
        }
    }
    files.iter().for_each(|(path, lines)| write(case.repo.join(path), lines.join("\n") + "\n"));
    case.sh(&case.repo, "git add src; git commit -qm 'Add the quoted lines'").ok();
}

fn collect(value: &Value, citations: &mut Vec<Citation>) {
    citations.extend(Citation::deserialize(value).ok());
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|it| collect(it, citations));
}
