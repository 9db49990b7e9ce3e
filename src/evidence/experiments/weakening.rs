//! Whether edited tests still notice what they did. The code may be right, so that the old tests
//! pass on it, and yet the new ones may let a later fault through.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use super::Lab;
use crate::agent::dispatch::Run;
use crate::agent::places::names;
use crate::error::Result;
use crate::evidence::probe::failed_assertions;
use crate::evidence::splitting::text_at;
use crate::model::verdict::experiment::{CheckFailure, Experiment, FailureKind, Hypothesis};
use crate::model::verdict::split::{Fault, Loss, TestEdits, faults_in_files};

const MOST_FAULTS: usize = 12;
const MOST_FILES: usize = 8;
/// After so long, no further fault is planted once the review is over.
const LEAST_TIME: Duration = Duration::from_secs(60);
/// The old tests must have done better by so much. A fault that only they notice is enough.
const TELLING_LEAD: i32 = 2;

impl Lab<'_> {
    pub(super) fn is_nothing_weakened(
        &self,
        run: &Run,
        edits: &TestEdits,
        is_reviewing: &dyn Fn() -> bool,
    ) -> Result<Option<Experiment>> {
        let old_tests = self.undone(|it| self.is_old_test(it))?;
        if self.tests.is_empty() || self.first_failure(run, &old_tests, &self.tests)?.is_some() {
            return Ok(None);
        }
        let (repo, head) = (&run.session.workspace.repo, &self.change.head);
        let mut files = Vec::new();
        let paths = self.split.code_under(edits, &repo.trees().files_at(head)?).into_iter();
        for path in paths.filter(|it| !self.unreachable.contains(it)).take(MOST_FILES) {
            files.extend(text_at(repo, head, &path)?.map(|text| (path, text)));
        }
        let faults = faults_in_files(&files, &edits.lost_names);
        if faults.is_empty() {
            return Ok(None);
        }
        let (claim, started) = (Hypothesis::NothingWeakened, Instant::now());
        let activity = run.begin("experiment", &claim.to_string());
        let (mut lead, mut paths, mut failure) = (0, names(&edits.edited), None);
        for fault in faults.iter().take(MOST_FAULTS) {
            if started.elapsed() > LEAST_TIME && !is_reviewing() {
                break;
            }
            let compared = match self.compare(run, fault, edits.loss) {
                Ok(compared) => compared,
                Err(error) => {
                    activity.end(true, "cut short", None);
                    return Err(error);
                }
            };
            let Some((more, by_old)) = compared else { continue };
            lead += more;
            if lead.max(more) >= TELLING_LEAD {
                (paths, failure) = (vec![fault.place()], Some(by_old));
                break;
            }
        }
        let outcome = if failure.is_some() { "the old tests notice more" } else { "none is found" };
        activity.end(failure.is_none(), outcome, None);
        Ok(Some(Experiment { claim, required: true, paths, failure }))
    }

    /// By how much the old tests do better on `fault`, and how they fail.
    ///
    /// Merging tests also makes fewer assertions fail, so these are counted only if values are gone.
    fn compare(&self, run: &Run, fault: &Fault, loss: Loss) -> Result<Option<(i32, CheckFailure)>> {
        let failure_with = |files| self.first_failure(run, &self.commit_with(files)?, &self.tests);
        let by_new = failure_with(self.split.plant(fault, |_| false))?;
        if by_new.as_ref().is_some_and(|it| loss < Loss::Values || it.how != FailureKind::Fails) {
            return Ok(None);
        }
        let by_old = failure_with(self.split.plant(fault, |it| self.is_old_test(it)))?;
        let Some(by_old) = by_old.filter(|it| it.how == FailureKind::Fails) else {
            return Ok(None);
        };
        let Some(by_new) = by_new else { return Ok(Some((TELLING_LEAD, by_old))) };
        let more = match failed_assertions(run, &by_old)?.cmp(&failed_assertions(run, &by_new)?) {
            Ordering::Greater if by_old.command == by_new.command => 1,
            Ordering::Less => -1,
            _ => 0,
        };
        Ok(Some((more, by_old)))
    }
}
