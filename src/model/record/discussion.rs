//! The records of a discussion, and of the tasks that follow from one. Part of the stored format.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Channel, Event};
use crate::model::finding::citation::places;
use crate::model::finding::{Class, Finding, Stance, Vote};
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::question::Question;
use crate::model::report::research::{Alternative, ParticipantReply};
use crate::model::roster::worker::Worker;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub step: Step,
    /// Set for what a person decided.
    pub channel: Option<Channel>,
}

/// Items and questions are named by their keys. The ids that a person sees follow from the order
/// of the records, so two clones that add items apart never give one id two meanings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Step {
    Seated {
        participants: Vec<Worker>,
    },
    SubjectConfirmed {
        text: String,
    },
    Added(Content),
    Withdrawn {
        key: Digest,
    },
    Answered {
        key: Digest,
        text: String,
    },
    Researched(Cycle),
    Replied {
        key: Digest,
        reply: ParticipantReply,
    },
    Published(Edition),
    Reopened {
        reason: String,
    },
    Remembered {
        revision: Digest,
        registration: Registration,
    },
    FollowedUp(Place),
    /// In a follow-up task: it builds on this revision from here on.
    Pinned(Pin),
    /// In a follow-up task: it builds on this revision once an amended plan is approved.
    Amending(Pin),
    /// In a follow-up task: the person saw this revision, and stays with the pinned one.
    Kept {
        revision: Digest,
    },
}

/// What a person puts into a discussion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    #[serde(flatten)]
    pub kind: Kind,
    /// Verbatim.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Kind {
    Requirement {
        follow_up: Option<TaskName>,
    },
    Scope {
        side: Side,
    },
    Decision {
        reason: Option<String>,
    },
    Material {
        title: String,
    },
    /// A question of the person's, for one participant or for all.
    Inquiry {
        to: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Side {
    In,
    Out,
}

/// A closed research cycle. Its run's report has the votes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cycle {
    /// Over all that it was given.
    pub input: Digest,
    /// The code that it studied.
    pub commit: ObjectId,
    pub summary: String,
    pub claims: Vec<Claim>,
    pub alternatives: Vec<Alternative>,
    pub questions: Vec<Question>,
    pub caveats: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// Its finding's id, which names the finder.
    pub id: String,
    pub text: String,
    pub class: Class,
    /// As `path:line`.
    pub evidence: Vec<String>,
    /// Each as `participant: reason (path:line)`.
    pub objections: Vec<String>,
}

/// A published revision.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edition {
    pub number: usize,
    /// The stored file that holds it.
    pub digest: Digest,
}

/// How far a revision's summary has come on its way into the memory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Registration {
    #[strum(to_string = "registered as {entry}")]
    Registered { entry: String },
    #[strum(to_string = "pending ({reason})")]
    Pending { reason: String },
    #[strum(to_string = "refused ({reason})")]
    Refused { reason: String },
}

/// A task, here or elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub task: TaskName,
    /// The folder of another repository.
    pub root: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub discussion: Place,
    pub revision: Edition,
}

impl Step {
    pub fn event(self, channel: Option<Channel>) -> Event {
        Event::Discussion(Box::new(Turn { step: self, channel }))
    }
}

impl Content {
    pub fn key(&self) -> Digest {
        Digest::of_value(self)
    }
}

impl Kind {
    /// The start of its items' ids.
    pub fn letter(&self) -> char {
        match self {
            Self::Requirement { .. } => 'N',
            Self::Scope { .. } => 'B',
            Self::Decision { .. } => 'D',
            Self::Material { .. } => 'M',
            Self::Inquiry { .. } => 'A',
        }
    }
}

impl Claim {
    pub fn of(finding: &Finding) -> Self {
        let mut against = finding.standing_votes();
        against.retain(|vote| vote.counts_as() == Stance::Disagree);
        let objection = |Vote { seat, reason, evidence, .. }: &Vote| {
            format!("{seat}: {reason} ({})", places(evidence).join(", "))
        };
        Self {
            id: finding.id.clone(),
            text: finding.claim.clone(),
            class: finding.class,
            evidence: places(&finding.evidence),
            objections: against.into_iter().map(objection).collect(),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.task)?;
        self.root.iter().try_for_each(|root| write!(formatter, " in {root}"))
    }
}
