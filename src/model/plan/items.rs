//! A plan cut into the items that reviewers judge one by one.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Plan, Stage};
use crate::model::brief::Requirement;
use crate::model::id::StageNumber;

#[derive(Debug, Clone, PartialEq)]
pub struct PlanItem {
    pub id: String,
    /// What the item is, in a few words.
    pub subject: String,
    /// All that a judgement of it rests on. While this stays the same, the judgement stands.
    pub content: Value,
}

impl Plan {
    pub fn items(&self, requirements: &[Requirement]) -> Vec<PlanItem> {
        let mut items = Vec::new();
        let mut add =
            |id: String, subject: String, content| items.push(PlanItem { id, subject, content });
        add("P-Dir-1".into(), "the approach".into(), json!([self.approach, self.decision_records]));
        for (number, stage) in self.numbered() {
            for (index, step) in (1..).zip(&stage.steps) {
                let subject = format!("stage {number}, step {index}");
                add(format!("P-Step-{number}.{index}"), subject, json!([step, stage.files]));
            }
            let Stage { files, depends_on, carries_in, exit_contract, .. } = stage;
            let subject = format!("the files, dependencies and exit contract of stage {number}");
            let content = json!([files, depends_on, carries_in, exit_contract, self.risks]);
            add(format!("P-Dep-{number}"), subject, content);
            let content = json!([stage.checks, stage.regression, stage.covers, self.test_seams]);
            add(format!("P-Val-{number}"), format!("the checks of stage {number}"), content);
        }
        let tests = [&self.tests, &self.changing_tests, &self.untested];
        if !self.conformance.is_empty() || tests.iter().any(|paths| !paths.is_empty()) {
            let subject = "the conformance scripts, and what the plan says of tests".into();
            add("P-Test-1".into(), subject, json!([self.conformance, tests]));
        }
        add("P-Rb-1".into(), "the rollback".into(), json!(self.rollback));
        for Requirement { id, text } in requirements {
            let stages: Vec<_> =
                self.stages_covering(id).filter_map(|number| self.stage(number)).collect();
            let subject = format!("that {id} is met and checked");
            add(format!("P-Req-{id}"), subject, json!([text, stages]));
        }
        for (index, preparation) in (1..).zip(&self.preparations) {
            add(format!("P-Prep-{index}"), format!("preparation {index}"), json!(preparation));
        }
        for (index, point) in (1..).zip(&self.variation_points) {
            add(format!("P-Var-{index}"), format!("variation point {index}"), json!(point));
        }
        items
    }

    pub fn stages_covering(&self, requirement: &str) -> impl Iterator<Item = StageNumber> {
        let covers = move |stage: &Stage| stage.covers.iter().any(|id| id == requirement);
        self.stages.iter().positions(covers).map(|index| index + 1)
    }
}
