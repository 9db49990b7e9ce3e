//! A specification and its list of tasks are a brief and a plan as they are.

use serde_json::json;

use crate::support::sandbox::Sandbox;

const REQUIREMENTS: &str = "# Greeting

### Requirement 1

#### Acceptance Criteria

1. WHEN the name is empty THEN the greeter SHALL refuse it
";
const TASKS: &str = "# Implementation Plan

- [ ] 1. Refuse an empty name
  - Check it in greet.sh and test.sh
  - _Requirements: 1.1_
";

#[test]
fn a_requirements_file_and_its_tasks_give_a_plan_that_can_be_approved() {
    let sandbox = Sandbox::project();
    sandbox.given(&["new", "greet", "--task-brief"], REQUIREMENTS).ok();
    sandbox.given(&["plan", "greet", "--from"], TASKS).ok().says("has 1 stage");
    let plan = sandbox.okstra(&["plan", "greet", "--json"]).json();
    assert_eq!(plan["requirements"][0]["id"], "1.1");
    assert_eq!(plan["stages"][0]["covers"], json!(["1.1"]));
    assert_eq!(plan["stages"][0]["files"], json!(["greet.sh", "test.sh"]));
    sandbox.okstra(&["approve", "greet", "--digest", plan["digest"].as_str().unwrap()]).ok();

    let unfinished = format!("{TASKS}\n- [ ] 2. TBD\n");
    let refusal = sandbox.given(&["plan", "greet", "--from"], unfinished);
    refusal.exits(2).says("line 7: stage 2: the title is placeholder text");
}
