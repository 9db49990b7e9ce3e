use std::path::PathBuf;

use itertools::Itertools;
use strum::VariantNames;

use crate::agent::dispatch::roster;
use crate::cli::arguments::{ResultFormat, SecretArgument, one_of, show_next, workspace};
use crate::cli::attach::{self, AttachArgument};
use crate::cli::outsiders;
use crate::cli::terminal::{self, editor, prompts};
use crate::commands::decide::after;
use crate::commands::decide::follow_up;
use crate::commands::decide::new::{Created, NewTask, create, resolve_base};
use crate::commands::decide::request::{self, Naming};
use crate::commands::decide::servers::is_own_file;
use crate::config::parse_workers;
use crate::error::{Explain, Result, bad_input};
use crate::hint::{Flag, Verb};
use crate::input::file::{self, Input};
use crate::model::brief::{Category, Priority};
use crate::model::id::TaskName;
use crate::model::record::Event;
use crate::model::roster::setup::RunChoices;
use crate::workspace::Workspace;

/// Record a task; with no arguments, it asks
#[derive(clap::Args)]
pub struct Arguments {
    /// Its name: <id> or <group>/<id> [default: made from the request]
    task: Option<String>,
    /// What you want, in your own words
    #[arg(group = "source")]
    request: Option<String>,
    /// Read the brief from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", group = "source")]
    task_brief: Option<PathBuf>,
    /// Read the brief from an issue, through gh, glab or okstra.issueCommand
    #[arg(long, value_name = "N|URL|KEY", group = "source")]
    issue: Option<String>,
    /// Take the brief from a follow-up that discovery, a search for improvements or a review proposed
    #[arg(long, value_name = "[TASK:]ID", group = "source")]
    from_follow_up: Option<String>,
    #[command(flatten)]
    files: AttachArgument,
    /// The commit to start from [default: HEAD]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// The kind of work; it names the branch
    #[arg(long, value_name = "CATEGORY", value_parser = one_of::<Category>(), ignore_case = true)]
    work_category: Option<Category>,
    /// Its place in lists and in a queue [default: normal, or that of the follow-up]
    #[arg(long, value_parser = one_of::<Priority>(), ignore_case = true)]
    priority: Option<Priority>,
    /// Tasks that this one follows or relates to
    #[arg(long, value_name = "TASKS", value_delimiter = ',', num_args = 1..)]
    related_tasks: Vec<String>,
    /// Tasks that must be finished before this one runs; name one of another project by its key
    #[arg(long, value_name = "TASKS", value_delimiter = ',')]
    after: Vec<String>,
    /// The task's branch [default: <kind>/<id>]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    // No name has a space in it.
    if arguments.request.is_none() && arguments.task_brief.is_none() && arguments.issue.is_none() {
        arguments.request =
            arguments.task.take_if(|text| text.trim().contains(char::is_whitespace));
    }
    let workspace = workspace()?;
    resolve_base(&workspace, arguments.base_ref.as_deref())?;
    // All that a task can do with one of another project is to wait for it.
    let is_foreign = |word: &mut String| word.contains(':') && !workspace.has_key(word.trim());
    arguments.after.extend(arguments.related_tasks.extract_if(.., is_foreign));
    let awaited = after::named(&workspace, &arguments.after)?;
    let proposed = arguments.from_follow_up.as_deref();
    let proposed = proposed.map(|id| follow_up::new_task(&workspace, id)).transpose()?;
    let (given, ticket) = match (&arguments.request, &arguments.task_brief, &arguments.issue) {
        (Some(request), ..) => (Some(Input::from_bytes(request.clone(), "the request")?), None),
        (_, Some(path), _) => (Some(file::read(path)?), None),
        (.., Some(issue)) => {
            let request = request::from_issue(&workspace, issue)?;
            let ticket = request.ticket.clone();
            (Some(outsiders::brief_of(&workspace, request)?), ticket)
        }
        _ => (proposed.as_ref().map(|proposed| proposed.brief.clone()), None),
    };
    let attachments = arguments.files.read(&workspace)?;
    let guided = arguments.task.is_none() && given.is_none() && workspace.terminal;
    let free_name = |text: &str| {
        let name = workspace.parse_name(text)?;
        workspace.store.refuse_existing(&name).map(|()| name)
    };
    let name: TaskName = match (&arguments.task, &proposed) {
        (Some(text), _) => free_name(text)?,
        (_, Some(proposed)) => proposed.name.clone(),
        _ if let Some(brief) = &given => {
            match request::name(&workspace, brief, ticket.as_ref(), arguments.secret.allow_secret)?
            {
                Naming::Free(name) => name,
                Naming::Begun(task) => {
                    let task = attach::add(&workspace, task, &attachments)?;
                    let exists = format!("{} has this request already", task.name);
                    return arguments.outcome.end(&workspace, &task, exists);
                }
            }
        }
        _ if guided => prompts::value("Name the task, such as auth/timeout", None, free_name)?,
        _ => {
            return Err(bad_input!("a task needs a request")
                .hint("git okstra new <task> '<what you want>'"));
        }
    };
    let is_own = arguments.issue.is_none()
        && proposed.is_none()
        && arguments.task_brief.as_deref().is_none_or(is_own_file);
    let record = |brief: &Input| {
        let mut new = NewTask {
            author: arguments.secret.decider().ok().filter(|_| is_own),
            base_ref: arguments.base_ref.clone(),
            category: arguments.work_category.unwrap_or_default(),
            priority: arguments.priority.unwrap_or_default(),
            related: task_names(&workspace, &arguments.related_tasks)?,
            branch: arguments.branch.clone(),
            ticket: ticket.clone(),
            allow_secret: arguments.secret.allow_secret,
            attachments: attachments.clone(),
            ..NewTask::new(name.clone(), brief.clone())
        };
        if let Some(proposed) = &proposed {
            new.category = arguments.work_category.unwrap_or(proposed.category);
            new.priority = arguments.priority.unwrap_or(proposed.priority);
            new.base_ref = new.base_ref.or(proposed.base_ref.clone());
            new.related = proposed.related.iter().chain(&new.related).unique().cloned().collect();
        }
        new.more.extend((!awaited.is_empty()).then(|| Event::Awaits { tasks: awaited.clone() }));
        if guided {
            ask_for_the_rest(&workspace, &mut new)?;
        }
        create(&workspace, new)
    };
    let typed = |request: String| record(&Input::from_bytes(request, "the request")?);
    let Created { task, notices } = match &given {
        Some(brief) => record(brief)?,
        _ if !workspace.terminal => {
            return Err(bad_input!("a task needs a request")
                .hint(format!("git okstra new {name} '<what you want>'")));
        }
        _ if let Some(request) = prompts::line("What do you want? (empty opens your editor)")? => {
            typed(request)?
        }
        _ => {
            let retry = Verb::New.on(&name).flag(Flag::TaskBrief);
            editor::edit(&workspace, "brief.md", b"", retry, record)?
        }
    };
    let meant_for = task.target().map(|target| format!(", for {target}")).unwrap_or_default();
    let (key, branch, base) = (task.key(), task.branch(), task.base().short());
    arguments.outcome.tell(format!("Created {key} on the branch {branch}, from {base}{meant_for}"));
    attach::tell(&task, &attachments);
    notices.iter().for_each(terminal::note);
    arguments.outcome.show(&workspace, &task).and_then(|()| show_next(&workspace, &task))
}

fn task_names(workspace: &Workspace, words: &[impl AsRef<str>]) -> Result<Vec<TaskName>> {
    let words = words.iter().map(|word| word.as_ref().trim()).filter(|word| !word.is_empty());
    words.map(|word| workspace.task_name(word)).try_collect()
}

/// Enter takes the default at each question.
fn ask_for_the_rest(workspace: &Workspace, new: &mut NewTask) -> Result<()> {
    if new.category == Category::Unknown {
        let names = <Category as VariantNames>::VARIANTS;
        if let Some(index) = prompts::choose("What kind of work is it?", names)? {
            new.category = names[index].parse()?;
        }
    }
    let base =
        new.base_ref.clone().or(workspace.repo.current_branch()).unwrap_or("HEAD".to_owned());
    let known_base = |text: &str| resolve_base(workspace, Some(text)).map(|_| text.to_owned());
    new.base_ref = Some(prompts::value("Start from", Some(&base), known_base)?);
    let usual = new.usual_branch();
    let offered = new.branch.as_deref().unwrap_or(&usual);
    let branch = prompts::value("On the branch", Some(offered), |text| Ok(text.to_owned()))?;
    new.branch = Some(branch).filter(|branch| *branch != usual);
    if new.related.is_empty() && !workspace.store.tips()?.is_empty() {
        let listed = |text: &str| {
            task_names(workspace, &text.split(',').filter(|it| *it != "none").collect_vec())
        };
        new.related = prompts::value("Related tasks", Some("none"), listed)?;
    }
    let usual = roster(&RunChoices::default(), &workspace.settings)?.workers;
    if usual.is_empty() {
        return Ok(());
    }
    let known_workers = |text: &str| {
        let setup = RunChoices { workers: Some(parse_workers(text)?), ..RunChoices::default() };
        roster(&setup, &workspace.settings).map(|_| setup)
    };
    let question = "Workers, each as provider or provider:model";
    let setup = prompts::value(question, Some(&usual.iter().join(",")), known_workers)?;
    new.more.extend((setup.workers != Some(usual)).then_some(Event::Configured(setup)));
    Ok(())
}
