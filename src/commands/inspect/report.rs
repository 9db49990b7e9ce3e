//! Gathers what a report is made from, and saves the page.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::summary::{Work, local_notices};
use crate::commands::decide::approve;
use crate::error::{Explain, Result, anyhow, bad_input};
use crate::hint::Verb;
use crate::model::discussion::Discussion;
use crate::model::id::TaskName;
use crate::model::next::{Facts, Next, State, next, stage_states};
use crate::model::phase::Phase;
use crate::model::record::RunEnd;
use crate::model::record::ledger::At;
use crate::model::report::{Body, Report};
use crate::model::task::Task;
use crate::model::text::secret;
use crate::store::local::Local;
use crate::view::report::summary::{Grounds, Summary};
use crate::view::report::{Reported, ShownDiff, Source};
use crate::view::spelling::for_reader;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Run(usize),
    Phase(Phase),
}

pub fn source<'a>(workspace: &Workspace, task: &'a Task, selection: Extent) -> Result<Source<'a>> {
    let facts = workspace.facts(task)?;
    let next = next(task, &facts);
    let read = |end: At<'a, RunEnd>| -> Result<Reported<'a>> {
        let report =
            end.report.as_ref().map(|it| workspace.store.json(&task.name, it)).transpose()?;
        let is_outdated = is_outdated(task, &facts, end, report.as_ref());
        Ok(Reported { end: end.value, is_outdated, report })
    };
    let runs: Vec<_> = selected(task, selection)?.into_iter().map(read).try_collect()?;
    let is_whole = selection == Extent::Whole;
    let is_due = next.state == State::NeedsApproval;
    let edition = Discussion::of(task).ok().and_then(|mut discussion| discussion.editions.pop());
    let revision = edition.map(|(edition, _)| {
        workspace.store.json(&task.name, &edition.digest).map(|revision| (edition, revision))
    });
    let work = Work::of_task(workspace, task, &facts)?;
    let notices = local_notices(workspace, task, &facts);
    let grounds = Grounds { notices, ..work.grounds(workspace, task)? };
    let problems = grounds.assessments().into_iter().flat_map(|it| &it.problems);
    let outputs = problems
        .filter_map(|it| Some((it.to_string(), output(workspace, &task.name, it.output()?))))
        .collect();
    let (summary, verdict) = (Summary::of(&grounds), work.verdict);
    Ok(Source {
        task,
        summary,
        outputs,
        revision: revision.transpose()?,
        stages: stage_states(task, &facts).into_iter().map(|(_, state)| state).collect(),
        verdict,
        to_approve: is_due
            .then(|| approve::terms(workspace, task, &[]).ok())
            .flatten()
            .map(|terms| approve::sheet(workspace, task, &terms)),
        change: with_patch(workspace, if is_whole { work } else { judged(workspace, &runs)? })?,
        next: Next { hints: for_reader(&next.hints, workspace.terminal), ..next },
        runs,
        is_whole,
    })
}

fn selected(task: &Task, selection: Extent) -> Result<Vec<At<'_, RunEnd>>> {
    let newest_first = || task.runs().ends().rev();
    let latest = newest_first()
        .filter(|end| end.report.is_some())
        .unique_by(|end| (end.manifest.phase as u8, end.manifest.stage));
    let (runs, missing) = match selection {
        Extent::Whole => return Ok(latest.collect()),
        Extent::Run(number) => (
            newest_first().filter(|end| end.manifest.number == number).collect_vec(),
            format!("finished run {number}"),
        ),
        Extent::Phase(phase) => (
            latest.filter(|end| end.manifest.phase == phase).collect(),
            format!("report of {phase}"),
        ),
    };
    if runs.is_empty() {
        return Err(bad_input!("{} has no {missing}", task.name).hint(task.to(Verb::Report)));
    }
    Ok(runs)
}

fn is_outdated(task: &Task, facts: &Facts, end: At<RunEnd>, report: Option<&Report>) -> bool {
    let is_not =
        |current: Option<At<RunEnd>>| current.is_none_or(|run| run.position != end.position);
    match report.map(|report| &report.body) {
        Some(Body::Discovery(_)) => is_not(task.pipeline().discovery()),
        Some(Body::ErrorAnalysis(_)) => is_not(task.pipeline().diagnosis()),
        Some(Body::Options(_)) => is_not(task.pipeline().ranking().map(|ranked| ranked.run)),
        Some(Body::Planning(planning)) => planning.plan.as_ref().is_some_and(|plan| {
            !task.pipeline().has_current_plan()
                || task.proposal().is_none_or(|proposal| proposal.plan != *plan)
        }),
        Some(Body::Stage(attempt)) => task
            .stage(attempt.stage)
            .and_then(|stage| stage.last_attempt)
            .is_none_or(|last| last.position != end.position),
        Some(Body::Verification(verdict)) => {
            let present = facts.verdict(task).map(|it| (&it.value.tree, &it.value.base));
            let last = task.delivery().verdict_on(&verdict.tree, verdict.stage);
            (verdict.stage.is_none() && present != Some((&verdict.tree, &verdict.base)))
                || last.is_none_or(|last| last.result != verdict.result)
        }
        _ => false,
    }
}

/// The change that the newest of these runs judged.
fn judged<'a>(workspace: &Workspace, runs: &[Reported]) -> Result<Work<'a>> {
    let range = runs.iter().find_map(|run| match &run.report.as_ref()?.body {
        Body::Stage(attempt) => Some((&attempt.start, &attempt.head)),
        Body::Verification(verdict) => Some((&verdict.base, &verdict.head)),
        _ => None,
    });
    range.map_or(Ok(Work::default()), |(from, to)| Work::between(workspace, from, to))
}

fn with_patch(workspace: &Workspace, work: Work) -> Result<Option<ShownDiff>> {
    let Work { range: Some((from, to)), files, remarks, .. } = work else { return Ok(None) };
    let patch = workspace.repo.trees().diff(&from, &to)?;
    Ok(Some(ShownDiff { from, to, files, patch, remarks }))
}

/// What a command printed, with secrets masked. It is empty in another clone.
pub fn output(workspace: &Workspace, task: &TaskName, name: &str) -> String {
    // A record from elsewhere could name any file.
    let is_own = Path::new(name).file_name().is_some_and(|file| file == name);
    let bytes = fs_err::read(workspace.store.local.output(task, name)).ok().filter(|_| is_own);
    secret::mask(&String::from_utf8_lossy(&bytes.unwrap_or_default())).into_owned()
}

/// Without a `path`, among the clone's local files.
pub fn save(
    workspace: &Workspace,
    task: &Task,
    selection: Extent,
    page: &str,
    path: Option<&Path>,
) -> Result<PathBuf> {
    if let Some(path) = path {
        fs_err::write(path, page)?;
        return Ok(std::path::absolute(path)?);
    }
    let name = match selection {
        Extent::Whole => "report.html".to_owned(),
        Extent::Run(number) => format!("report-{number}.html"),
        Extent::Phase(phase) => format!("report-{phase}.html"),
    };
    let relative = Local::of_task(&task.name).join(name);
    workspace.store.local.jot(&relative, page.as_bytes())?;
    Ok(workspace.store.local.path(relative))
}

/// Hands the page to the desktop. The opener is not waited for: it may be the browser itself.
pub fn open(page: &Path) -> Result<()> {
    use std::process::Stdio;
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = crate::sys::process::command(opener);
    command.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).map_err(|error| {
        anyhow!(
            "the page is written, but open it in a browser yourself: cannot start {opener}: {error:#}"
        )
    })
}
