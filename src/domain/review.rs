//! What verifiers say of a change, and which of it blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::citation::{Citation, supported};
use super::id::{Digest, ObjectId};

/// A verifier's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    /// `fail` needs a critical or major finding.
    pub verdict: Judgement,
    #[serde(default)]
    pub findings: Vec<Objection>,
    /// For each requirement that the change meets, the lines that show it.
    #[serde(default)]
    pub requirements: Vec<Proof>,
    /// What a person must confirm before release, because the repository cannot show it. Usually empty.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// What could still go wrong, though the change is right.
    #[serde(default)]
    pub risks: Vec<Risk>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Judgement {
    Pass,
    Fail,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Objection {
    #[serde(default)]
    #[schemars(skip)]
    pub id: String,
    /// What is wrong, and the input or situation that triggers it.
    pub claim: String,
    /// Without one, it is `major` under a `fail` and `minor` under a `pass`.
    #[serde(default)]
    pub severity: Option<Severity>,
    #[serde(default)]
    pub evidence: Vec<Citation>,
    /// True if no change within the plan could put it right.
    #[serde(default)]
    pub needs_new_plan: bool,
    /// A person overruled it.
    #[serde(default)]
    #[schemars(skip)]
    pub waived: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Critical,
    Major,
    Minor,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub requirement: String,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub condition: String,
    pub evidence_needed: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    pub risk: String,
    pub trigger: String,
}

/// All verifiers' opinions on the change from `base` to `head`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub base: ObjectId,
    pub head: ObjectId,
    /// Over what the change was judged against: requirements, stages and a person's answers.
    pub against: Digest,
    pub opinions: Vec<SeatOpinion>,
    /// The seats that gave no answer. Their silence is no approval.
    pub silent: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeatOpinion {
    pub seat: String,
    #[serde(flatten)]
    pub opinion: Opinion,
}

impl Opinion {
    /// Numbers the findings and settles their severity; returns what must be repaired.
    pub fn complete(&mut self, seat: &str) -> Vec<String> {
        let failed = self.verdict == Judgement::Fail;
        for (number, finding) in (1..).zip(&mut self.findings) {
            finding.id = format!("{seat}:F-{number:03}");
            finding.waived = false;
            finding.severity.get_or_insert(if failed { Severity::Major } else { Severity::Minor });
        }
        if failed && self.findings.is_empty() {
            return vec!["`verdict` is `fail`, and `findings` does not say why".to_owned()];
        }
        Vec::new()
    }
}

impl Objection {
    /// The evidence decides, whatever verdict its author gave.
    pub fn blocks(&self) -> bool {
        self.severity != Some(Severity::Minor) && supported(&self.evidence) && !self.waived
    }

    /// Whether it would block, if only its evidence held.
    pub fn lacks_evidence(&self) -> bool {
        self.severity != Some(Severity::Minor) && !supported(&self.evidence)
    }
}

impl Review {
    pub fn objections(&self) -> impl Iterator<Item = &Objection> {
        self.opinions.iter().flat_map(|seat| &seat.opinion.findings)
    }

    pub fn blockers(&self) -> impl Iterator<Item = &Objection> {
        self.objections().filter(|objection| objection.blocks())
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.opinions.iter().flat_map(|seat| &seat.opinion.conditions)
    }

    pub fn overrule(&mut self, is_waived: impl Fn(&Objection) -> bool) {
        for objection in self.opinions.iter_mut().flat_map(|seat| &mut seat.opinion.findings) {
            objection.waived = is_waived(objection);
        }
    }
}
