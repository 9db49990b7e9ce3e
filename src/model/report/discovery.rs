//! Requirements discovery: what kind of work this is, and what must be true at its end.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounting::{self, Account};
use crate::model::brief::{
    Brief, Category, OpenQuestion, OpenQuestionKind, Requirement, requirement_id,
};
use crate::model::finding::citation::is_span_of;
use crate::model::id::TaskName;
use crate::model::phase::Phase;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Discovery {
    pub category: Category,
    /// Those that you draft from the brief.
    #[schemars(extend("needs" = "mayDraft"))]
    #[serde(default)]
    pub requirements: Vec<Drafted>,
    /// Every requirement, given or drafted, exactly once.
    pub accounting: Vec<Account>,
    /// Words of the brief that could be read in more than one way.
    #[serde(default)]
    pub terms: Vec<Term>,
    /// Only if the request is too big for one pull request: the parts to do as tasks of their own.
    #[serde(default)]
    pub follow_ups: Vec<FollowUp>,
    pub next_phase: AfterDiscovery,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Drafted {
    /// EB-NNN (must become true), PB-NNN (must stay true) or EO-NNN (a result beyond the code's behaviour).
    #[serde(deserialize_with = "accounting::one_spelling")]
    pub id: String,
    /// One statement that can be checked.
    pub text: String,
    /// The words of the brief that it comes from, copied exactly.
    pub quote: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Term {
    pub term: String,
    pub definition: String,
    /// True if the project's glossary lacks it and would gain from it.
    #[serde(default)]
    pub propose_for_glossary: bool,
}

/// Work that `new --from-follow-up` turns into a task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FollowUp {
    /// A short name for the task, of letters, digits and hyphens, such as `rotate-keys`.
    pub id: String,
    pub title: String,
    /// A request that stands on its own.
    pub request: String,
}

/// `error-analysis` if something is broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AfterDiscovery {
    ErrorAnalysis,
    ImplementationOptionSelection,
}

impl AfterDiscovery {
    pub fn phase(self) -> Phase {
        match self {
            Self::ErrorAnalysis => Phase::ErrorAnalysis,
            Self::ImplementationOptionSelection => Phase::OptionSelection,
        }
    }
}

impl Drafted {
    pub fn requirement(&self) -> Requirement {
        Requirement { id: self.id.clone(), text: self.text.clone() }
    }

    /// What must be repaired in `drafts`, whose quotes are to be in `text`.
    pub fn problems(drafts: &[Self], text: &str) -> Vec<String> {
        let mut problems = Vec::new();
        for Drafted { id, quote, .. } in drafts {
            if requirement_id(id).is_none() {
                problems.push(format!("the id {id} is not of the form EB-001, PB-001 or EO-001"));
            }
            if !is_span_of(quote, text) {
                problems
                    .push(format!("the quote of {id} is not in the brief: copy its words exactly"));
            }
        }
        let twice = drafts.iter().map(|each| &each.id).duplicates();
        problems.extend(twice.map(|id| format!("{id} is drafted twice")));
        problems
    }
}

impl Discovery {
    pub fn drafted(&self) -> Vec<Requirement> {
        self.requirements.iter().map(Drafted::requirement).collect()
    }

    /// Drops drafts that the brief makes needless; returns what must be repaired.
    pub fn complete(&mut self, brief: &Brief, text: &str) -> Vec<String> {
        let mut problems = Vec::new();
        if !brief.requirements.is_empty() {
            self.requirements.clear();
        } else if self.requirements.is_empty() {
            problems.push(
                "the brief lists no requirements, so `requirements` must draft them".to_owned(),
            );
        }
        let drafted = self.drafted();
        problems.extend(Drafted::problems(&self.requirements, text));
        let all = [&brief.requirements[..], &drafted].concat();
        problems.extend(accounting::problems(&self.accounting, &all));
        for OpenQuestion { kind, text } in &brief.open_questions {
            let is_it = |it: &Term| is_span_of(&it.term.to_lowercase(), &text.to_lowercase());
            if *kind == OpenQuestionKind::Terminology && !self.terms.iter().any(is_it) {
                problems.push(format!(
                    "no entry of `terms` is the term that the brief asks about in: {text}"
                ));
            }
        }
        let misnamed = self.follow_ups.iter().filter_map(|it| it.id.parse::<TaskName>().err());
        problems.extend(misnamed.map(|error| format!("`followUps`: {error:#}")));
        problems
    }
}
