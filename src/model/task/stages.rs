//! How far each stage of the plan has come.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::json;

use super::{RecordedRun, Task};
use crate::error::{Explain, Result, bad_input};
use crate::hint::Verb;
use crate::model::id::{ObjectId, StageNumber, TaskName};
use crate::model::phase::Phase;
use crate::model::plan::{Plan, Stage};
use crate::model::record::ledger::{At, events};
use crate::model::record::rework::{Remark, Rework};
use crate::model::record::{Event, Opening};
use crate::model::roster::setup::RunChoices;
use crate::model::text::count;
use crate::model::verdict::attempt::{Attempt, Declined, Hand, Problem};
use crate::model::verdict::experiment::{Experiments, Hypothesis};

#[derive(Debug, Clone)]
pub struct StageProgress<'a> {
    pub number: StageNumber,
    pub stage: &'a Stage,
    pub opening: Option<At<'a, Opening>>,
    /// What it was sent back with, since it was last opened again.
    reworks: Vec<At<'a, Rework>>,
    earlier_starts: Vec<&'a ObjectId>,
    pub last_run: Option<RecordedRun<'a>>,
    pub last_attempt: Option<At<'a, Attempt>>,
    /// If two clones finished it, the first in the records' order.
    pub done: Option<At<'a, Attempt>>,
    /// The attempts of the executor that were not accepted.
    pub setbacks: Vec<&'a Attempt>,
    /// The executor's attempts since the last fresh start.
    pub tries: usize,
    /// Whether a new plan, directive or executor has come since the last attempt.
    pub fresh_start: bool,
    /// Whether the executor's last two tries failed alike, and nobody has asked for more since.
    pub repeats: bool,
}

impl Task {
    pub fn stages(&self) -> Vec<StageProgress<'_>> {
        let Some(proposal) = self.proposal() else { return Vec::new() };
        let blank = |(number, stage)| StageProgress {
            number,
            stage,
            opening: None,
            reworks: Vec::new(),
            earlier_starts: Vec::new(),
            last_run: None,
            last_attempt: None,
            done: None,
            setbacks: Vec::new(),
            tries: 0,
            fresh_start: false,
            repeats: false,
        };
        let mut stages: Vec<_> = proposal.value.plan.numbered().map(blank).collect();
        let (yielded, plans) = (self.progress().yielded(), self.plans());
        let is_towards = |position, progress: &StageProgress| {
            let then = self.stage_known_to(position, &plans, progress.number);
            let reopened = progress.reworks.first().filter(|first| first.reopens.is_some());
            then.is_some_and(|then| progress.stage.continues(then))
                && reopened.is_none_or(|reopened| reopened.position < position)
        };
        for rework in self.reworks().all() {
            if let Some(progress) = stages.get_mut(rework.stage.wrapping_sub(1))
                && is_towards(rework.position, progress)
            {
                progress.reworks.retain(|_| rework.reopens.is_none());
                progress.reworks.push(rework);
            }
        }
        let openings = events!(self.ledger, Event::StageOpened(opening) => opening);
        for opening in openings.filter(|opening| !yielded.contains(&opening.entry.id)) {
            // An opening from an earlier plan serves only if the stage is still the same work, from
            // the same start.
            if let Some(progress) = stages.get_mut(opening.stage.wrapping_sub(1))
                && progress.stage.depends_on == opening.depends_on
                && is_towards(opening.position, progress)
            {
                progress.opening = Some(opening);
                match &opening.value.moved_from {
                    Some(start) => progress.earlier_starts.push(start),
                    None => progress.earlier_starts.clear(),
                }
            }
        }
        let fresh_since = self.progress().last_fresh_start();
        let more_since = self.progress().last_change_of_fix_cycles();
        for run in self.runs().all().into_iter().filter(|run| {
            run.start.phase == Phase::Implementation && !yielded.contains(&run.start.entry.id)
        }) {
            let index = run.start.stage.and_then(|number| number.checked_sub(1));
            let Some(progress) = index.and_then(|index| stages.get_mut(index)) else { continue };
            if progress.opening.is_some()
                && progress.done.is_none()
                && is_towards(run.start.position, progress)
            {
                progress.take_in(run, fresh_since, more_since);
            }
        }
        stages
    }

    fn plans(&self) -> Vec<At<'_, Plan>> {
        events!(self.ledger, Event::PlanSet(proposal) => &proposal.plan).collect()
    }

    /// A stage as it was in the last of `plans` that the writer of a record knew.
    fn stage_known_to<'a>(
        &self,
        position: usize,
        plans: &[At<'a, Plan>],
        number: StageNumber,
    ) -> Option<&'a Stage> {
        if let Ok(unchanged) = plans.iter().map(|plan| plan.value.stage(number)).all_equal_value() {
            return unchanged;
        }
        let known = self.ledger.known_to(position);
        plans.iter().rfind(|plan| known[plan.position])?.value.stage(number)
    }

    /// Like [`Self::stage`], for a number that a person has given.
    pub fn progress_of(&self, number: StageNumber) -> Result<StageProgress<'_>> {
        self.stage(number).ok_or_else(|| {
            let stages = self.proposal().map_or(0, |proposal| proposal.plan.stages.len());
            bad_input!("there is no stage {number}: the plan has {}", count(stages, "stage"))
                .hint(self.to(Verb::Plan))
        })
    }

    pub fn stage(&self, number: StageNumber) -> Option<StageProgress<'_>> {
        self.stages().into_iter().find(|progress| progress.number == number)
    }

    /// The task's branch, and every branch that one of its stages has had.
    pub fn branches(&self) -> impl Iterator<Item = &str> {
        let openings = events!(self.ledger, Event::StageOpened(opening) => opening);
        std::iter::once(self.branch())
            .chain(openings.map(|opening| opening.value.branch.as_str()).unique())
    }
}

part! {
    /// How far the stages have come, and where their commits lie.
    Task::progress() -> Progress { task }
}

impl<'a> Progress<'a> {
    /// The stage whose branch this is, or was under an earlier plan.
    pub fn stage_on(self, branch: &str) -> Option<StageNumber> {
        events!(self.task.ledger, Event::StageOpened(opening) => opening)
            .rfind(|opening| opening.branch == branch)
            .map(|opening| opening.stage)
    }

    pub fn has_finished_stage(self) -> bool {
        self.task.stages().iter().any(|progress| progress.done.is_some())
    }

    /// The stages that were merged into the task branch. Only git can say if it still has them.
    pub fn integrated(self) -> BTreeSet<StageNumber> {
        let yielded = self.yielded();
        let mut integrated = BTreeSet::new();
        for event in self.task.ledger.events().filter(|it| !yielded.contains(&it.entry.id)) {
            match event.value {
                Event::Integrated { stages, .. } => integrated.extend(stages),
                Event::SentBack(Rework { stage, reopens: Some(_), .. }) => {
                    integrated.retain(|number| number != stage)
                }
                _ => {}
            }
        }
        integrated
    }

    /// Each place at which the records saw the task branch.
    pub fn head_moves(self) -> impl DoubleEndedIterator<Item = At<'a, ObjectId>> {
        let yielded = self.yielded();
        self.task.ledger.events().filter_map(move |event| match event.value {
            _ if yielded.contains(&event.entry.id) => None,
            Event::Integrated { head, .. } | Event::Rebased { head, .. } => Some(event.with(head)),
            Event::Submitted(submission) => Some(event.with(&submission.head)),
            Event::Verdict(verdict) if verdict.stage.is_none() => Some(event.with(&verdict.head)),
            _ => None,
        })
    }

    /// The task on whose branch this one builds, until an update has given it another target.
    pub fn stacked_on(self) -> Option<&'a TaskName> {
        let origin = self.task.origin().value;
        origin.parent.as_ref().filter(|_| self.task.target() == origin.target.as_deref())
    }

    pub fn recorded_head(self) -> &'a ObjectId {
        self.head_moves().next_back().map_or(&self.task.origin().value.base, |head| head.value)
    }

    /// The commits without which no work on the task can go on.
    pub fn foundations(self) -> Vec<&'a ObjectId> {
        let of_stages = self.task.stages().into_iter().flat_map(|stage| {
            stage.start().into_iter().chain(stage.done.map(|done| &done.value.head))
        });
        [self.task.base(), self.recorded_head()].into_iter().chain(of_stages).unique().collect()
    }

    /// Finished stages are never rewritten: what `plan` would change of them. That can be the
    /// current plan, if it was written in a clone that did not know of them.
    pub fn rewrites_finished(self, plan: &Plan) -> Vec<String> {
        let (yielded, plans) = (self.yielded(), self.task.plans());
        let ends = self.task.runs().ends().filter(|end| !yielded.contains(&end.start));
        let finished = ends.filter_map(|end| {
            let stage = end.attempt().filter(|attempt| attempt.is_done())?.stage;
            Some((stage, self.task.stage_known_to(end.position, &plans, stage)?))
        });
        let work = |stage: &Stage| {
            let Stage { title, files, steps, depends_on, .. } = stage.clone();
            json!({"title": title, "files": files, "steps": steps, "dependsOn": depends_on})
        };
        let differs = |plan: &Plan, number, built| {
            plan.stage(number).is_none_or(|new| new != built && work(new) != work(built))
        };
        let problem = |(number, built)| {
            let is_shown =
                self.task.proposal().is_some_and(|now| !differs(&now.plan, number, built));
            let was = if is_shown { "they are".to_owned() } else { format!("in {}", work(built)) };
            format!(
                "stage {number} is finished, so its title, files, steps and dependencies must stay as {was}: \
                 put the change in a further stage"
            )
        };
        let finished = finished.unique_by(|(number, _)| *number);
        finished.filter(|(number, built)| differs(plan, *number, built)).map(problem).collect()
    }

    fn last_change_of_fix_cycles(self) -> usize {
        let choices = events!(self.task.ledger, Event::Configured(choices) => choices);
        let changes = choices.dedup_by(|earlier, later| earlier.fix_cycles == later.fix_cycles);
        changes.last().map_or(0, |choices| choices.position)
    }

    /// The position of the last new plan, directive, fix, executor or `--fresh`.
    pub fn last_fresh_start(self) -> usize {
        let mut earlier = (&None, 0);
        let fresh = self.task.ledger.events().filter(|event| match event.value {
            Event::Configured(RunChoices { executor, generation, .. }) => {
                std::mem::replace(&mut earlier, (executor, *generation)) != earlier
            }
            other => {
                matches!(other, Event::PlanSet(_) | Event::Directed { .. } | Event::SentBack(_))
            }
        });
        fresh.fold(0, |_, event| event.position)
    }
}

impl<'a> StageProgress<'a> {
    fn take_in(&mut self, run: RecordedRun<'a>, fresh_since: usize, more_since: usize) {
        self.last_run = Some(run);
        let Some(end) = run.end else { return };
        let Some(attempt) = end.value.attempt() else { return };
        // An attempt from another start belongs to an opening that a new plan has replaced, unless
        // its commit has followed the stage onto a newer target.
        let has_followed =
            attempt.head != attempt.start && self.earlier_starts.contains(&&attempt.start);
        if self.start() != Some(&attempt.start) && !has_followed && !attempt.is_done() {
            return;
        }
        let failure = attempt.assessment.failure.as_ref();
        let before = self.last_attempt.and_then(|last| last.value.assessment.failure.as_ref());
        let is_another_try =
            attempt.by == Hand::Executor && self.tries > 0 && end.position > more_since;
        self.repeats = failure.is_some() && failure == before && (is_another_try || self.repeats);
        self.last_attempt = Some(end.with(attempt));
        self.done = self.last_attempt.filter(|attempt| attempt.is_done());
        self.setbacks
            .extend((attempt.by == Hand::Executor && !attempt.is_done()).then_some(attempt));
        self.fresh_start = end.position < fresh_since;
        self.tries += usize::from(attempt.by == Hand::Executor && !self.fresh_start);
    }

    /// Set if it was finished once, and then sent back.
    pub fn reopened(&self) -> Option<&'a Rework> {
        self.reworks.first().map(|first| first.value).filter(|first| first.reopens.is_some())
    }

    pub fn remarks(&self) -> impl Iterator<Item = &'a Remark> {
        self.reworks.iter().flat_map(|rework| &rework.value.remarks)
    }

    /// The stages whose work its attempts are judged with: itself, and once it was sent back, all
    /// that were finished.
    pub fn judged_with(&self) -> BTreeSet<StageNumber> {
        let others = self.opening.iter().flat_map(|opening| &opening.value.builds_on);
        others.copied().chain([self.number]).collect()
    }

    /// Whether it may change the files of stage `number`.
    pub fn may_touch(&self, number: StageNumber) -> bool {
        let is_fix = self.reworks.iter().any(|rework| !rework.is_redo);
        number == self.number || (is_fix && self.judged_with().contains(&number))
    }

    /// Whether the executor may leave the work as it is: it found nothing better to put in its place,
    /// or has declined every remark.
    pub fn may_stay(&self, declined: &[Declined]) -> bool {
        let is_declined = |remark: &Remark| declined.iter().any(|it| it.remark == remark.label());
        self.reopened().is_some() && self.remarks().all(is_declined)
    }

    pub fn branch(&self) -> Option<&'a str> {
        self.opening.map(|opening| opening.value.branch.as_str())
    }

    pub fn start(&self) -> Option<&'a ObjectId> {
        self.opening?.value.start.as_ref()
    }

    /// The last run, if it ended without a result. One from before the stage had its start only merged.
    pub fn broken_off(&self) -> Option<RecordedRun<'a>> {
        let opened = self.opening?.position;
        self.last_run.filter(|run| !run.concluded() && run.start.position > opened)
    }

    /// What the experiments refuted that the executor can mend, and has not been told of. It is told
    /// once. After that the verdict asks the person.
    pub fn untold(&self, experiments: Option<&Experiments>) -> Vec<Problem> {
        let earlier = || self.setbacks.iter().flat_map(|attempt| &attempt.assessment.problems);
        let is_told =
            |claim| earlier().any(|it| matches!(it, Problem::Experiment(it) if it.claim == claim));
        let refuted = experiments.into_iter().flat_map(Experiments::refuted);
        let untold =
            refuted.filter(|it| it.claim != Hypothesis::ChecksSeeChange && !is_told(it.claim));
        untold.cloned().map(Problem::Experiment).collect()
    }

    /// Whether the executor gets a first or a further try.
    pub fn wants_executor(&self, fix_cycles: usize) -> bool {
        self.last_attempt.is_none_or(|last| {
            self.fresh_start
                || (last.by != Hand::Person
                    && last.is_fixable()
                    && !self.repeats
                    && self.tries <= fix_cycles)
        })
    }
}
