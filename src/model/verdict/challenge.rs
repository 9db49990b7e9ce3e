//! The votes on a verifier's finding that no test proves, and what follows from them.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::finding::Stance;
use crate::model::finding::citation::{Citation, places, supported};
use crate::model::text::one_line;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    pub votes: Vec<Testimony>,
    /// The finder's answer, if most examiners were against the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Testimony>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Testimony {
    pub seat: String,
    pub stance: Stance,
    pub reason: String,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Standing {
    Upheld,
    /// Most examiners refute it, and its finder has not given it up. A person decides.
    Disputed,
    /// Its finder, too, has quoted the code against it.
    Withdrawn,
}

impl Challenge {
    pub fn is_unheard(&self) -> bool {
        self.votes.is_empty()
    }

    /// The finder breaks a tie, so silence upholds a finding.
    pub fn standing(&self) -> Standing {
        let supports =
            |vote: &&Testimony| matches!(vote.stance, Stance::Agree | Stance::Supplement);
        if self.against().count() <= self.votes.iter().filter(supports).count() {
            Standing::Upheld
        } else if self.reply.as_ref().is_some_and(Testimony::refutes) {
            Standing::Withdrawn
        } else {
            Standing::Disputed
        }
    }

    pub fn against(&self) -> impl Iterator<Item = &Testimony> {
        self.votes.iter().filter(|vote| vote.refutes())
    }

    /// A line for each examiner that refutes the finding.
    pub fn rebuttals(&self) -> Vec<String> {
        let told = |Testimony { seat, reason, evidence, .. }: &Testimony| {
            one_line(&format!("{seat} disagrees ({}): {reason}", places(evidence).join(", ")))
        };
        self.against().map(told).collect()
    }
}

impl Testimony {
    fn refutes(&self) -> bool {
        self.stance == Stance::Disagree && supported(&self.evidence)
    }
}
