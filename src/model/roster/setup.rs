//! What a person chose for a task: its route, its roster and how far its runs go.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::worker::Worker;
use crate::error::{Error, Result};
use crate::model::phase::{Phase, Route};

const DEFAULT_FIX_CYCLES: usize = 2;

/// The votes, and one hearing of each split.
const DEFAULT_ROUNDS: usize = 2;

/// What is left unset follows the settings of whoever runs the task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunChoices {
    pub route: Option<Route>,
    pub workers: Option<Vec<Worker>>,
    pub executor: Option<Executor>,
    pub writer: Option<Worker>,
    pub writer_model: Option<String>,
    /// By provider.
    pub models: BTreeMap<String, String>,
    pub critic: bool,
    /// The one direction to validate, in place of a search for options.
    pub direction: Option<String>,
    pub weights: BTreeMap<Criterion, u32>,
    pub max_rounds: Option<usize>,
    pub fix_cycles: Option<usize>,
    pub skip_plan_verification: bool,
    /// The task is to make the project's checks pass, so they may fail at its base.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mends_checks: bool,
    /// Raised by `--fresh`. Nothing that was answered in an earlier generation is reused.
    pub generation: u32,
}

impl RunChoices {
    /// Replaces any model that was chosen for `provider` before, as in `claude:sonnet`.
    pub fn choose_model(&mut self, provider: &str, model: &str) {
        let executor = match &mut self.executor {
            Some(Executor::Agent(worker)) => Some(worker),
            _ => None,
        };
        let named = self.workers.iter_mut().flatten().chain(&mut self.writer).chain(executor);
        named.filter(|worker| worker.provider == provider).for_each(|worker| worker.model = None);
        self.models.insert(provider.to_owned(), model.to_owned());
    }

    pub fn max_rounds(&self) -> usize {
        self.max_rounds.unwrap_or(DEFAULT_ROUNDS)
    }

    /// Nobody looks for other directions once the person has named one.
    pub fn has_critic_in(&self, phase: Phase) -> bool {
        self.critic && (phase != Phase::OptionSelection || self.direction.is_none())
    }

    pub fn fix_cycles(&self) -> usize {
        self.fix_cycles.unwrap_or(DEFAULT_FIX_CYCLES)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Executor {
    Manual,
    Agent(Worker),
}

impl FromStr for Executor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("manual") {
            Ok(Self::Manual)
        } else {
            text.parse().map(Self::Agent)
        }
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[derive(Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Criterion {
    RequirementFit,
    ArchitectureFit,
    ChangeLocality,
    ImplementationComplexity,
    CorrectnessRisk,
    Reversibility,
    VerificationCost,
    RolloutCost,
}

impl Criterion {
    pub fn default_weight(self) -> u32 {
        match self {
            Self::RequirementFit | Self::CorrectnessRisk => 3,
            Self::ArchitectureFit | Self::ChangeLocality | Self::ImplementationComplexity => 2,
            Self::Reversibility | Self::VerificationCost | Self::RolloutCost => 1,
        }
    }
}
