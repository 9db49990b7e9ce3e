use super::handoff;
use super::run::{self, Means};
use crate::cli::arguments::workspace;
use crate::cli::attach::{self, AttachArgument};
use crate::cli::outsiders;
use crate::cli::terminal::{self, prompts};
use crate::commands::admin::init::set_up_unasked;
use crate::commands::decide::new::{Created, NewTask, create, resolve_base};
use crate::commands::decide::request::{self, Naming, Request};
use crate::commands::deliver::handoff::HandoffOptions;
use crate::commands::inspect::diff;
use crate::error::{Explain, Result, refused};
use crate::hint::Verb;
use crate::input::file::Input;
use crate::model::next::State;
use crate::model::task::Task;
use crate::view::patch::{coloured, stat};
use crate::workspace::Workspace;

/// Take a request or an issue all the way to a pull request
#[derive(clap::Args)]
#[command(override_usage = "git okstra do <TEXT>\n       git okstra do --issue <N|URL|KEY>")]
pub struct Arguments {
    /// What you want, in your own words
    #[arg(required_unless_present = "issue", conflicts_with = "issue")]
    text: Option<String>,
    /// Read the request from an issue, through gh, glab or okstra.issueCommand
    #[arg(long, value_name = "N|URL|KEY")]
    issue: Option<String>,
    #[command(flatten)]
    files: AttachArgument,
    /// The commit to start from [default: HEAD]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// Analyse and compare directions before planning
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    means: Means,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { text, issue, files, base_ref, full, means } = arguments;
    let mut workspace = workspace()?;
    let author = Some(means.secret.decider()?).filter(|_| issue.is_none());
    resolve_base(&workspace, base_ref.as_deref())?;
    let request = match issue {
        Some(reference) => request::from_issue(&workspace, &reference)?,
        None => Request::plain(Input::from_bytes(text.unwrap_or_default(), "the request")?, None),
    };
    let attachments = files.read(&workspace)?;
    let allow_secret = means.secret.allow_secret;
    let ticket = request.ticket.clone();
    let task = match request::name(&workspace, &request.brief, ticket.as_ref(), allow_secret)? {
        Naming::Begun(task) => {
            terminal::note(format!("Going on with {}, which has this request.", task.name));
            attach::add(&workspace, task, &attachments)?
        }
        Naming::Free(name) => {
            means.require_agents(&workspace)?;
            let brief = outsiders::brief_of(&workspace, request)?;
            set_up_unasked(&workspace, &|line| terminal::note(line))?;
            workspace = self::workspace()?;
            let new = NewTask { base_ref, ticket, allow_secret, ..NewTask::new(name, brief) };
            let new = NewTask { attachments: attachments.clone(), author, ..new };
            let Created { task, notices } = create(&workspace, new)?;
            terminal::note(format!("Created the task {}", task.name.short()));
            attach::tell(&task, &attachments);
            notices.iter().for_each(terminal::note);
            task
        }
    };
    let route =
        if full { Some("--full") } else { task.setup().route.is_none().then_some("--quick") };
    let mut run = means.for_run(&task, route)?;
    run.sees_it_through = true;
    run::run(run)?;
    let task = workspace.store.load(&task.name)?;
    match workspace.terminal && workspace.next(&task)?.state == State::Verified {
        true => offer_pull_request(&workspace, &task),
        false => Ok(()),
    }
}

/// Shows a verified task's change, and hands it off on a yes.
fn offer_pull_request(workspace: &Workspace, task: &Task) -> Result<()> {
    let change = diff::of_task(workspace, task)?;
    terminal::note_styled(format!("\n{}\n\n{}\n ", coloured(&change.patch), stat(&change.files)));
    let verdict = workspace.facts(task)?.verdict(task);
    let notices = verdict.iter().flat_map(|verdict| &verdict.value.assessment.notices);
    terminal::note(format!("{} [verified]: {}", task.name, workspace.next(task)?.reason));
    notices.for_each(|notice| terminal::note(format!("  {notice}")));
    let is_open = task.delivery().last_handoff(None).is_some_and(|it| it.pull_request.is_some());
    let question = if is_open { "Update the pull request?" } else { "Open the pull request?" };
    prompts::drop_type_ahead();
    if workspace.remote_of(task)?.is_some() && prompts::confirm(question, false)? {
        // What is pushed is what was shown.
        let task = &workspace.store.load(&task.name)?;
        if diff::of_task(workspace, task)?.patch != change.patch {
            return Err(refused!("the change is no longer the one shown").hint(task.to(Verb::Diff)));
        }
        handoff::deliver(workspace, task, &HandoffOptions::default(), false)?;
        terminal::hints(&[task.to(Verb::Wait)]);
        return Ok(());
    }
    let fix = task.to(Verb::Fix).arg("<what to change>").lead("or have it changed");
    terminal::hints(&[task.to(Verb::Handoff), fix]);
    Ok(())
}
