//! The executor's part of an attempt: its edits, held against the scope, and the tool's commit.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::dispatch::{Ask, Data, Run};
use crate::domain::attempt::{Hand, Handover, Problem};
use crate::domain::error::{Error, Result};
use crate::domain::gate::task_trailers;
use crate::domain::id::ObjectId;
use crate::domain::roster::Seat;
use crate::domain::scope::{self, Scope};
use crate::domain::setup::Executor;
use crate::domain::task::StageProgress;
use crate::domain::text::{one_line, printable};
use crate::domain::trailers::trailers;
use crate::domain::worker::Role;
use crate::domain::{commit_message, secret};
use crate::phase::steps::assess::approved;
use crate::phase::steps::context::{answers, request};
use crate::phase::steps::places::{listed, names};
use crate::phase::steps::protocol::quoted;
use crate::worktree::{Committed, Worktree};

/// More of a check's output than this goes to the executor as a file.
const MAX_OUTPUT_BYTES: usize = 12 << 10;

#[derive(Default)]
pub struct Work {
    pub problems: Vec<Problem>,
    pub notices: Vec<String>,
    pub summary: String,
    pub own_commit: bool,
}

/// `anchor` is the commit on which this attempt builds: the stage's `start`, or an earlier attempt.
pub fn edit_and_commit(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    (start, anchor): (&ObjectId, &ObjectId),
    by: Hand,
) -> Result<Work> {
    let (plan, terms) = approved(&run.task)?;
    let branch = progress.branch().unwrap_or_default();
    let take_back = || -> Result<()> {
        let strayed = worktree.head()? != *anchor || worktree.branch()?.as_deref() != Some(branch);
        if strayed { worktree.uncommit_to(branch, anchor) } else { Ok(()) }
    };
    take_back()?;
    let last = progress.last_attempt;
    let mut handover = Handover {
        summary: last.map(|last| last.summary.clone()).unwrap_or_default(),
        ..Handover::default()
    };
    if by == Hand::Executor {
        let outcome = call(run, progress, anchor, |handover| {
            take_back()?;
            let excused = !handover.needs_scope.is_empty() || handover.plan_is_wrong.is_some();
            if anchor == start && !excused && !worktree.is_dirty()? {
                return Err(Error::failed("it reported the stage as done, and changed no file"));
            }
            Ok(Vec::new())
        });
        take_back()?;
        handover = outcome?;
    }
    let scope = terms.scope(plan, |number| number == progress.number)?;
    let own_commit = last.is_some_and(|last| last.own_commit && last.head == *anchor);
    let mut work = Work { own_commit, summary: handover.summary.clone(), ..Work::default() };
    work.problems = requests(
        &scope,
        handover,
        last.filter(|_| by == Hand::Recheck).map(|last| &last.value.assessment.problems[..]),
    );
    let changes = worktree.changes()?;
    // A file that the executor staged is as new as one that it did not.
    let repo = &run.session.workspace.repo;
    let touched = [changes.tracked, changes.untracked.clone()].concat();
    let all = [repo.changed_paths(start, anchor)?, touched.clone()].concat();
    let outside =
        scope.outside(&all).into_iter().filter(|path| touched.contains(path)).unique().cloned();
    let is_new = |path: &PathBuf| {
        changes.untracked.contains(path)
            || repo.file_at(anchor, &path.to_string_lossy()).is_ok_and(|file| file.is_none())
                && worktree.path.join(path).is_file()
    };
    let (strays, edited): (Vec<_>, Vec<_>) = outside.partition(is_new);
    if work.problems.is_empty() && !edited.is_empty() {
        work.problems.push(Problem::OutOfScope { paths: names(&edited) });
    }
    if !work.problems.is_empty() {
        return Ok(work);
    }
    if !strays.is_empty() {
        let saved = worktree.save("stray")?;
        worktree.discard(&strays)?;
        work.notices.push(format!(
            "New files outside the scope of stage {} are left out, and saved as {saved}: {}",
            progress.number,
            listed(&strays)
        ));
    }
    commit(run, worktree, progress, start, work)
}

/// What the executor asks of the person, now or, if nothing has settled it, last time.
fn requests(scope: &Scope, handover: Handover, earlier: Option<&[Problem]>) -> Vec<Problem> {
    let mut asked = earlier.unwrap_or_default().to_vec();
    asked.extend(
        handover
            .plan_is_wrong
            .filter(|reason| !reason.trim().is_empty())
            .map(|reason| Problem::PlanIsWrong { reason }),
    );
    asked.push(Problem::NeedsScope { paths: handover.needs_scope });
    asked.retain_mut(|problem| match problem {
        Problem::NeedsScope { paths } => {
            paths.retain(|path| scope::fault(path).is_none() && !scope.contains(Path::new(path)));
            !paths.is_empty()
        }
        other => matches!(other, Problem::PlanIsWrong { .. }),
    });
    asked
}

fn commit(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
    mut work: Work,
) -> Result<Work> {
    let repo = &run.session.workspace.repo;
    let tree = worktree.snapshot()?;
    if tree == repo.tree_of(start)? {
        work.problems.push(Problem::NothingCommitted);
        return Ok(work);
    }
    if tree == repo.tree_of(&worktree.head()?)? {
        return Ok(work);
    }
    // A fix replaces the tool's own last commit, so that a failed try is no part of the history.
    match worktree.commit_all(&message(run, progress, &work.summary)?, work.own_commit, &[])? {
        Committed::Made(_) => work.own_commit = true,
        Committed::Refused(text) => {
            let (output, log) =
                run.session.workspace.store.local.new_output(&run.task.name, "commit")?;
            fs::write(log, text)?;
            work.problems.push(Problem::CommitRefused { output });
            return Ok(work);
        }
    }
    let left = worktree.changes()?;
    worktree.note_byproducts(&left.untracked)?;
    if !left.tracked.is_empty() {
        work.problems.push(Problem::Uncommitted { paths: names(&left.tracked) });
    }
    Ok(work)
}

fn message(run: &Run, progress: &StageProgress, summary: &str) -> Result<String> {
    let (task, (plan, terms)) = (&run.task, approved(&run.task)?);
    let template = run.session.workspace.project.commit_message.as_deref();
    let subject =
        commit_message::subject(template, &task.name, task.category(), plan, progress.number);
    let body = textwrap::fill(
        &one_line(summary),
        textwrap::Options::new(72).word_splitter(textwrap::WordSplitter::NoHyphenation),
    );
    // An agent's words must not pass for a trailer, which would tie the commit to another task.
    let body = Some(body).filter(|body| !body.is_empty() && task_trailers(body).is_empty());
    Ok([Some(subject), body, Some(trailers(task, Some(progress.number), Some(terms)).join("\n"))]
        .into_iter()
        .flatten()
        .join("\n\n"))
}

/// Shows the call that an attempt would begin with.
pub fn render(run: &Run, progress: &StageProgress) -> Result<()> {
    Run::rendered(call(run, progress, &run.commit, |_| Ok(Vec::new())))
}

fn call(
    run: &Run,
    progress: &StageProgress,
    anchor: &ObjectId,
    validate: impl Fn(&mut Handover) -> Result<Vec<String>>,
) -> Result<Handover> {
    let Executor::Agent(worker) = run.session.roster.executor()? else {
        return Ok(Handover::default());
    };
    let seat = Seat::of(worker);
    let attempt = run.task.attempts_at(progress.number);
    let ask = run.question_for(&seat, Role::Executor, "executor", briefing(run, progress)?);
    run.ask(Ask { commits: vec![anchor.clone()], attempt, ..ask }, validate)
}

fn briefing(run: &Run, progress: &StageProgress) -> Result<Data> {
    let (task, (plan, terms)) = (&run.task, approved(&run.task)?);
    let stage = progress.stage;
    let requirements = terms
        .requirements
        .iter()
        .filter(|each| stage.covers.contains(&each.id) || each.id.starts_with("PB-"));
    let dependencies =
        task.stages().into_iter().filter(|other| stage.depends_on.contains(&other.number));
    let handed_on = dependencies.filter_map(|other| {
        Some(json!({"stage": other.stage.title, "exitContract": other.stage.exit_contract, "summary": other.done?.summary}))
    });
    let files = terms.patterns(plan, |number| number == progress.number);
    let records = plan.decision_records.iter().filter(|record| files.contains(&&record.path));
    let project_checks =
        terms.commands.checks.iter().filter(|check| !check.final_only && !check.external);
    let last = progress.last_attempt;
    let failures: Vec<_> = last
        .iter()
        .flat_map(|last| &last.value.assessment.problems)
        .map(|problem| evidence(run, problem))
        .try_collect()?;
    let mut shown = serde_json::to_value(stage)?;
    shown["files"] = json!(files);
    Ok(request(run, &requirements.cloned().collect_vec())?
        .with("approach", json!({"summary": plan.summary, "approach": plan.approach}))
        .with("directives", task.directives())
        .with("answers", answers(run, |_| true))
        .with("projectChecks", project_checks.map(|check| &check.command).collect_vec())
        .with("handedOn", handed_on.collect_vec())
        .with("stage", shown)
        .with("decisionRecords", records.collect_vec())
        .with(
            "lastAttempt",
            last.map(|last| json!({"summary": last.summary, "notices": last.assessment.notices})),
        )
        .with("failures", failures))
}

/// A problem as the executor is told of it.
fn evidence(run: &Run, problem: &Problem) -> Result<Value> {
    let log = problem.output().and_then(|name| {
        fs::read(run.session.workspace.store.local.output(&run.task.name, name)).ok()
    });
    let output =
        log.map(|bytes| secret::mask(&printable(&String::from_utf8_lossy(&bytes))).into_owned());
    let ending = output
        .as_deref()
        .filter(|text| text.len() > MAX_OUTPUT_BYTES)
        .map(|text| text[text.ceil_char_boundary(text.len() - MAX_OUTPUT_BYTES)..].to_owned());
    Ok(json!({
        "problem": problem.to_string(),
        "command": if let Problem::Check(check) = problem { Some(&check.command) } else { None },
        "evidence": if let Problem::Finding(objection) = problem { quoted(&objection.evidence) } else { Value::Null },
        "output": output.map(|text| run.inline_or_attach(text, MAX_OUTPUT_BYTES)).transpose()?,
        "outputEndsWith": ending,
    }))
}
