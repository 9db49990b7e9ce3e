//! A request that comes without a name, or from an issue tracker.

use itertools::Itertools;

use super::brief;
use crate::error::{Context, Explain, Result, anyhow, bad_input};
use crate::input::file::Input;
use crate::model::id::{Digest, TaskName, fold_name};
use crate::model::record::Ticket;
use crate::model::task::Task;
use crate::model::text::excerpt;
use crate::sys::forge::{HostedProject, Voice, read_issue};
use crate::sys::process;
use crate::workspace::Workspace;

const NAME_CHARS: usize = 32;
const FILLERS: &str = "a an the of to in on at for and or is are be it its that this with when \
    should must please we i";

pub enum Naming {
    Free(TaskName),
    /// An unfinished task has this very request, or this ticket.
    Begun(Task),
}

/// A name made of the ticket's key and the first telling words of the title.
pub fn name(
    workspace: &Workspace,
    request: &Input,
    ticket: Option<&Ticket>,
    allow_secret: bool,
) -> Result<Naming> {
    let title = brief::read(request, allow_secret)?.brief.title;
    let (stem, source) = (stem(&title, ticket.map(Ticket::key)), Digest::of(&request.bytes));
    for number in 1.. {
        let id = if number == 1 { stem.clone() } else { format!("{stem}-{number}") };
        let namesakes = workspace.store.index().tasks_with_id(&id)?;
        if namesakes.is_empty() {
            return Ok(Naming::Free(id.parse()?));
        }
        for task in namesakes.iter().filter_map(|name| workspace.store.load(name).ok()) {
            let is_same =
                task.brief().source == source || (ticket.is_some() && task.ticket() == ticket);
            if is_same && !workspace.next(&task)?.state.is_over() {
                return Ok(Naming::Begun(task));
            }
        }
    }
    unreachable!("some number is free")
}

fn stem(title: &str, key: Option<String>) -> String {
    let words = |text: &str| {
        let folded = fold_name(text).replace(['\'', '’'], "");
        let words = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| word.chars().take(NAME_CHARS / 2).collect::<String>()).collect_vec()
    };
    let mut chosen = words(&key.unwrap_or_default());
    let is_telling = |word: &String| !FILLERS.split_whitespace().contains(word.as_str());
    let title = words(title);
    for word in title.strip_prefix(&chosen[..]).unwrap_or(&title).iter().filter(|it| is_telling(it))
    {
        if chosen.iter().chain([word]).join("-").chars().count() > NAME_CHARS {
            break;
        }
        chosen.push(word.clone());
    }
    Some(chosen.join("-"))
        .filter(|stem| stem.parse::<TaskName>().is_ok())
        .unwrap_or("task".to_owned())
}

/// What a new task is made from.
pub struct Request {
    pub brief: Input,
    pub ticket: Option<Ticket>,
    /// The comments of outsiders, which `brief` lacks, and the brief that has them too.
    pub with_outsiders: Option<(Vec<String>, Input)>,
}

impl Request {
    pub fn plain(brief: Input, ticket: Option<Ticket>) -> Self {
        Self { brief, ticket, with_outsiders: None }
    }
}

pub fn from_issue(workspace: &Workspace, reference: &str) -> Result<Request> {
    let (reference, remotes) = (reference.trim(), workspace.repo.remotes());
    let origin = format!("issue {reference}");
    let command = workspace.settings.issue_command.as_deref();
    if let Some(command) = command.filter(|_| HostedProject::of_issue(reference).is_none()) {
        let key = ticket_key(reference)?;
        let text = from_tracker(workspace, command, &key)?;
        return Ok(Request::plain(Input::from_bytes(text, origin)?, Some(Ticket::Key(key))));
    }
    // In a fork, the issues are those of the project that it was made of.
    let urls = remotes.source(None)?.map(|remote| remotes.urls(&remote)).unwrap_or_default();
    let url = urls.iter().find(|url| HostedProject::parse(url).is_some());
    let mut issue = read_issue(workspace.directory(), reference, url.map(String::as_str))?;
    let whole = Input::from_bytes(issue.brief(), &origin)?;
    let outsiders = issue.comments.extract_if(.., |comment| comment.voice != Voice::Member);
    let words = outsiders.map(|comment| comment.quoted()).collect_vec();
    Ok(Request {
        brief: Input::from_bytes(issue.brief(), origin)?,
        ticket: HostedProject::of_issue(&issue.url).map(|_| Ticket::Issue(issue.url.clone())),
        with_outsiders: (!words.is_empty()).then_some((words, whole)),
    })
}

/// The key itself, or the one in a ticket's address.
fn ticket_key(reference: &str) -> Result<String> {
    let usual = regex::Regex::new(r"\b[A-Z][A-Z0-9_]*-[0-9]+\b").expect("it is valid");
    let path = reference.trim_start_matches('#').split(['?', '#']).next().unwrap_or_default();
    let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let key = usual.find(reference).map_or(last, |found| found.as_str());
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !is_plain || key.len() > NAME_CHARS || !key.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        return Err(bad_input!("{reference:?} names no ticket")
            .hint("give its key or its address, such as: --issue SHOP-42"));
    }
    Ok(key.to_owned())
}

/// As git does with an alias, the key is added as an argument, unless the command places it itself.
fn from_tracker(workspace: &Workspace, command: &str, key: &str) -> Result<Vec<u8>> {
    let places_it = ["$1", "${1", "$@"].iter().any(|it| command.contains(it));
    let script = if places_it { command.to_owned() } else { format!("{command} \"$@\"") };
    let mut shell = process::command("sh");
    shell.current_dir(workspace.directory()).args(["-c", &script, "okstra.issueCommand", key]);
    let output = process::output(&mut shell, b"").context("cannot run okstra.issueCommand")?;
    if !output.status.success() {
        let reason = excerpt(&String::from_utf8_lossy(&output.stderr), 400);
        return Err(anyhow!("okstra.issueCommand failed for {key} ({}): {reason}", output.status)
            .hint("git config --show-origin okstra.issueCommand"));
    }
    Ok(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_short_and_starts_with_the_key() {
        let named = |title, key: Option<&str>| stem(title, key.map(str::to_owned));
        assert_eq!(named("An empty name must be refused", None), "empty-name-refused");
        assert_eq!(named("Don't crash on `--help`!", Some("42")), "42-dont-crash-help");
        assert_eq!(named("SHOP-7: Sessions expire", Some("SHOP-7")), "shop-7-sessions-expire");
        assert_eq!(named("세션이 만료된다", None), "세션이-만료된다");
        assert_eq!(named("🎉 ../..", None), "task");
        assert!(named(&"word ".repeat(99), None).len() <= NAME_CHARS);
    }

    #[test]
    fn a_key_is_found_in_an_address_and_is_never_an_option_or_shell_text() {
        for reference in
            ["SHOP-7", "https://x.example/browse/SHOP-7?a=1", "https://x.example/i/SHOP-7/a-title"]
        {
            assert_eq!(ticket_key(reference).unwrap(), "SHOP-7");
        }
        assert_eq!(ticket_key("#12").unwrap(), "12");
        assert!(["", "--all", "a b", "$(x)"].iter().all(|bad| ticket_key(bad).is_err()));
    }
}
