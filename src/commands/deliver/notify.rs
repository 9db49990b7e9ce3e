//! `okstra.notify`: the person's own command, for when a task finishes or needs them.

use std::time::Duration;

use crate::error::{Result, anyhow};
use crate::model::next::{Next, State};
use crate::model::task::Task;
use crate::model::text::one_line;
use crate::sys::process::Ending;
use crate::sys::process::shell::Shell;
use crate::view::spelling::{for_reader, spell};
use crate::workspace::Workspace;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The facts go in the environment, so that nobody's text becomes part of a command.
pub fn notify(workspace: &Workspace, task: &Task, next: &Next) -> Result<()> {
    let Some(command) = &workspace.settings.notify else { return Ok(()) };
    // The run that holds the task will tell of its own end.
    if next.state == State::Running {
        return Ok(());
    }
    let env = [
        ("OKSTRA_TASK", task.key()),
        ("OKSTRA_STATE", next.state.to_string()),
        ("OKSTRA_MESSAGE", one_line(&format!("{} {}: {}", task.name, next.state, next.reason))),
        (
            "OKSTRA_NEXT",
            for_reader(&next.hints, workspace.terminal).first().map(spell).unwrap_or_default(),
        ),
    ];
    let log = workspace.store.local.folder("")?.join("notify.log");
    let shell = Shell {
        command,
        directory: workspace.directory(),
        env: &env.map(|(name, value)| (name.to_owned(), value)),
        wrapper: None,
        policy: None,
        timeout: TIME_LIMIT,
        log: &log,
        lock: None,
        cancel: None,
    };
    match shell.run()? {
        Ending::Exited(0) | Ending::Interrupted => Ok(()),
        _ => Err(anyhow!("okstra.notify failed; its output is in {}", log.display())),
    }
}
