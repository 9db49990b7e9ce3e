use super::rules::{Author, check, rewrites_files};
use super::*;
use crate::error::Explain;
use crate::input::plan::{parse, to_yaml};
use crate::model::brief::Requirement;

const CLEAN: &str = "summary: Reject empty names
stages:
  - title: '1.10'
    covers: [EB-001]
    files: [src/greet.sh]
    steps:
      - action: Remove the TODO comment
    checks: ['true']
";

fn requirements(count: usize) -> Vec<Requirement> {
    (1..=count)
        .map(|number| Requirement { id: format!("EB-{number:03}"), text: "x".into() })
        .collect()
}

fn error(text: &str) -> String {
    parse(text, "p.yaml").unwrap_err().message()
}

fn stage(files: &[&str], depends_on: &[usize]) -> Stage {
    let files = files.iter().map(|file| (*file).to_owned()).collect();
    Stage { files, depends_on: depends_on.to_vec(), ..parse(CLEAN, "").unwrap().stages.remove(0) }
}

fn problems(stages: Vec<Stage>) -> Vec<String> {
    let mut plan = Plan { summary: "s".into(), stages, ..Plan::default() };
    check(&mut plan, &requirements(1), Author::Person)
}

#[test]
fn a_plan_as_people_type_it_reads_like_the_clean_one() {
    let clean = parse(CLEAN, "p.yaml").unwrap();
    for text in [
        format!("\u{feff}My plan\n\n```yaml\n{CLEAN}```\nThanks.\n").replace('\n', "\r\n"),
        serde_json::to_string_pretty(&clean).unwrap().replace("  ", "\t"),
        to_yaml(&clean),
        "# Plan\n---\nSummary: Reject empty names\nstages:\n  title: 1.10\n  depends_on:\n  covers: eb-1\n  Files: .\\src\\greet.sh\n  steps: [Remove the TODO comment]\n  checks: [true]\n".into(),
    ] {
        let mut plan = parse(&text, "p.yaml").unwrap();
        assert_eq!(check(&mut plan, &requirements(1), Author::Person), [""; 0]);
        assert_eq!(plan, clean, "{text}");
    }
    assert!(!to_yaml(&clean).contains("dependsOn"));
}

#[test]
fn faults_name_the_file_the_line_and_the_cause() {
    assert_eq!(
        error(&format!("# Plan\n```\n{}```", CLEAN.replace("checks", "cheks"))),
        "p.yaml, line 10: `stages[0].cheks`: unknown key; did you mean `checks`?"
    );
    let negated = CLEAN.replace("['true']", "\n      - ! grep -q x a");
    assert_eq!(error(&negated), "p.yaml, line 9: YAML reads a leading `!` as a tag");
    assert!(error(&format!("{CLEAN}---\n{CLEAN}")).contains("second document"));
    assert_eq!(error("# nothing\n"), "p.yaml is empty");
}

#[test]
fn aliases_work_but_bombs_and_deep_nesting_are_refused() {
    let shared =
        CLEAN.replace("files: [", "files: &f [") + "    regression: {command: a, files: *f}";
    assert_eq!(
        parse(&shared, "").unwrap().stages[0].regression.as_ref().unwrap().files,
        ["src/greet.sh"]
    );
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    assert!(error(&format!("a0: &a0 x\n{}", levels.collect::<String>())).contains("aliases"));
    assert!(error(&"- ".repeat(100_000)).contains("nested"));
    assert!(error(&"[".repeat(100_000)).starts_with("p.yaml, line 1: "));
}

#[test]
fn only_stages_in_a_line_may_share_files() {
    assert!(
        problems(vec![stage(&["src"], &[]), stage(&["b"], &[1]), stage(&["src/a.rs"], &[2])])
            .is_empty()
    );
    let found =
        problems(vec![stage(&["src/*.rs"], &[]), stage(&["b"], &[]), stage(&["src/a.rs"], &[2])]);
    assert!(matches!(&found[..], [only] if only.starts_with("stages 1 and 3 share")), "{found:?}");
}

#[test]
fn every_problem_is_reported_at_once() {
    let broken = Stage {
        title: "TBD".into(),
        steps: Vec::new(),
        covers: vec!["EB-9".into()],
        checks: vec!["npm install".into(), "a\rb".into()],
        ..stage(&["../a"], &[2, 7])
    };
    let found = problems(vec![broken, stage(&["b"], &[1])]).join("\n");
    for part in [
        "placeholder",
        "0 steps",
        "EB-009",
        "rewrites",
        "control",
        "`..`",
        "stage 7",
        "stages 1, 2 depend",
    ] {
        assert!(found.contains(part), "{part}: {found}");
    }
}

#[test]
fn an_agent_owes_more_than_a_person() {
    let mut plan = parse(&CLEAN.replace("['true']", "[]"), "").unwrap();
    assert!(check(&mut plan, &requirements(1), Author::Person).is_empty());
    plan.decision_records
        .push(DecisionRecord { path: ".okstra/decisions/0001-a.md".into(), draft: "d".into() });
    let found = check(&mut plan, &requirements(2), Author::Agent).join("\n");
    for part in [
        "approach",
        "rollback",
        "exitContract",
        "EB-001 leads to no check",
        "covers EB-002",
        "no step lists",
    ] {
        assert!(found.contains(part), "{part}: {found}");
    }
}

#[test]
fn two_hundred_stages_pass_and_one_more_does_not() {
    let stages = |count| {
        (0..count)
            .map(|n| stage(&[&format!("src/m{n}/**"), &format!("tests/m{n}_*.rs")], &[]))
            .collect()
    };
    assert!(problems(stages(200)).is_empty());
    assert_eq!(problems(stages(201)), ["the plan has 201 stages, and the limit is 200"]);
}

#[test]
fn commands_that_rewrite_files_are_told_from_their_look_alikes() {
    for command in [
        "npx eslint --fix .",
        "cd web && npm install",
        "INSTA_UPDATE=always cargo test",
        "cargo +nightly update",
        "gofmt -l -w .",
        "npm test -- -u",
        "python -m pytest --snapshot-update",
        "sh -c 'prettier --write .'",
        "uv run ruff format",
        "./node_modules/.bin/jest -u",
        "cargo fmt",
        "npm -w web install",
        "go -C api mod tidy",
    ] {
        assert!(rewrites_files(command).is_some(), "{command}");
    }
    for command in [
        "python -u t.py",
        "INSTA_UPDATE=no cargo test",
        "grep -w -- --fix a",
        "npm ci",
        "cargo fmt -- --check",
        "cargo test update",
        "echo 'a; npm install'",
        "jest -w 2",
        "npm test -w web",
        "sort -u a | wc -w",
        "curl --write-out x",
        "eslint --fix-dry-run",
        "diff -u a b",
        "python -m black --check .",
        "gofmt -l .",
    ] {
        assert_eq!(rewrites_files(command), None, "{command}");
    }
}

#[test]
fn text_that_looks_like_a_slip_survives_an_edit() {
    for summary in ["“a", "“a”", "// a", "a\u{a0}b", "a #1", "a\n```\nb"] {
        let plan = Plan { summary: summary.into(), ..parse(CLEAN, "").unwrap() };
        assert_eq!(parse(&to_yaml(&plan), "p.yaml").unwrap(), plan);
    }
}
