//! Runs that outlive their caller: `run --detach`, `wait` and `stop`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use fs_err as fs;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Explain, Result, SavedError, anyhow};
use crate::gate::caller::refuse_worker;
use crate::hint::Verb;
use crate::model::id::{ObjectId, TaskName};
use crate::model::task::Task;
use crate::store::local::Local;
use crate::store::locks::busy;
use crate::sys::files;
use crate::sys::process::{self, descendants};
use crate::workspace::Workspace;

const GLANCE: Duration = Duration::from_millis(25);

/// Workers get some seconds to end by themselves before they are killed.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// How a detached run ended. It holds only while the task's records are as the run left them.
#[derive(Serialize, Deserialize)]
struct DetachedEnd {
    tip: Option<ObjectId>,
    failure: Option<SavedError>,
}

/// Starts this program with `arguments`, and returns its process id once it has taken the task up.
pub fn start(
    workspace: &Workspace,
    task: &Task,
    arguments: impl Iterator<Item = OsString>,
) -> Result<u32> {
    let local = &workspace.store.local;
    local.folder(Local::of_task(&task.name))?;
    // The child inherits this lock with its output, and so holds it from before it runs to its end.
    let owner =
        || workspace.store.locks().live(&task.name).owner.unwrap_or("a detached run".to_owned());
    let log = files::lock_within(&log_path(workspace, &task.name), GLANCE * 8, owner)?;
    let log = log.ok_or_else(|| busy(&task.name, task.name.as_str(), &owner()))?;
    log.set_len(0)?;
    fs::remove_file(local.path(ending_path(&task.name))).ok();
    let mut command = process::inheriting(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    let mut child = command.spawn()?;
    while !workspace.store.locks().live(&task.name).processes.contains(&child.id()) {
        if child.try_wait()?.is_some() {
            // Bad input is the caller's to hear of at once. A stop for a person is what `wait` tells.
            match ending(workspace, &task.name) {
                Some(error) if error.kind() == ErrorKind::BadInput => return Err(error),
                _ => break,
            }
        }
        std::thread::sleep(GLANCE / 5);
    }
    Ok(child.id())
}

/// Takes this process out of its caller's session, so that the caller's end is not its own.
pub fn leave_session() -> Result<()> {
    Ok(nix::unistd::setsid().map(drop)?)
}

pub fn record_ending(workspace: &Workspace, name: &TaskName, outcome: &Result<()>) -> Result<()> {
    let failure = outcome.as_ref().err().map(Explain::saved);
    let ending = DetachedEnd { tip: workspace.store.tip(name)?, failure };
    workspace.store.local.write(ending_path(name), &serde_json::to_vec(&ending)?)
}

/// The error with which the last detached run ended, unless the task has moved on since.
pub fn ending(workspace: &Workspace, name: &TaskName) -> Option<Error> {
    let bytes = fs::read(workspace.store.local.path(ending_path(name))).ok()?;
    let DetachedEnd { tip, failure } = serde_json::from_slice(&bytes).ok()?;
    failure.filter(|_| workspace.store.tip(name).ok() == Some(tip)).map(SavedError::raise)
}

/// Waits until nothing runs the task; false if `timeout` came first. `told` gets each line that
/// a detached run prints meanwhile.
pub fn wait(
    workspace: &Workspace,
    name: &TaskName,
    timeout: Option<Duration>,
    told: impl Fn(&str),
) -> Result<bool> {
    let began = Instant::now();
    let mut log = File::open(log_path(workspace, name)).ok();
    log.as_mut().map(|log| log.seek(SeekFrom::End(0))).transpose()?;
    let mut unsaid = Vec::new();
    loop {
        let running = is_running(workspace, name);
        log.as_mut().map(|log| log.read_to_end(&mut unsaid)).transpose()?;
        let whole_lines = unsaid.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        String::from_utf8_lossy(unsaid.drain(..whole_lines).as_slice()).lines().for_each(&told);
        if !running || timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
            return Ok(!running);
        }
        std::thread::sleep(GLANCE);
    }
}

/// Interrupts every command that works on the task on this machine, and says how many there were.
pub fn stop(workspace: &Workspace, task: &Task) -> Result<usize> {
    refuse_worker("a worker may not stop a run")?;
    // Each id comes from a lock that its process holds at this moment.
    let activity = workspace.store.locks().live(&task.name);
    let ids = activity.processes.iter().filter_map(|&id| id.try_into().ok());
    let processes = Vec::from_iter(ids.map(Pid::from_raw));
    let children = Vec::from_iter(processes.iter().flat_map(|&id| descendants::below(id)));
    descendants::signal(&processes, Signal::SIGTERM);
    let owner = activity.owner.unwrap_or("a detached run".to_owned());
    let awaited = || Some(format!("{owner} to stop"));
    let has_ended = || Ok((!is_running(workspace, &task.name)).then_some(()));
    if files::wait::until(STOP_PATIENCE, awaited, has_ended)?.is_none() {
        let error = anyhow!("{owner} is still running {}", task.name);
        let left = workspace.store.locks().live(&task.name).processes;
        let hints = left.iter().map(|id| format!("end it by force: kill -9 {id}").into());
        return Err(error.with_hints(hints).hint(task.to(Verb::Wait)));
    }
    // A command that is no run ends on the spot, and leaves its git and that git's hooks behind.
    descendants::signal(&children, Signal::SIGTERM);
    Ok(processes.len())
}

fn is_running(workspace: &Workspace, name: &TaskName) -> bool {
    files::is_locked(&log_path(workspace, name))
        || workspace.store.locks().live(name).owner.is_some()
}

pub fn log_path(workspace: &Workspace, name: &TaskName) -> PathBuf {
    workspace.store.local.path(Local::of_task(name).join("detached.log"))
}

fn ending_path(name: &TaskName) -> PathBuf {
    Local::of_task(name).join("detached.json")
}
