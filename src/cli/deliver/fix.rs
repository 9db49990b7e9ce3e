use std::path::PathBuf;

use itertools::Itertools;

use super::run::{self, Means};
use crate::cli::arguments::workspace;
use crate::cli::outsiders::OutsiderArguments;
use crate::cli::terminal;
use crate::commands::decide::rework::{self, Request};
use crate::commands::decide::{mend, respond};
use crate::commands::deliver::feedback::Feedback;
use crate::commands::review::require_trusted;
use crate::error::Result;
use crate::hint::{Hint, Verb};
use crate::input::file;
use crate::model::next::State;
use crate::model::record::rework::{Remark, Source};
use crate::model::task::Task;
use crate::model::text::shell_word;
use crate::view::spelling::spell;
use crate::workspace::Workspace;

/// Have the executor act on a remark, a review or failed CI
#[derive(clap::Args, Default)]
#[command(
    override_usage = "git okstra fix [TASK] [TEXT]\n       git okstra fix [TASK] --from-pr\n       git okstra fix [TASK] --from FILE"
)]
pub struct Arguments {
    /// The task [default: that of this worktree or branch, else the only open one]
    task: Option<String>,
    /// What should change [default: what the last verdict found]
    text: Option<String>,
    /// Take the open review threads and the failed checks of its pull request
    #[arg(long, conflicts_with = "text")]
    from_pr: bool,
    /// Take the comments in a response file, as the HTML report saves it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "from_pr"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    outsiders: OutsiderArguments,
    /// Go on in the background; `wait` and `stop` follow it
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    means: Means,
}

impl Arguments {
    /// Without words, what the pull request asks for.
    pub fn of(task: &Task, text: Option<String>) -> Self {
        Self { task: Some(task.name.to_string()), from_pr: text.is_none(), text, ..Self::default() }
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    arguments.means.secret.decider()?;
    // A lone word is a task's name, even a mistyped one: no executor could act on it.
    let is_name = |word: &str| {
        let is_word = word.is_ascii() && !word.is_empty() && !word.contains(char::is_whitespace);
        arguments.from_pr
            || arguments.from.is_some()
            || is_word
            || workspace.task_name(word).is_ok()
    };
    let (name, text) = match (arguments.task.as_deref(), arguments.text.as_deref()) {
        (Some(text), None) if !is_name(text) => (None, Some(text)),
        given => given,
    };
    let task = match name {
        None if arguments.from_pr => workspace.handed_off_task()?,
        name => workspace.task(name)?,
    };
    workspace.refuse_if_running(&task)?;
    if task.reviewed().is_some() {
        return after_review(&workspace, &task, text, &arguments);
    }
    if task.delivery().last_handoff(None).is_some() {
        // It may have been merged. A remote that is out of reach stops nothing.
        workspace.fetch_target(&task).ok();
    }
    rework::require_open(&workspace, &task)?;
    let mut run = arguments.means.for_run(&task, arguments.detach.then_some("--detach"))?;
    let remarks = match text {
        Some(text) => vec![Remark::new(text, Source::Person)],
        None if arguments.from_pr => from_pull_request(&workspace, &task, &arguments)?,
        None => match &arguments.from {
            Some(path) => {
                let (remarks, has_decisions) =
                    respond::comments(&workspace, &task, &file::read(path)?)?;
                run.what.clarification_response = has_decisions.then(|| path.clone());
                if remarks.is_empty() {
                    terminal::note("The executor has been given these comments already.");
                    return run::run(run);
                }
                remarks
            }
            None => rework::findings(&workspace, &task)?,
        },
    };
    if text.is_none() && !remarks.is_empty() {
        let listed = remarks.iter().map(|remark| format!("  - {}", remark.gist())).join("\n");
        terminal::page_note(format!("For the executor\n{listed}"));
    }
    run.rework = Some(Request::Fix(remarks));
    run::run(run)
}

/// The person approves the files and commands once, since a review has approved none for an executor.
fn after_review(
    workspace: &Workspace,
    review: &Task,
    text: Option<&str>,
    asked: &Arguments,
) -> Result<()> {
    require_trusted(workspace, review)?;
    let remarks = match text {
        Some(text) => vec![Remark::new(text, Source::Person)],
        None if asked.from_pr => from_pull_request(workspace, review, asked)?,
        None => match asked.from.as_deref().map(file::read).transpose()? {
            Some(file) => {
                let (remarks, _) = respond::comments(workspace, review, &file)?;
                let decider = asked.means.secret.decider()?;
                workspace
                    .store
                    .update(&review.name, |it| respond::events(workspace, it, &file, decider))?;
                remarks
            }
            None => rework::findings(workspace, review)?,
        },
    };
    let task = mend::task_for(workspace, review, &remarks, asked.means.secret.decider()?)?;
    let (own, fixed) = (review.work_branch(), task.branch());
    let take = Hint::shell(match workspace.repo.current_branch().as_deref() == Some(own) {
        true => format!("git merge --ff-only {}", shell_word(fixed)),
        false => format!("git fetch . {}", shell_word(&format!("{fixed}:{own}"))),
    });
    terminal::note(format!("The fix is the task {}, and {own} does not move.", task.name.short()));
    terminal::note(spell(&take.clone().lead("Once it is verified, take it with")));
    let mut run = asked.means.for_run(&task, asked.detach.then_some("--detach"))?;
    run.sees_it_through = true;
    run::run(run)?;
    let next = workspace.next(&workspace.store.load(&task.name)?)?;
    if workspace.terminal && next.state == State::Verified {
        terminal::hints(&[take, task.to(Verb::Diff).lead("or read it first")]);
    }
    Ok(())
}

fn from_pull_request(workspace: &Workspace, task: &Task, asked: &Arguments) -> Result<Vec<Remark>> {
    let feedback = Feedback::on(workspace, task, Verb::Fix)?;
    let mut remarks = asked.outsiders.comments(workspace, &feedback, task.to(Verb::Fix))?;
    remarks.extend(feedback.failed_checks(&|it| terminal::note(it))?);
    feedback.require(&remarks, "comments or failed checks").map(|()| remarks)
}
