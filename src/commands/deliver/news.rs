//! Asks the host what has become of handed-off tasks. It changes nothing, here or there.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::feedback::new_remarks;
use super::hosting::Hosting;
use crate::error::{Error, Explain, Result, anyhow};
use crate::model::next::State;
use crate::model::next::hosted::{CheckOutcome, Hosted};
use crate::model::next::overview::Overview;
use crate::model::record::Handoff;
use crate::model::record::rework::Source;
use crate::model::task::Task;
use crate::model::text::excerpt;
use crate::sys::forge::Forge;
use crate::workspace::Workspace;

/// A host that is out of reach must not hold up a look at one's tasks.
const PATIENCE: Duration = Duration::from_secs(30);
/// Hosts limit how many requests may be under way.
const AT_ONCE: usize = 8;
/// A host lists no checks until its CI has noticed the push.
const TIME_TO_START: chrono::Duration = chrono::Duration::seconds(90);
const CI_FILES: [&str; 2] = [".github/workflows", ".gitlab-ci.yml"];

/// Brings each handed-off task up to date with its pull request. A task whose host cannot be asked
/// stays as it is, and gets a notice. Returns the causes of those.
pub fn add(workspace: &Workspace, tasks: &mut [Overview]) -> Vec<Error> {
    let mut faults = Vec::new();
    let is_out = |it: &&mut Overview| it.state == State::HandedOff && it.pull_request.is_some();
    let mut handed_off = tasks.iter_mut().filter(is_out).collect_vec();
    for batch in handed_off.chunks_mut(AT_ONCE) {
        let asked = batch.iter().map(|overview| ask(workspace, overview)).collect_vec();
        let deadline = Instant::now() + PATIENCE;
        for (overview, asked) in batch.iter_mut().zip(asked) {
            let Some((task, answer)) = asked else { continue };
            let answer = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            match answer.unwrap_or_else(|_| Err(anyhow!("the host does not answer"))) {
                Ok(hosted) => overview.take_in(&task, hosted),
                Err(error) => {
                    let cause = excerpt(&error.message(), 200);
                    overview
                        .notices
                        .push(format!("It is not known how the pull request stands: {cause}"));
                    faults.push(error);
                }
            }
        }
    }
    faults
}

/// `None` if no installed program serves the task's host.
fn ask(workspace: &Workspace, of: &Overview) -> Option<(Task, mpsc::Receiver<Result<Hosted>>)> {
    let task = workspace.store.load(&of.name).ok()?;
    let forge = Hosting::of(workspace, &task, None).ok()?.forge?;
    let (url, copy, (sender, answer)) = (of.pull_request.clone()?, task.clone(), mpsc::channel());
    std::thread::spawn(move || sender.send(standing(&forge, &copy, &url)));
    Some((task, answer))
}

/// Without the requests that a fix has dealt with, though the reviewer has not looked again.
fn standing(forge: &Forge, task: &Task, url: &str) -> Result<Hosted> {
    let number = url.rsplit('/').next().and_then(|number| number.parse().ok());
    let number = number.ok_or_else(|| anyhow!("{url} names no pull request"))?;
    let mut hosted = forge.standing(number)?;
    if !hosted.url.eq_ignore_ascii_case(url) {
        return Err(anyhow!("{url} is not in {}", forge.project.url()));
    }
    // For a moment after a push, the host still tells of the commit before it.
    if just_pushed(task).is_some_and(|pushed| pushed.head.as_str() != hosted.head) {
        (hosted.checks, hosted.conflicts) = (Vec::new(), false);
    }
    if hosted.changes_requested || hosted.open_threads > 0 {
        let new = new_remarks(task, forge.comments(number)?);
        let is_thread = |source: &Source| matches!(source, Source::Comment { thread: Some(_), .. });
        let is_comment = |source: &Source| matches!(source, Source::Comment { .. });
        hosted.open_threads = new.iter().filter(|it| is_thread(&it.source)).count();
        hosted.changes_requested &=
            !new.is_empty() || !task.reworks().remarks().any(|it| is_comment(&it.source));
    }
    Ok(hosted)
}

/// Whether checks are running on the host, or about to start.
pub fn awaits_checks(workspace: &Workspace, task: &Task, hosted: &Hosted) -> Result<bool> {
    match just_pushed(task).filter(|_| hosted.checks.is_empty()) {
        Some(pushed) => {
            let files = workspace.repo.trees().files_at(&pushed.head)?;
            Ok(files.iter().any(|file| CI_FILES.iter().any(|name| file.starts_with(name))))
        }
        None => Ok(!hosted.checks_that(CheckOutcome::Pending).is_empty()),
    }
}

fn just_pushed(task: &Task) -> Option<&Handoff> {
    let last = task.delivery().last_handoff(None)?;
    (chrono::Utc::now() - last.entry.record.at < TIME_TO_START).then_some(last.value)
}
