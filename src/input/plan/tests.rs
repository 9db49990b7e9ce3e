use std::path::PathBuf;

use super::{Background, read};
use crate::error::{Explain, Result};
use crate::model::brief::Requirement;
use crate::model::plan::Plan;
use crate::model::plan::rules::{Author, check};

const PHASES: &str = "# Tasks: Seed swap

## Phase 1: Setup

- [x] T001 Add the table in db/seeds.sql

## Phase 2: Tests First (TDD)

- [ ] T002 [P] Test offers in `tests/offers.py::test_new` (FR-001)

## Phase 3: Offers (Priority: P1) MVP

### Implementation

- [ ] **T003**: Store offers in src/offers.py, and add them to Makefile
  - See https://example.com/a.html and/or the docs

**Checkpoint**: Offers work.

## Phase 4: Polish

- [ ] T004 Tidy up

## Validation Checklist

- [ ] Each task names a file

```bash
run T002
```

```bash
run T003
```
";

const NUMBERED: &str = "# Implementation Plan

- [ ] 1. Store offers
  - Write src/offers.py
  - _Requirements: 1.1_

- [-] 2. Match offers

  - [x] 2.1 Index them
  - [ ]* 2.2 Test the match in tests/match.py
    - _Requirements: 2_

- [ ] 3. Checkpoint - Ensure all tests pass
";

/// A plan that keeps the rules.
fn plan(text: &str, ids: &[&str]) -> Result<Plan> {
    let requirement = |id: &&str| Requirement { id: (*id).to_owned(), text: "It works".into() };
    let requirements: &Vec<_> = &ids.iter().map(requirement).collect();
    let files = &["Makefile", "docs/a.md"].map(PathBuf::from);
    let (mut plan, _) = read(text, "tasks.md", &Background { title: "Swap", requirements, files })?;
    assert_eq!(check(&mut plan, requirements, Author::Person), [""; 0]);
    Ok(plan)
}

fn stages(plan: &Plan) -> Vec<String> {
    let line = |it: &crate::model::plan::Stage| {
        format!("{} {:?} {} <{}>", it.title, it.depends_on, it.files.join(" "), it.covers.join(" "))
    };
    plan.stages.iter().map(line).collect()
}

#[test]
fn each_phase_with_open_tasks_is_a_stage_and_failing_tests_join_their_code() {
    let plan = plan(PHASES, &["FR-001", "FR-002"]).unwrap();
    assert_eq!(plan.summary, "Seed swap");
    assert_eq!(
        stages(&plan),
        [
            "Offers [] tests/offers.py src/offers.py Makefile <FR-001>",
            "Polish [1] ** <FR-001 FR-002>"
        ]
    );
    assert_eq!(
        plan.stages[0].steps[1].action,
        "T003 Store offers in src/offers.py, and add them to Makefile; \
         See https://example.com/a.html and/or the docs"
    );
}

#[test]
fn each_numbered_task_is_a_stage_that_covers_what_it_names() {
    let plan = plan(NUMBERED, &["1.1", "1.10", "2.1", "2.2"]).unwrap();
    assert_eq!(plan.summary, "Swap");
    assert_eq!(
        stages(&plan),
        ["Store offers [] src/offers.py <1.1>", "Match offers [1] tests/match.py <2.1 2.2 1.10>"]
    );
    assert_eq!(plan.stages[1].steps.len(), 1);
    assert_eq!(super::parse(&super::to_yaml(&plan), "").unwrap(), plan);
}

#[test]
fn a_list_as_people_save_it_reads_like_the_clean_one() {
    for text in [
        format!("\u{feff}---\ndescription: Tasks\n---\n{PHASES}").replace('\n', "\r\n"),
        format!("````markdown\n{PHASES}````\n"),
        PHASES.replace("- [", "* [").replace(' ', "\u{a0}"),
    ] {
        assert_eq!(plan(&text, &["EB-001"]).unwrap(), plan(PHASES, &["EB-001"]).unwrap(), "{text}");
    }
}

#[test]
fn no_task_is_lost_from_a_long_phase_or_for_lack_of_a_box() {
    for start in ["- [ ] ", "", "### "] {
        let task = |number| format!("{start}T{number:03} Write src/{number}.py\n\n");
        let text = "## Build\n".to_owned() + &(1..=20).map(task).collect::<String>();
        let plan = plan(&text, &["EB-001"]).unwrap();
        let actions = plan.stages[0].steps.iter().map(|step| step.action.matches("Write").count());
        assert_eq!((plan.stages.len(), actions.sum(), plan.stages[0].files.len()), (1, 20, 20));
    }
}

#[test]
fn a_list_with_no_phases_is_one_stage_named_after_the_whole() {
    let plan = plan("- [ ] Write src/a.py\n- [ ] Write src/b.py", &["EB-001"]).unwrap();
    assert_eq!(stages(&plan), ["Swap [] src/a.py src/b.py <EB-001>"]);
}

#[test]
fn a_text_that_gives_no_plan_says_why() {
    let error = |text: &str| plan(text, &["EB-001"]).unwrap_err();
    assert_eq!(error("- [x] T001 Done").message(), "every task in tasks.md is ticked as done");
    assert!(
        format!("{:?}", error("# Notes\n\nSome prose.").hints()).contains("summary and stages")
    );
    let broken = "summary: a\nstages:\n  - title: b\n    steps:\n      - [ ] c\n";
    assert!(error(broken).message().starts_with("tasks.md, line "));
}
