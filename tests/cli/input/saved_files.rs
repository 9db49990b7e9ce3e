//! A file as people save or type it gives the clean file's result, or its name, a line and a cause.

use serde_json::{Value, json};

use crate::support::project::REQUEST;
use crate::support::sandbox::{Ran, Sandbox, read, write};

const BRIEF: &str = "# 세션 timeout

## Expected Behavior
- EB-001: Sessions last 30 minutes
- Idle ones end

## Preserved Behavior
- Logout works

## Open Questions
- intent-check: How long?
";
const PLAN: &str = "summary: 빈 이름을 거부
stages:
  - title: Validate the name
    files: [greet.sh]
    steps:
      - Refuse it
    checks: [sh test.sh]
";
const PROJECT: &str = r#"{
  "qaCommands": {"test": "sh test.sh"},
  "setup": ["curl https://a/*b*/"],
  "share": false
}
"#;
const RESPONSE: &str = "## C-001\n- Value:\n  > 30분\n  > at most\n- Rationale: As before.\n";

/// The clean text, and what an editor on Windows makes of it. `src/input/tests.rs` has many more.
fn forms(clean: &str) -> [Vec<u8>; 2] {
    let marked = format!("\u{feff}{clean}").replace('\n', "\r\n");
    [clean.into(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()]
}

impl Sandbox {
    /// Runs the command with a file named `given` as its last argument.
    pub fn given(&self, arguments: &[&str], content: impl AsRef<[u8]>) -> Ran {
        write(self.repo.join("given"), content);
        self.okstra(&[arguments, &["given"]].concat())
    }
}

fn with_task() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox
}

#[test]
fn a_brief_keeps_its_title_requirements_and_questions() {
    let sandbox = with_task();
    for form in forms(BRIEF) {
        sandbox.given(&["brief", "greet", "--from"], &form).ok();
        let brief = sandbox.okstra(&["brief", "greet", "--json"]).json();
        let texts = |key: &str| -> Value {
            brief[key].as_array().unwrap().iter().map(|item| item["text"].clone()).collect()
        };
        assert_eq!(
            json!([brief["title"], texts("requirements"), texts("openQuestions")]),
            json!([
                "세션 timeout",
                ["Sessions last 30 minutes", "Idle ones end", "Logout works"],
                ["How long?"]
            ]),
            "{}",
            brief["text"]
        );
    }
    let sample = format!("The page shows this wrongly:\n```text\n{BRIEF}```\n");
    for (text, requirements) in [(sample, 1), (format!("{BRIEF}## Unexpected Behavior\n- No"), 3)] {
        sandbox.given(&["brief", "greet", "--from"], text).ok();
        let brief = sandbox.okstra(&["brief", "greet", "--json"]).json();
        assert_eq!(brief["requirements"].as_array().unwrap().len(), requirements);
    }
}

#[test]
fn a_plan_keeps_its_digest() {
    let sandbox = with_task();
    let mut clean = None;
    for form in forms(PLAN) {
        sandbox.given(&["plan", "greet", "--from"], form).ok();
        let plan = sandbox.okstra(&["plan", "greet", "--json"]).json();
        assert_eq!(plan["stages"][0]["checks"], json!(["sh test.sh"]));
        assert_eq!(&plan, clean.get_or_insert(plan.clone()));
    }
}

#[test]
fn a_faulty_plan_is_refused_with_the_line_and_the_cause() {
    let sandbox = with_task();
    for (clean, typed, line, cause) in [
        ("[greet.sh]", "[“greet.sh”]", 4, "curly quotes"),
        ("    files", "    covers: EB-9\n    files", 4, "it covers EB-009"),
    ] {
        let refusal = sandbox.given(&["plan", "greet", "--from"], PLAN.replace(clean, typed));
        refusal.exits(2).says("given").says(&format!("line {line}: ")).says(cause);
    }
}

#[test]
fn the_project_file_keeps_its_commands() {
    let sandbox = with_task();
    sandbox.given(&["plan", "greet", "--from"], PLAN).ok();
    let path = sandbox.repo.join(".okstra/project.json");
    let commented = format!("// Ours\n{}", PROJECT.replace("\"],", "\", // first\n], /* off */"));
    for form in forms(PROJECT) {
        write(&path, form);
        let commands = &sandbox.okstra(&["plan", "greet", "--json"]).json()["commands"];
        assert_eq!(commands["setup"], json!(["curl https://a/*b*/"]));
        assert_eq!(commands["checks"][0]["command"], "sh test.sh");
    }
    write(&path, &commented);
    sandbox.okstra(&["init", "--project-id", "shop"]).fails().says("has comments");
    assert_eq!(read(&path), commented);
    for (typed, cause) in [
        ("“sh test.sh”", "curly quotes"),
        (r#""sh “test.sh”""#, "curly quotes"),
        (r#""sh test.sh" "b": "c""#, "missing comma"),
    ] {
        write(&path, PROJECT.replace(r#""sh test.sh""#, typed));
        let refusal = sandbox.okstra(&["new", "other", REQUEST]);
        refusal.exits(2).says("project.json, line 2: ").says(cause);
    }
}

#[test]
fn a_response_keeps_its_words() {
    let sandbox = Sandbox::new();
    sandbox.given(&["new", "greet", "--task-brief"], BRIEF).ok();
    let mut clean = None;
    for form in forms(RESPONSE) {
        sandbox.given(&["answer", "greet", "--from"], &form).ok();
        // The same words again add no record.
        let tip = sandbox.git(&["rev-parse", "refs/okstra/tasks/general/greet"]).text();
        assert_eq!(&tip, clean.get_or_insert(tip.clone()), "{}", String::from_utf8_lossy(&form));
    }
    sandbox.git(&["grep", "-F", r#""30분\nat most""#, &clean.unwrap()]).ok();
    let slip = RESPONSE.replace("- Rationale", "Rationle");
    sandbox.given(&["answer", "greet", "--from"], slip).exits(2).says("given, line 5: unknown");
}

#[test]
fn an_agents_loose_answer_costs_no_further_call() {
    let sandbox = Sandbox::with_task();
    sandbox.script(
        "all.writer",
        r#"printf 'Here is my {plan}:\r\n```json\r\n%s\r\n```\r\nDone.' "$(written)""#,
    );
    sandbox.script("all.plan-reviewer", r#"printf '\357\273\277I looked. %s' "$(answer)""#);
    sandbox.script("all.verifier", r#"printf '{"Verdict": "PASS", // all fine\n}'"#);
    sandbox.okstra(&["run", "--quick"]).exits(3);
    sandbox.okstra(&["run", "--approve"]).ok().says("verified");
    assert_eq!(sandbox.calls().len(), 4);
}
