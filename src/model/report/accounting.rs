//! Requirement accounting: every requirement is named exactly once, with what became of it.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use strum::Display;

use crate::model::brief::{Requirement, requirement_id};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    /// The requirement's id, such as EB-001.
    #[serde(deserialize_with = "one_spelling")]
    pub requirement: String,
    pub status: AccountStatus,
    /// If addressed, by what; otherwise, why not.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum AccountStatus {
    Addressed,
    Deferred,
    NotApplicable,
    Blocked,
}

/// Reads `eb-1` as `EB-001`, which is how plans name it.
pub(super) fn one_spelling<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    String::deserialize(from).map(|id| requirement_id(&id).unwrap_or(id))
}

pub fn problems(accounts: &[Account], requirements: &[Requirement]) -> Vec<String> {
    let named = accounts.iter().map(|account| account.requirement.as_str());
    let mut problems =
        exactly_once("accounting", named, requirements.iter().map(|each| each.id.as_str()));
    for account in accounts.iter().filter(|account| account.detail.trim().is_empty()) {
        problems.push(format!("`accounting` gives no detail for {}", account.requirement));
    }
    problems
}

/// What is wrong with a list that must name each of `expected` once, and nothing else.
pub fn exactly_once<'a>(
    field: &str,
    named: impl IntoIterator<Item = &'a str>,
    expected: impl IntoIterator<Item = &'a str>,
) -> Vec<String> {
    let mut counts = std::collections::BTreeMap::<String, (&str, usize)>::new();
    for id in named {
        counts.entry(id.to_uppercase()).or_insert((id, 0)).1 += 1;
    }
    let mut problems = Vec::new();
    for id in expected {
        match counts.remove(&id.to_uppercase()) {
            None => problems.push(format!("`{field}` leaves out {id}")),
            Some((_, 1)) => {}
            Some(_) => problems.push(format!("`{field}` names {id} more than once")),
        }
    }
    problems.extend(
        counts.values().map(|(id, _)| format!("`{field}` names {id}, which is not in the data")),
    );
    problems
}
