use crate::cli::arguments::workspace;
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, prompts};
use crate::commands::deliver::sync::{Disclosure, Flow, Synced, sync, take_theirs};
use crate::error::Result;
use crate::model::id::TaskName;
use crate::model::text::count;
use crate::workspace::Workspace;

/// Exchange records, and the commits that they name, with a remote
#[derive(clap::Args)]
pub struct Arguments {
    /// A remote's name or URL; it may be left out before a task [default: origin, else the first remote]
    remote: Option<String>,
    /// Send only this task [default: all]
    task: Option<String>,
    /// Also upload the unpushed commits of yours, and the unaccepted attempts, that tasks build on
    #[arg(long, conflicts_with = "fetch_only")]
    include_private: bool,
    /// Upload nothing
    #[arg(long)]
    fetch_only: bool,
    /// Give this name to the remote's task, and save the different task that has it here
    #[arg(long, value_name = "TASK")]
    take_theirs: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let (remote, only) = remote_and_task(&workspace, &arguments)?;
    if let Some(task) = &arguments.take_theirs {
        let name = workspace.task_name(task)?;
        let saved = take_theirs(&workspace, remote, &name)?;
        terminal::note(format!("Your {name} is saved as {}", saved.join(", ")));
    }
    let consent = if arguments.include_private { Disclosure::All } else { Disclosure::None };
    let direction = match arguments.fetch_only {
        true => Flow::FetchOnly,
        false => Flow::Both { only, consent },
    };
    let synced = sync(&workspace, remote, direction)?;
    if arguments.format.json {
        terminal::json(&synced)?;
        return synced.require_whole();
    }
    show(&synced);
    for (task, private) in &synced.held_back {
        synced.describe_held_back(task).iter().for_each(terminal::note);
        let question = format!("Upload it to {}, for all who can read there?", synced.remote);
        if workspace.terminal && prompts::confirm(&question, false)? {
            let consent = Disclosure::To(private.iter().map(|it| it.commit.clone()).collect());
            let direction = Flow::Both { only: Some(task.parse()?), consent };
            let released = sync(&workspace, remote, direction)?;
            show(&released);
            released.require_whole()?;
        } else {
            terminal::note(synced.release_hint(task));
        }
    }
    synced.require_whole()
}

/// A single word is a task if one has that name and no remote does.
fn remote_and_task<'a>(
    workspace: &Workspace,
    arguments: &'a Arguments,
) -> Result<(Option<&'a str>, Option<TaskName>)> {
    let remote = arguments.remote.as_deref();
    let unknown = remote.filter(|word| !workspace.repo.remotes().is_address(word));
    if let Some(task) = &arguments.task {
        unknown.map(|word| workspace.repo.remotes().require(word)).transpose()?;
        return Ok((remote, Some(workspace.task_name(task)?)));
    }
    let remotes = workspace.repo.remotes().names()?;
    let word = remote.filter(|word| !remotes.iter().any(|name| name == word));
    match (word.map(|word| workspace.task_name(word)), unknown) {
        (Some(Ok(task)), _) => Ok((None, Some(task))),
        (Some(Err(error)), Some(word)) => {
            Err(error.context(format!("{word} is neither a remote nor a task")))
        }
        _ => Ok((remote, None)),
    }
}

fn show(synced: &Synced) {
    let mut lines = Vec::new();
    for (verb, tasks) in [("received", &synced.received), ("sent", &synced.sent)] {
        let line =
            |(task, records): (_, &usize)| format!("{task}: {verb} {}", count(*records, "record"));
        lines.extend(tasks.iter().map(line));
    }
    let late = synced.sent_commits.keys().filter(|task| !synced.sent.contains_key(*task));
    lines.extend(late.map(|task| format!("{task}: sent the commits that were missing")));
    if lines.is_empty() && synced.problems.is_empty() {
        lines.push(format!("No new records to exchange with {}", synced.remote));
    }
    lines.iter().for_each(terminal::out);
    synced.notices.iter().for_each(terminal::note);
}
