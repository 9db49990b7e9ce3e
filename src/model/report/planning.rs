//! Planning: a plan, or the reason why the selected direction cannot have one.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounting::{Account, AccountStatus};
use crate::model::brief::Requirement;
use crate::model::finding::citation::Citation;
use crate::model::plan::Plan;
use crate::model::plan::review::PlanReview;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Planning {
    /// Null only if the direction is invalidated, or no plan can be made before a question is answered.
    pub plan: Option<Plan>,
    /// Only if the code shows that the selected direction cannot meet the requirements.
    pub direction_invalidated: Option<Invalidation>,
    /// For each `adr-candidate` of the brief, in order: why it does or does not get a decision record.
    #[serde(default)]
    pub adr_candidates: Vec<String>,
    #[serde(default)]
    #[schemars(skip)]
    pub accounting: Vec<Account>,
    #[schemars(skip)]
    pub review: Option<PlanReview>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Invalidation {
    pub reason: String,
    pub evidence: Vec<Citation>,
}

/// A plan's accounting follows from what its stages cover.
pub fn accounting(plan: &Plan, requirements: &[Requirement]) -> Vec<Account> {
    let account = |requirement: &Requirement| Account {
        requirement: requirement.id.clone(),
        status: AccountStatus::Addressed,
        detail: format!("stage {}", plan.stages_covering(&requirement.id).join(", ")),
    };
    requirements.iter().map(account).collect()
}
