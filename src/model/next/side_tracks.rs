//! The next step of a task that has had only read-only analyses (side tracks) so far.

use super::{Facts, Next, State, Work, stopped};
use crate::hint::{Argument, Flag, Verb};
use crate::model::discussion::Discussion;
use crate::model::phase::Phase;
use crate::model::record::Conclusion;
use crate::model::report::improvements::ScanVerdict;
use crate::model::task::Task;
use crate::model::text::{count, one_line};

/// `pipeline` itself, once the task is on its way to a plan.
pub(super) fn before(task: &Task, facts: &Facts, pipeline: Next) -> Next {
    if task.side_tracks().has_begun_pipeline() {
        return pipeline;
    }
    if let Ok(discussion) = Discussion::of(task) {
        let (reason, hints) = discussion.next_question(task);
        if discussion.is_complete {
            return Next::stop(State::Reported, Phase::Discussion, reason, hints);
        }
        let mut hints = Vec::from_iter(hints.into_iter().map(|hint| hint.push(Argument::Asked)));
        let run = task.to(Verb::Run).with(Flag::TaskType, Phase::RequirementsDiscovery);
        hints.push(run.lead("or leave the discussion aside"));
        return Next::stop(State::NeedsAnswer, Phase::Discussion, reason, hints);
    }
    let is_scan = task.side_tracks().scan().is_ok();
    let mut runs = task.runs().all().into_iter();
    let last = runs.rfind(|run| task.pipeline().follows_brief(run.start.position));
    let Some(run) = last else {
        let phase = Phase::ImprovementDiscovery;
        return if is_scan { Next::ready(task, phase, Work::Analysis(phase)) } else { pipeline };
    };
    let phase = run.start.phase;
    // A plain `run` goes on to the pipeline, unless the brief asks for nothing but a scan.
    let mut next = match stopped(task, facts, last, Work::Analysis(phase)) {
        Some(mut stop) => {
            stop.hints[0] = task.run_again(phase);
            stop
        }
        None => match side_track_result(task, phase) {
            Some(result) => result,
            None => return pipeline,
        },
    };
    if !is_scan {
        next.work = pipeline.work;
    }
    next
}

/// What the newest report of a side track comes to.
pub fn side_track_result(task: &Task, phase: Phase) -> Option<Next> {
    let end = task.runs().last_report(phase).filter(|_| phase.is_side_track())?;
    let report = task.to(Verb::Report).with(Flag::TaskType, phase);
    let summary = one_line(&end.summary);
    let Conclusion::Scanned { verdict, follow_ups } = &end.conclusion else {
        return Some(Next::stop(State::Reported, phase, summary, vec![report]));
    };
    Some(match (verdict, follow_ups.first()) {
        (ScanVerdict::Blocked, _) => {
            let hints = vec![
                task.to(Verb::Brief).flag(Flag::Edit),
                task.run_again(phase).flag(Flag::Fresh).lead("or scan anew"),
            ];
            Next::stop(State::Blocked, phase, summary, hints)
        }
        (_, None) => {
            Next::stop(State::Reported, phase, format!("{verdict}. {summary}"), vec![report])
        }
        (_, Some(first)) => {
            let mut reason = count(follow_ups.len(), "candidate");
            reason.extend(follow_ups.iter().map(|each| format!("\n{}: {}", each.id, each.title)));
            let hints =
                vec![task.follow_up_command(&first.id), report.lead("read about them first")];
            Next::stop(State::Reported, phase, reason, hints)
        }
    })
}
