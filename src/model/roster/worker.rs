//! Workers: who is called, in which role, and what a call used.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::error::{Error, Explain, Result, bad_input};

/// A provider, and perhaps a model: `claude` or `claude:sonnet`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worker {
    pub provider: String,
    pub model: Option<String>,
}

impl FromStr for Worker {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (provider, model) = text.split_once(':').unwrap_or((text, ""));
        let (provider, model) = (provider.trim(), model.trim());
        if provider.is_empty() {
            return Err(bad_input!("{text:?} names no provider")
                .hint("write a worker as PROVIDER or PROVIDER:MODEL, such as claude:sonnet"));
        }
        let model = (!model.is_empty()).then(|| model.to_owned());
        Ok(Self { provider: provider.to_owned(), model })
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.provider)?;
        self.model.iter().try_for_each(|model| write!(formatter, ":{model}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    Analyser,
    Examiner,
    Critic,
    Writer,
    PlanReviewer,
    /// The only role that may write.
    Executor,
    Verifier,
}

/// Token counts that never overlap, even if the CLI reports overlapping ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// Input that was neither read from a cache nor written to one.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cache_read, self.cache_write, self.output]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

impl Role {
    /// Whether its worker gets a throw-away copy of the commit, in which it may build and test.
    pub fn has_a_copy(self) -> bool {
        matches!(self, Self::Analyser | Self::Critic | Self::PlanReviewer | Self::Verifier)
    }
}
