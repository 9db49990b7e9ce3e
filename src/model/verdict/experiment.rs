//! What the experiments showed: the checks, run on other trees than the commit's own.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::brief::is_preserved;
use crate::model::finding::citation::Citation;
use crate::model::id::Digest;
use crate::model::plan::Conformance;
use crate::model::text::{count, listing, one_line};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experiments {
    /// A digest of both trees, the checks and the plan's word. With the same, they would come out
    /// the same.
    pub inputs: Digest,
    pub results: Vec<Experiment>,
    /// Hunks of code that can be undone with no check failing.
    pub untested: Vec<Hunk>,
    pub tested: usize,
    /// Hunks for which the time ran out.
    pub untried: usize,
    /// Which those are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untried_hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experiment {
    pub claim: Hypothesis,
    /// Whether the change may not be accepted as it is, if the claim is refuted.
    pub required: bool,
    /// The files that were undone or wrecked.
    pub paths: Vec<String>,
    /// The first check that did not pass on that tree.
    pub failure: Option<CheckFailure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Hypothesis {
    /// New tests on the old code must fail.
    #[strum(serialize = "the change is needed")]
    ChangeIsNeeded,
    /// With a fault planted in the new code, a check must fail.
    #[strum(serialize = "a fault is noticed")]
    FaultIsNoticed,
    /// A new test must fail on some fault in the code, or in its own values.
    #[strum(serialize = "the new tests assert something")]
    TestsAssert,
    /// Edited tests must notice the faults that they noticed before.
    #[strum(serialize = "no test was weakened")]
    NothingWeakened,
    /// Old tests on the new code must pass.
    #[strum(serialize = "nothing was switched off")]
    NothingSwitchedOff,
    /// With the changed code wrecked, a check must fail.
    #[strum(serialize = "the checks see the change")]
    ChecksSeeChange,
    /// An analyser's command, which failed at the base, must pass.
    #[strum(serialize = "the symptom is gone")]
    SymptomIsGone,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckFailure {
    pub label: String,
    pub command: String,
    pub how: FailureKind,
    /// The name of its output among the clone's local files.
    pub output: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    #[strum(serialize = "fails")]
    Fails,
    #[strum(serialize = "does not build")]
    DoesNotBuild,
    #[strum(serialize = "times out")]
    TimesOut,
    #[strum(serialize = "lacks its script")]
    LacksScript,
    #[strum(serialize = "cannot be set up")]
    SetupFails,
}

/// What came of a script that no person has approved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tried {
    Passed,
    Failed(CheckFailure),
    /// The sandbox is off, or `setup` fails or is not agreed to.
    NotRun,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    pub path: String,
    /// The first and last changed line. Unset for a whole file.
    pub lines: Option<(usize, usize)>,
}

/// How a verdict knows that a requirement is met, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    #[strum(serialize = "reviewed only")]
    Reviewed,
    #[strum(serialize = "checked by tests that passed before")]
    Checked,
    #[strum(serialize = "shown by a test that fails without the change")]
    Shown,
}

impl Experiments {
    pub fn refuted(&self) -> impl Iterator<Item = &Experiment> {
        self.results.iter().filter(|it| it.required && it.holds() == Some(false))
    }

    /// A sentence for each experiment.
    pub fn told(&self) -> Vec<String> {
        let all = self.tested + self.untested.len() + self.untried;
        let mut hunks = format!(
            "undone one at a time, {} of {} made a check fail",
            self.tested,
            count(all, "hunk")
        );
        if self.untried > 0 {
            hunks += &format!("; there was no time to try {}", self.untried);
        }
        let sentences =
            self.results.iter().map(ToString::to_string).chain((all > 0).then_some(hunks));
        sentences.map(|text| format!("{}{}.", text[..1].to_uppercase(), &text[1..])).collect()
    }

    pub fn holds(&self, claim: Hypothesis) -> Option<bool> {
        self.results.iter().find(|it| it.claim == claim)?.holds()
    }

    /// Whether the checks were seen to depend on the changed code, or no code is changed.
    pub fn reach_the_change(&self) -> bool {
        let seen = [Hypothesis::ChangeIsNeeded, Hypothesis::ChecksSeeChange]
            .map(|claim| self.holds(claim));
        seen.contains(&Some(true))
    }

    /// Whether each of these lines lies in a hunk that no check notices.
    pub fn leave_untested(&self, cited: &[Citation]) -> bool {
        !cited.is_empty() && cited.iter().all(|it| self.untested.iter().any(|hunk| hunk.holds(it)))
    }
}

impl Experiment {
    /// `None` if the checks could not be started on that tree.
    pub fn holds(&self) -> Option<bool> {
        match self.failure.as_ref().map(|failure| failure.how) {
            Some(FailureKind::LacksScript | FailureKind::SetupFails)
                if self.claim != Hypothesis::ChecksSeeChange =>
            {
                None
            }
            how => {
                use Hypothesis::{NothingSwitchedOff, NothingWeakened, SymptomIsGone};
                let must_pass =
                    matches!(self.claim, NothingSwitchedOff | NothingWeakened | SymptomIsGone);
                Some(how.is_none() == must_pass)
            }
        }
    }
}

impl Tried {
    /// Its failure, if it got as far as the code that it tests.
    pub fn fault(&self) -> Option<&CheckFailure> {
        match self {
            Self::Failed(failure)
                if matches!(failure.how, FailureKind::Fails | FailureKind::TimesOut) =>
            {
                Some(failure)
            }
            _ => None,
        }
    }

    /// Why this is not what a conformance script must do at the base.
    pub fn misfit(&self, test: &Conformance) -> Option<String> {
        let why = match (self, is_preserved(&test.requirement)) {
            (Self::Passed, false) => "so it does not show the change",
            (Self::Failed(_), true) => "although that behaviour is to be preserved",
            _ => return None,
        };
        Some(format!("the conformance script of {} {self} at the base, {why}", test.requirement))
    }
}

impl fmt::Display for Tried {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => formatter.write_str("passes"),
            Self::Failed(failure) => failure.how.fmt(formatter),
            Self::NotRun => formatter.write_str("could not be tried"),
        }
    }
}

impl Hunk {
    fn holds(&self, citation: &Citation) -> bool {
        let has_line = |(first, last)| (first..=last).contains(&citation.line);
        self.path == citation.path && self.lines.is_none_or(has_line)
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = listing(&self.paths);
        let outcome = match &self.failure {
            Some(CheckFailure { label, how, .. }) => format!("`{}` {how}", one_line(label)),
            None => "every check passes".to_owned(),
        };
        match self.claim {
            Hypothesis::ChangeIsNeeded if self.paths.is_empty() => {
                write!(formatter, "no code is changed, and {outcome}")
            }
            Hypothesis::ChangeIsNeeded => {
                write!(formatter, "without the change to {paths}, {outcome}")
            }
            Hypothesis::FaultIsNoticed => {
                write!(formatter, "with a fault planted in the new lines of {paths}, {outcome}")
            }
            Hypothesis::TestsAssert => {
                write!(formatter, "no planted fault makes a new assertion in {paths} fail")
            }
            Hypothesis::NothingWeakened if self.failure.is_some() => {
                write!(
                    formatter,
                    "with a fault planted at {paths}, fewer tests fail than did before the tests were edited"
                )
            }
            Hypothesis::NothingWeakened => {
                write!(formatter, "planted faults did not show {paths} to be weaker than before")
            }
            Hypothesis::NothingSwitchedOff => {
                write!(formatter, "on the new code with the old version of {paths}, {outcome}")
            }
            Hypothesis::SymptomIsGone => match &self.failure {
                Some(failure) => {
                    write!(formatter, "`{}` still shows the symptom", one_line(&failure.command))
                }
                None => write!(
                    formatter,
                    "an analyser's command showed the symptom before the change, and passes now"
                ),
            },
            Hypothesis::ChecksSeeChange => {
                write!(formatter, "with nonsense in place of {paths}, {outcome}")
            }
        }
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = one_line(&self.path);
        match self.lines {
            None => write!(formatter, "{path}"),
            Some((first, last)) if first == last => write!(formatter, "{path}:{first}"),
            Some((first, last)) => write!(formatter, "{path}:{first}-{last}"),
        }
    }
}
