//! A committed change, and the approved plan against which it is judged.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agent::dispatch::Run;
use crate::error::{Explain, Result, refused};
use crate::hint::Verb;
use crate::model::brief::Requirement;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::phase::Phase;
use crate::model::plan::{Plan, Stage};
use crate::model::record::Terms;
use crate::model::task::Task;
use crate::model::verdict::check::Check;

/// The work of some stages, from `base` to `head`.
pub struct Change<'a> {
    pub plan: &'a Plan,
    pub terms: &'a Terms,
    pub numbers: BTreeSet<StageNumber>,
    pub base: ObjectId,
    pub head: ObjectId,
    pub paths: Vec<PathBuf>,
    pub is_final: bool,
    /// The tests with which verifiers proved a fault in earlier versions of it.
    pub finding_tests: Vec<Check>,
}

/// The plan and the terms under which work may go on.
pub fn approved(task: &Task) -> Result<(&Plan, &Terms)> {
    task.terms_of_work()
        .ok_or_else(|| refused!("{} has no approved plan", task.name).hint(task.to(Verb::Status)))
}

/// Refuses once a person has withdrawn or replaced the approval, or closed the task, since `run`
/// began. One that only widens a scope replaces nothing.
pub fn require_standing(run: &Run) -> Result<()> {
    let (now, then) = (run.session.task()?, approved(&run.task)?.1);
    let cause = match now.terms_of_work() {
        _ if now.is_closed() => "the task was closed",
        None => "the approval was withdrawn",
        Some((_, now)) if (&now.plan, &now.commands) != (&then.plan, &then.commands) => {
            "the approval was replaced"
        }
        Some(_) => return Ok(()),
    };
    Err(refused!("{cause} during the run; the work so far is kept"))
}

impl<'a> Change<'a> {
    pub fn new(
        run: &'a Run,
        numbers: BTreeSet<StageNumber>,
        base: ObjectId,
        head: ObjectId,
    ) -> Result<Self> {
        let (plan, terms) = approved(&run.task)?;
        let paths = run.session.workspace.repo.trees().changed_paths(&base, &head)?;
        let is_final = run.phase == Phase::FinalVerification;
        let (delivery, may_run) =
            (run.task.delivery(), run.session.workspace.settings.sandbox.runs_scripts());
        let reviews =
            delivery.reviews().filter(|review| may_run && (is_final || review.base == base));
        let proven = reviews.flat_map(|review| review.objections());
        let proven =
            proven.filter(|it| !delivery.is_finding_waived(it)).filter_map(|it| it.proof.as_ref());
        let finding_tests = proven.map(|it| Check::unapproved(&it.label, &it.command)).collect();
        Ok(Self { plan, terms, numbers, base, head, paths, is_final, finding_tests })
    }

    pub fn stages(&self) -> impl Iterator<Item = (StageNumber, &'a Stage)> {
        self.plan.numbered().filter(|(number, _)| self.numbers.contains(number))
    }

    /// Whether a verdict will rest on this very change: the final one, or a plan's only stage.
    pub fn is_judged_whole(&self) -> bool {
        self.is_final || self.plan.stages.len() == 1
    }

    pub fn requirements(&self) -> Vec<Requirement> {
        let covered = |each: &&Requirement| {
            self.plan.stages.is_empty()
                || self.plan.stages_covering(&each.id).any(|number| self.numbers.contains(&number))
        };
        self.terms.requirements.iter().filter(covered).cloned().collect()
    }
}
