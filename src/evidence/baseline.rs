//! Runs the project's checks on a task's base, before anything is paid for.

use std::path::Path;

use itertools::Itertools;

use super::probe::{mark_of_passing, output_of, probe};
use super::shell::commands_of;
use crate::agent::dispatch::Run;
use crate::config::suggest;
use crate::error::{Error, Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::scope::Scope;
use crate::model::text::{listing, one_line};
use crate::model::verdict::check::{Check, DB_TEST};
use crate::model::verdict::experiment::{CheckFailure, FailureKind};
use crate::sys::git::Git;
use crate::workspace::Workspace;
use crate::worktree::{INCLUDE_FILE, Neighbour, included};

const SHOWN_LINES: usize = 15;

/// Refuses if a check that every change must pass fails on the run's commit. Nothing runs unless
/// the person has agreed to the project's commands.
pub fn require_green(run: &Run) -> Result<()> {
    let (task, workspace, commands) = (&run.task, run.session.workspace, commands_of(run)?);
    // What a stage's own check runs is meant to fail at the base.
    let stages = task.proposal().into_iter().flat_map(|it| &it.value.plan.stages);
    let own = stages.clone().flat_map(|stage| &stage.checks).collect_vec();
    let applies = |check: &Check| {
        let files = || stages.clone().flat_map(|stage| &stage.files).map(Path::new);
        // A folder may be written without its slash.
        let is_planned =
            |it: Scope| files().any(|file| it.contains(file) || it.contains(&file.join("*")));
        check.paths.is_empty() || Scope::filter(&check.paths).is_ok_and(is_planned)
    };
    let is_due = |check: &&Check| {
        let is_waived = |name| task.delivery().is_check_waived(name);
        let is_occasional = check.external || check.final_only || check.label == DB_TEST;
        !is_occasional
            && applies(check)
            && !own.contains(&&check.command)
            && !is_waived(&check.label)
    };
    let checks = commands.checks.iter().filter(is_due).cloned().collect_vec();
    let may_run = run.is_under_approval() || workspace.has_agreed_to(&commands);
    if checks.is_empty() || task.setup().mends_checks || !may_run {
        return Ok(());
    }
    // Tasks that start together share a base, and one run of its checks serves them all.
    let _turn = workspace.store.local.wait_for("baseline")?;
    if workspace.store.local.path(mark_of_passing(run, &run.commit, &checks)?).exists() {
        return Ok(());
    }
    let activity = run.begin("baseline", &checks.iter().map(|check| &check.label).join(", "));
    let first_failure = || Ok::<_, Error>(probe(run, &run.commit, &checks, true)?.failures.pop());
    let failure = match first_failure()? {
        Some(failure) if failure.how == FailureKind::Fails => first_failure()?,
        other => other,
    };
    activity.end(failure.is_none(), if failure.is_none() { "passed" } else { "failed" }, None);
    failure.map_or(Ok(()), |failure| Err(red(run, &failure, commands.setup.is_empty())?))
}

fn red(run: &Run, failure: &CheckFailure, lacks_setup: bool) -> Result<Error> {
    let (task, output) = (&run.task, output_of(run, failure.output.as_deref())?);
    let ending = output.lines().tail(SHOWN_LINES).map(|line| format!("\n  {}", one_line(line)));
    let (is_setup, label) = (failure.how == FailureKind::SetupFails, one_line(&failure.label));
    let what = match is_setup {
        true => format!("the setup command `{label}` failed"),
        false => format!("the check `{label}` {}", failure.how),
    };
    let cause = likely_cause(run.session.workspace, &output, lacks_setup)?;
    let mut error = refused!(
        "{what} at the base, in a fresh clone and before any change, so no model was called:{}\n{cause}",
        { ending }.join("")
    );
    if !is_setup {
        let mend = task.to(Verb::Run).flag(Flag::MendChecks);
        error = error.hint(mend).hint("but only if this task is to make that check pass");
    }
    let waive = task.to(Verb::Waive).with(Flag::Check, &failure.label);
    Ok(error
        .hint(task.to(Verb::Run).lead("or put the cause right, then"))
        .hint(task.to(Verb::Update).lead("or mend the target branch, then"))
        .hint(waive.with(Flag::Reason, "Fails at the base too").lead("or do without it"))
        .hint(task.to(Verb::Show).arg(failure.output.iter().join("")).lead("see all the output")))
}

/// A fresh clone lacks what git ignores, and what was installed by hand.
fn likely_cause(workspace: &Workspace, output: &str, lacks_setup: bool) -> Result<String> {
    let unknown = "If it passes in your checkout, it needs something that is not committed.";
    let Some(checkout) = &workspace.checkout else { return Ok(unknown.to_owned()) };
    if let Some(cause) = workspace.neighbours()?.iter().find_map(Neighbour::fault) {
        return Ok(format!("A likely cause: {cause}."));
    }
    let suggested = suggest::for_checkout(checkout);
    if lacks_setup && !suggested.setup.is_empty() {
        let setup = suggested.setup.join(" && ");
        return Ok(format!("The project file has no `setup`. It probably needs: {setup}"));
    }
    let ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let copied = included(checkout)?;
    let missing = Git::at(checkout).args(ignored).paths()?.into_iter();
    let missing = missing.filter(|path| !copied.iter().any(|copy| copy.starts_with(path)));
    let missing = missing.map(|path| path.to_string_lossy().trim_end_matches('/').to_owned());
    let (named, others): (Vec<_>, Vec<_>) = missing.partition(|path| output.contains(path));
    let suspects = if named.is_empty() { others } else { named };
    Ok(match suspects.is_empty() {
        true => unknown.to_owned(),
        false => format!(
            "A fresh clone lacks these ignored files of yours: {}. Name one in {INCLUDE_FILE} to \
             have it copied, or have `setup` make it.",
            listing(suspects)
        ),
    })
}
