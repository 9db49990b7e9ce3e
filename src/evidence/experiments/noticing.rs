//! Whether the new tests assert anything: a test that only calls the new code fails without it too.

use super::{Lab, describe};
use crate::agent::places::names;
use crate::error::Result;
use crate::evidence::probe::{failed_assertions, only_lacks_a_name};
use crate::model::verdict::experiment::{CheckFailure, Experiment, Experiments, Hypothesis};
use crate::model::verdict::split::{ChangePart, Fault, PartKind, TestEdits};

/// So many faults are planted at most.
const MOST_FAULTS: usize = 12;
/// One in so many must pass for that to count, since a fault may happen to change nothing.
const UNNOTICED_ONE_IN: usize = 6;

enum Notice {
    ByNewTest(CheckFailure),
    /// By a crash or an old test, which says nothing about the new ones.
    Otherwise,
    Unnoticed,
}

impl Lab<'_> {
    /// Nothing is tried if an assertion has failed on the old code, or no test is new.
    pub(super) fn is_a_fault_noticed(
        &self,
        found: &Experiments,
        edits: &TestEdits,
    ) -> Result<Option<Experiment>> {
        let needed = found.results.iter().find(|it| it.claim == Hypothesis::ChangeIsNeeded);
        let must_be_shown = needed.is_some_and(|it| it.required);
        let on_old_code = needed.and_then(|it| it.failure.as_ref());
        let is_open = match must_be_shown {
            true => needed.and_then(Experiment::holds) == Some(true),
            false => {
                !self.tests.is_empty()
                    && edits.extended.iter().any(|it| !self.unreachable.contains(it))
            }
        };
        if !is_open || on_old_code.map_or(Ok(0), |it| failed_assertions(self.run, it))? > 0 {
            return Ok(None);
        }
        // A test of a new function may well assert something, and nothing about that function.
        let is_new_name =
            must_be_shown && on_old_code.map_or(Ok(false), |it| only_lacks_a_name(self.run, it))?;
        let claim = Hypothesis::FaultIsNoticed;
        let activity = self.run.begin("experiment", &claim.to_string());
        if !is_new_name && self.pin_a_value(edits)? {
            activity.end(true, "a new test pins a value", None);
            return Ok(None);
        }
        let mut faults = self.split.faults(|part| self.is_meant_to_matter(part));
        faults.truncate(MOST_FAULTS);
        let mut unnoticed = Vec::new();
        for fault in &faults {
            match self.notice(fault)? {
                Notice::Unnoticed => unnoticed.push(fault.path().to_owned()),
                Notice::Otherwise => {}
                Notice::ByNewTest(failure) => {
                    let (paths, failure) = (names(&[fault.path().to_owned()]), Some(failure));
                    activity.end(true, describe(failure.as_ref(), true), None);
                    return Ok(Some(Experiment { claim, required: true, paths, failure }));
                }
            }
        }
        let is_telling = unnoticed.len() >= faults.len().div_ceil(UNNOTICED_ONE_IN).max(1);
        let refuted = if is_telling && must_be_shown {
            Some((claim, unnoticed))
        // A refactoring's new tests need not be about its lines, so those alone do not tell.
        } else if is_telling && !edits.alterations().is_empty()
            || edits.look_empty() && !(is_new_name && self.pin_a_value(edits)?)
        {
            Some((Hypothesis::TestsAssert, edits.extended.clone()))
        } else {
            None
        };
        let outcome = if refuted.is_some() { "no new test fails" } else { "no fault tells" };
        activity.end(refuted.is_none(), outcome, None);
        Ok(refuted.map(|(claim, paths)| Experiment {
            claim,
            required: true,
            paths: names(&paths),
            failure: None,
        }))
    }

    /// Whether an assertion fails when a value in the new tests is altered.
    fn pin_a_value(&self, edits: &TestEdits) -> Result<bool> {
        for alteration in edits.alterations() {
            let altered = self.commit_with(self.split.plant(&alteration, |_| false))?;
            if let Some(failure) = self.first_failure(self.run, &altered, &self.tests)?
                && failed_assertions(self.run, &failure)? > 0
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A new test has noticed if more assertions fail than with the old tests on the same fault.
    fn notice(&self, fault: &Fault) -> Result<Notice> {
        let is_test = |part: &ChangePart| matches!(part.kind, PartKind::Test | PartKind::Runner);
        let failure_with =
            |files| self.first_failure(self.run, &self.commit_with(files)?, &self.tests);
        let assertions = |files| {
            failure_with(files)?.map_or(Ok(0), |failure| failed_assertions(self.run, &failure))
        };
        let Some(failure) = failure_with(self.split.plant(fault, |_| false))? else {
            return Ok(Notice::Unnoticed);
        };
        let by_all = failed_assertions(self.run, &failure)?;
        if by_all == 0 {
            return Ok(Notice::Otherwise);
        }
        let by_old = assertions(self.split.plant(fault, is_test))?;
        // Old tests that are meant to change fail without any fault.
        let is_new = by_all > by_old || by_all + assertions(self.split.undo(is_test))? > by_old;
        Ok(if is_new { Notice::ByNewTest(failure) } else { Notice::Otherwise })
    }
}
