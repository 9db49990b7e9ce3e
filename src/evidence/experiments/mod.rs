//! Tests the tests: runs the checks on trees in which parts of the change are undone.
//!
//! Only exit codes decide, so this works in any language. Output only tells how a check failed.

mod hunks;
mod noticing;
mod weakening;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError::Timeout;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::time::Instant;

use itertools::Itertools;
use parking_lot::Mutex;

use crate::agent::dispatch::Run;
use crate::agent::places::names;
use crate::error::Result;
use crate::evidence::change::Change;
use crate::evidence::checks::passed_checks;
use crate::evidence::probe::{Probe, probe};
use crate::evidence::scripts::try_script;
use crate::model::brief::{Category, is_preserved};
use crate::model::id::{Digest, ObjectId};
use crate::model::scope::Scope;
use crate::model::verdict::check::{Check, CheckResult, CheckStatus};
use crate::model::verdict::experiment::{
    CheckFailure, Experiment, Experiments, FailureKind, Hypothesis, Tried,
};
use crate::model::verdict::split::{
    ChangePart, Loss, PartKind, Replacement, Split, TestEdits, is_lint,
};

/// No language reads this, and a shell that does ends at its first line.
const NONSENSE: &str = "exit 97\n)(]}{ \"this file was wrecked on purpose\n";

pub struct Lab<'a> {
    run: &'a Run<'a>,
    change: &'a Change<'a>,
    split: &'a Split,
    /// The checks that passed on the change.
    checks: Vec<Check>,
    /// Those of them that run the code.
    tests: Vec<Check>,
    /// Files that the plan says no check can reach.
    unreachable: Scope,
    /// Tests that the plan says are meant to change.
    changing: Scope,
    /// The first failure on each tree that has been tried, if there was one.
    tried: Mutex<HashMap<ObjectId, Option<CheckFailure>>>,
}

impl<'a> Lab<'a> {
    pub fn new(
        run: &'a Run,
        change: &'a Change,
        split: &'a Split,
        results: &[CheckResult],
    ) -> Result<Self> {
        let checks = passed_checks(change, results)?;
        let tests = checks.iter().filter(|it| !is_lint(&it.label, &it.command)).cloned().collect();
        let unreachable = Scope::filter(&change.plan.untested)?;
        let (changing, tried) = (Scope::filter(&change.plan.changing_tests)?, Mutex::default());
        Ok(Self { run, change, split, checks, tests, unreachable, changing, tried })
    }

    /// A stage's `regression` command must itself fail on the old code.
    pub fn try_regressions(&self, results: &mut [CheckResult]) -> Result<()> {
        let stages = self.change.stages().filter(|_| !self.change.is_final);
        let commands =
            stages.filter_map(|(_, it)| Some(&it.regression.as_ref()?.command)).collect_vec();
        for check in self.checks.iter().filter(|check| commands.contains(&&check.command)) {
            let old_code = self.undone(|part| self.goes_with_code(part))?;
            let activity = self.run.begin("check", &format!("{} without the fix", check.label));
            let Probe { mut failures, output } =
                probe(self.run, &old_code, std::slice::from_ref(check), false)?;
            let failure = failures.pop();
            activity.end(failure.is_some(), describe(failure.as_ref(), true), None);
            if failure.is_some() {
                self.tried.lock().insert(self.tree_of(&old_code)?, failure);
            } else if let Some(result) = results.iter_mut().rfind(|it| it.command == check.command)
            {
                (result.status, result.output) = (CheckStatus::PassesWithoutFix, output);
            }
        }
        Ok(())
    }

    pub fn has_work(&self, symptoms: &[String]) -> bool {
        let is_prose = self.split.parts().all(|part| part.kind == PartKind::Prose);
        !symptoms.is_empty() || !(self.checks.is_empty() || is_prose)
    }

    /// Makes the verifiers' file of results. Its name is the same on every run, and so is their
    /// prompt.
    pub fn post_start(&self, symptoms: &[String]) -> Result<PathBuf> {
        self.post(&[], Some(&self.agenda(symptoms)))
    }

    /// `to_come` is unset once nothing runs any more.
    fn post(&self, told: &[String], to_come: Option<&[Hypothesis]>) -> Result<PathBuf> {
        let state = to_come.map_or("That is all.".to_owned(), |claims| {
            let hunks = self.change.is_judged_whole().then(|| hunks::CLAIM.to_owned());
            let claims = claims.iter().map(ToString::to_string).chain(hunks);
            let claims = claims.map(|it| format!("\n- whether {it}")).join("");
            format!("This file is not complete. These are still running or yet to start, so nothing is known of them:{claims}")
        });
        let lines = told.iter().chain([&state]).map(|line| format!("{line}\n"));
        self.run.attach(&self.inputs()?, &lines.collect::<String>())
    }

    /// A fault may turn off the very guard that keeps a test from deleting a person's files.
    fn may_plant_faults(&self) -> bool {
        self.run.session.workspace.settings.sandbox.enabled
            && !self.tests.iter().any(|it| self.change.terms.commands.leaves_sandbox(it))
    }

    /// For the verdict, if tests have changed that could not be tried.
    pub fn notice_of_untried_tests(&self) -> Option<String> {
        let is_due = self.split.has(PartKind::Test) && !self.tests.is_empty();
        (is_due && !self.may_plant_faults()).then(|| {
            "No faults were planted to try the changed tests, since a check runs outside the sandbox."
                .to_owned()
        })
    }

    /// In the order in which they are tried. Each is left out where it would show nothing.
    fn agenda(&self, symptoms: &[String]) -> Vec<Hypothesis> {
        use Hypothesis::*;
        let is_whole = self.change.is_judged_whole();
        let has_tests = self.split.has(PartKind::Test);
        let agenda = [
            (ChangeIsNeeded, true),
            (NothingSwitchedOff, has_tests || self.split.has(PartKind::Runner)),
            (FaultIsNoticed, has_tests && self.may_plant_faults()),
            (SymptomIsGone, !symptoms.is_empty()),
            (ChecksSeeChange, is_whole),
            (NothingWeakened, has_tests && self.may_plant_faults()),
        ];
        agenda.into_iter().filter_map(|(claim, applies)| applies.then_some(claim)).collect()
    }

    /// The sender of `review` is gone when the verifiers are done.
    pub fn experiment(&self, symptoms: &[String], review: Receiver<()>) -> Result<Experiments> {
        let (inputs, here) = (self.inputs()?, self.run.assessments_here()?);
        let mut earlier = here.iter().filter_map(|it| it.experiments.as_ref());
        let found = match earlier.rfind(|it| it.inputs == inputs) {
            Some(same) => same.clone(),
            None => self.test_hypotheses(inputs, symptoms, review)?,
        };
        self.post(&for_verifiers(&found), None)?;
        Ok(found)
    }

    fn test_hypotheses(
        &self,
        inputs: Digest,
        symptoms: &[String],
        review: Receiver<()>,
    ) -> Result<Experiments> {
        let mut found = Experiments {
            inputs,
            results: Vec::new(),
            untested: Vec::new(),
            tested: 0,
            untried: 0,
            untried_hunks: Vec::new(),
        };
        let (agenda, edits) =
            (self.agenda(symptoms), self.split.test_edits(|it| self.is_old_test(it)));
        let is_reviewing = || review.try_recv() != Err(TryRecvError::Disconnected);
        for (done, claim) in agenda.iter().enumerate() {
            self.post(&for_verifiers(&found), Some(&agenda[done..]))?;
            let results = match claim {
                Hypothesis::ChangeIsNeeded => vec![self.is_needed()?],
                Hypothesis::NothingSwitchedOff => vec![self.is_nothing_switched_off()?],
                Hypothesis::FaultIsNoticed => vec![self.is_a_fault_noticed(&found, &edits)?],
                Hypothesis::SymptomIsGone => {
                    symptoms.iter().map(|it| self.is_gone(it)).try_collect()?
                }
                Hypothesis::ChecksSeeChange if !found.reach_the_change() => vec![self.is_seen()?],
                Hypothesis::NothingWeakened if edits.loss > Loss::Reworded => {
                    vec![self.is_nothing_weakened(self.run, &edits, &is_reviewing)?]
                }
                _ => Vec::new(),
            };
            found.results.extend(results.into_iter().flatten());
        }
        self.use_spare_time(&mut found, &edits, review)?;
        Ok(found)
    }

    /// Tries hunks, and tests that were merely reworded, until the review and the least time for
    /// experiments are both over.
    fn use_spare_time(
        &self,
        found: &mut Experiments,
        edits: &TestEdits,
        review: Receiver<()>,
    ) -> Result<()> {
        let is_reworded = edits.loss == Loss::Reworded && self.may_plant_faults();
        let to_come = Vec::from_iter(is_reworded.then_some(Hypothesis::NothingWeakened));
        self.post(&for_verifiers(found), Some(&to_come))?;
        let (started, time_up) = (Instant::now(), self.run.session.cancellation());
        let least = self.run.session.workspace.settings.experiment_time;
        let (run, (under_way, ended)) = (self.run.cancellable(time_up.clone())?, channel::<()>());
        let alarm = time_up.clone();
        // It outlives this call if the review does, so that the last results are posted at once.
        std::thread::spawn(move || {
            review.recv().ok();
            if ended.recv_timeout(least.saturating_sub(started.elapsed())) == Err(Timeout) {
                alarm.cancel();
            }
        });
        let _under_way = under_way;
        let outcome = self.try_hunks(&run, found).and_then(|()| {
            if is_reworded {
                found.results.extend(self.is_nothing_weakened(&run, edits, &|| true)?);
            }
            Ok(())
        });
        match time_up.is_cancelled() && !run.session.is_interrupted() {
            true => Ok(()),
            false => outcome,
        }
    }

    fn inputs(&self) -> Result<Digest> {
        let Change { base, head, terms, .. } = self.change;
        let commands = self.checks.iter().map(|check| &check.command).collect_vec();
        let (trees, is_whole) =
            ([self.tree_of(base)?, self.tree_of(head)?], self.change.is_judged_whole());
        Ok(Digest::of_value(&(trees, &terms.digest, commands, is_whole)))
    }

    fn is_needed(&self) -> Result<Option<Experiment>> {
        let (claim, required) = (Hypothesis::ChangeIsNeeded, self.must_be_shown());
        let kinds = [PartKind::Code, PartKind::Config];
        let paths = kinds.map(|kind| self.paths(|part| part.kind == kind)).concat();
        if self.tests.is_empty() || (paths.is_empty() && !required) {
            return Ok(None);
        }
        let mut failure = match paths.is_empty() {
            true => None,
            false => {
                self.shown(claim, &self.undone(|part| self.goes_with_code(part))?, &self.tests)?
            }
        };
        // The old code does not load a new file, and so it does not run the tests that are in it.
        let with_tests = self.paths(|part| part.kind == PartKind::Test && part.is_in_new_file);
        let is_beside_tests =
            |part: &ChangePart| part.kind == PartKind::Code && with_tests.contains(&part.path);
        if failure.is_none() && self.split.parts().any(is_beside_tests) {
            failure = self.shown(claim, &self.undone(is_beside_tests)?, &self.tests)?;
        }
        Ok(Some(Experiment { claim, required, paths: names(&paths), failure }))
    }

    /// Whether the change claims new behaviour: by its category, or by changing code and tests.
    fn must_be_shown(&self) -> bool {
        let has_code = self.split.parts().any(|part| self.is_meant_to_matter(part));
        let has_tests = self.split.has(PartKind::Test);
        let is_code = |part: &ChangePart| part.kind == PartKind::Code && !part.is_cosmetic;
        let has_only_tests = has_tests && !self.split.parts().any(is_code);
        let only_preserves = self.change.requirements().iter().all(|it| is_preserved(&it.id));
        match self.run.task.category() {
            _ if only_preserves => false,
            Category::Improvement | Category::Refactor | Category::Ops => false,
            Category::Bugfix if self.change.is_judged_whole() => has_code || has_only_tests,
            Category::Feature if self.change.is_judged_whole() => has_code,
            _ => has_code && has_tests,
        }
    }

    /// A check that fails at the base too was switched off only if no code is there to mend it.
    fn is_nothing_switched_off(&self) -> Result<Option<Experiment>> {
        let is_old_test = |part: &ChangePart| self.is_old_test(part);
        let (claim, paths) = (Hypothesis::NothingSwitchedOff, self.paths(is_old_test));
        let has_code = self.split.has(PartKind::Code) || self.split.has(PartKind::Config);
        let may_hide_a_failure = has_code || self.split.has(PartKind::Runner);
        if self.tests.is_empty() || paths.is_empty() || !may_hide_a_failure {
            return Ok(None);
        }
        let activity = self.run.begin("experiment", &claim.to_string());
        let old_tests = self.undone(is_old_test)?;
        let failures = |commit| probe(self.run, commit, &self.tests, false).map(|it| it.failures);
        let mut broken = failures(&old_tests)?;
        let is_among = |others: &[CheckFailure], failure: &CheckFailure| {
            others
                .iter()
                .any(|it| it.command == failure.command || it.how == FailureKind::SetupFails)
        };
        broken.retain(|failure| failure.how != FailureKind::LacksScript);
        if has_code && !broken.is_empty() {
            let at_base = failures(&self.change.base)?;
            broken.retain(|failure| !is_among(&at_base, failure));
        }
        if !broken.is_empty() {
            let again = failures(&old_tests)?;
            broken.retain(|failure| is_among(&again, failure));
        }
        let failure = broken.into_iter().next();
        activity.end(failure.is_none(), describe(failure.as_ref(), false), None);
        Ok(Some(Experiment { claim, required: true, paths: names(&paths), failure }))
    }

    fn is_seen(&self) -> Result<Option<Experiment>> {
        let paths = self.paths(|part| self.is_reachable_code(part) && !part.is_in_deleted_file);
        if paths.is_empty() || self.checks.is_empty() {
            return Ok(None);
        }
        let claim = Hypothesis::ChecksSeeChange;
        let wrecked =
            paths.iter().map(|path| (path.clone(), Replacement::Text(NONSENSE.to_owned())));
        let failure = self.shown(claim, &self.commit_with(wrecked.collect())?, &self.checks)?;
        let required =
            self.split.parts().any(|it| self.is_meant_to_matter(it) && !it.is_in_deleted_file);
        Ok(Some(Experiment { claim, required, paths: names(&paths), failure }))
    }

    fn is_gone(&self, symptom: &str) -> Result<Option<Experiment>> {
        let failure = match try_script(self.run, &self.change.head, "the symptom", symptom)? {
            Tried::NotRun => return Ok(None),
            Tried::Passed => None,
            Tried::Failed(failure) => Some(failure),
        };
        Ok(Some(Experiment {
            claim: Hypothesis::SymptomIsGone,
            required: true,
            paths: Vec::new(),
            failure,
        }))
    }

    /// Runs `checks` on a tree on which one of them has to fail.
    fn shown(
        &self,
        claim: Hypothesis,
        commit: &ObjectId,
        checks: &[Check],
    ) -> Result<Option<CheckFailure>> {
        let activity = self.run.begin("experiment", &claim.to_string());
        let failure = self.first_failure(self.run, commit, checks)?;
        activity.end(failure.is_some(), describe(failure.as_ref(), true), None);
        Ok(failure)
    }

    fn first_failure(
        &self,
        run: &Run,
        commit: &ObjectId,
        checks: &[Check],
    ) -> Result<Option<CheckFailure>> {
        let tree = self.tree_of(commit)?;
        if let Some(known) = self.tried.lock().get(&tree) {
            return Ok(known.clone());
        }
        let failure = probe(run, commit, checks, true)?.failures.pop();
        self.tried.lock().insert(tree, failure.clone());
        Ok(failure)
    }

    /// Comments go with the code around them. Documents stay, so that no check of theirs fails.
    fn goes_with_code(&self, part: &ChangePart) -> bool {
        let is_comment = part.kind == PartKind::Prose && part.lines.is_some();
        matches!(part.kind, PartKind::Code | PartKind::Config) || is_comment
    }

    fn is_old_test(&self, part: &ChangePart) -> bool {
        matches!(part.kind, PartKind::Test | PartKind::Runner)
            && !self.changing.contains(&part.path)
    }

    fn is_reachable_code(&self, part: &ChangePart) -> bool {
        part.kind == PartKind::Code && !self.unreachable.contains(&part.path)
    }

    fn is_meant_to_matter(&self, part: &ChangePart) -> bool {
        self.is_reachable_code(part) && !part.is_cosmetic
    }

    fn paths(&self, chosen: impl Fn(&ChangePart) -> bool) -> Vec<PathBuf> {
        self.split.parts().filter(|it| chosen(it)).map(|it| it.path.clone()).dedup().collect()
    }

    fn undone(&self, chosen: impl Fn(&ChangePart) -> bool) -> Result<ObjectId> {
        self.commit_with(self.split.undo(chosen))
    }

    fn commit_with(&self, files: Vec<(PathBuf, Replacement)>) -> Result<ObjectId> {
        let files = files.iter().map(|(path, content)| match content {
            Replacement::AsAtBase => (path.as_path(), None),
            Replacement::Text(text) => (path.as_path(), Some(text.as_str())),
        });
        let files: Vec<(&Path, _)> = files.collect();
        self.run.session.workspace.repo.trees().overlay(
            &self.change.head,
            &self.change.base,
            &files,
        )
    }

    fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        self.run.session.workspace.repo.tree_of(commit)
    }
}

fn for_verifiers(found: &Experiments) -> Vec<String> {
    let results = found.results.iter().map(|it| format!("Whether {}: {it}.", it.claim));
    let untested = found.untested.iter().map(|it| format!("No check fails with {it} undone."));
    results.chain(untested).collect()
}

fn describe(failure: Option<&CheckFailure>, must_fail: bool) -> String {
    match failure {
        Some(CheckFailure { how: FailureKind::Fails, .. }) if must_fail => {
            "fails, as it must".to_owned()
        }
        Some(failure) => failure.how.to_string(),
        None if must_fail => "nothing fails".to_owned(),
        None => "the old tests pass".to_owned(),
    }
}
