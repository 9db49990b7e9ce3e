//! The three analyses: how a repository is built, how a feature works, what a change would touch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::finding::citation::{Citation, supported};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectAnalysis {
    /// The main parts, each with its job and what it depends on. Those to read first come first.
    pub components: Vec<Point>,
    /// Where execution starts: programs, routes, jobs, public interfaces.
    #[serde(default)]
    pub entry_points: Vec<Point>,
    /// How it is built, tested and released, with the exact commands.
    #[serde(default)]
    pub workflows: Vec<Point>,
    /// Rules that the code keeps to, and that a change should keep to.
    #[serde(default)]
    pub conventions: Vec<Point>,
    /// What would surprise someone who changes it.
    #[serde(default)]
    pub risks: Vec<Point>,
    /// What the code could not show.
    #[serde(default)]
    pub unknowns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeatureAnalysis {
    /// The steps from trigger to result, in the order in which they happen.
    pub flow: Vec<Point>,
    /// The conditions, limits and settings that decide what it does.
    #[serde(default)]
    pub rules: Vec<Point>,
    /// What it reads and writes, and the other systems that it calls.
    #[serde(default)]
    pub data: Vec<Point>,
    /// What happens on bad input, or when a step fails.
    #[serde(default)]
    pub failures: Vec<Point>,
    /// What the tests cover, and what they leave out.
    #[serde(default)]
    pub tests: Vec<Point>,
    /// What the code could not show.
    #[serde(default)]
    pub unknowns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImpactAnalysis {
    /// Each place that the change reaches.
    pub impacts: Vec<Impact>,
    /// Public interfaces, stored data and settings that would stop working as they do.
    #[serde(default)]
    pub compatibility: Vec<Point>,
    /// Tests that would have to change, and affected behaviour that has none.
    #[serde(default)]
    pub tests: Vec<Point>,
    /// Places that look affected and are not, with the reason.
    #[serde(default)]
    pub unaffected: Vec<Point>,
    /// What the code could not show.
    #[serde(default)]
    pub unknowns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// A few words.
    pub title: String,
    /// One to three sentences.
    pub detail: String,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    pub place: Point,
    pub reach: Reach,
    /// How much harm it does if this place is overlooked.
    pub risk: Level,
}

/// `direct`: it must be edited. `indirect`: it behaves differently without being edited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reach {
    Direct,
    Indirect,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[derive(Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    High,
    Medium,
    Low,
}

/// A report that is made of points.
pub trait Survey {
    fn points_and_unknowns(&self) -> (Vec<&Point>, &[String]);

    /// What must be repaired.
    fn problems(&self) -> Vec<String> {
        let (points, unknowns) = self.points_and_unknowns();
        if points.is_empty() && unknowns.is_empty() {
            return vec![
                "the report is empty: say in `unknowns` what you could not find".to_owned(),
            ];
        }
        let bare = points.into_iter().filter(|point| !supported(&point.evidence));
        bare.map(|Point { title, .. }| {
            format!("no citation of {title:?} holds: quote the file, or move it to `unknowns`")
        })
        .collect()
    }
}

impl Survey for ProjectAnalysis {
    fn points_and_unknowns(&self) -> (Vec<&Point>, &[String]) {
        let Self { components, entry_points, workflows, conventions, risks, .. } = self;
        let lists = [components, entry_points, workflows, conventions, risks];
        (lists.into_iter().flatten().collect(), &self.unknowns)
    }
}

impl Survey for FeatureAnalysis {
    fn points_and_unknowns(&self) -> (Vec<&Point>, &[String]) {
        let Self { flow, rules, data, failures, tests, .. } = self;
        ([flow, rules, data, failures, tests].into_iter().flatten().collect(), &self.unknowns)
    }
}

impl Survey for ImpactAnalysis {
    fn points_and_unknowns(&self) -> (Vec<&Point>, &[String]) {
        let others = [&self.compatibility, &self.tests, &self.unaffected].into_iter().flatten();
        (self.impacts.iter().map(|impact| &impact.place).chain(others).collect(), &self.unknowns)
    }
}
