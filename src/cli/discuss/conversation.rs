//! A discussion on a terminal: one question at a time, and a menu behind each.

use std::path::Path;

use itertools::Itertools;
use strum::{Display, VariantArray};

use super::arguments::Spending;
use super::{add, add_material, address, complete, follow_up, recover, research, show, withdraw};
use crate::agent::provider::{self, Provider};
use crate::cli::terminal::{self, prompts};
use crate::discuss::research::Recovery;
use crate::discuss::{Table, publish, text as view};
use crate::error::{Error, Explain, Result};
use crate::hint::Verb;
use crate::model::discussion::{Completion, Failure, Gap};
use crate::model::question::Question;
use crate::model::record::discussion::{Kind, Side};
use crate::sys::process::interrupt;

#[derive(Clone, Copy, PartialEq, Display, VariantArray)]
enum Move {
    #[strum(to_string = "Go on with the next question")]
    GoOn,
    #[strum(to_string = "Read the draft, and complete the discussion")]
    Complete,
    #[strum(to_string = "Have the participants study what has been said")]
    Research,
    #[strum(to_string = "Ask all participants")]
    Ask,
    #[strum(to_string = "Ask one participant")]
    Address,
    #[strum(to_string = "Add a requirement")]
    Requirement,
    #[strum(to_string = "Add something that is in scope")]
    Inside,
    #[strum(to_string = "Add something that is out of scope")]
    Outside,
    #[strum(to_string = "Record a decision")]
    Decide,
    #[strum(to_string = "Give them a file to read")]
    Material,
    #[strum(to_string = "Withdraw something")]
    Withdraw,
    #[strum(to_string = "Read the draft")]
    Draft,
    #[strum(to_string = "Make a task of what was settled")]
    FollowUp,
    #[strum(to_string = "Read the revision")]
    Revision,
    #[strum(to_string = "Reopen the discussion")]
    Reopen,
    #[strum(to_string = "Leave; all is saved")]
    Leave,
}

/// Why an exchange ended early.
enum Leaving {
    /// The person passed, with Escape or an empty line.
    Passed,
    Left,
    /// The terminal cannot be read.
    Broken(Error),
    Fault(Error),
}

type OrStop<T = ()> = Result<T, Leaving>;

pub fn hold(table: &mut Table, spending: &Spending) -> Result<()> {
    let names = table.discussion()?.seats().into_iter().map(|seat| seat.name).join(", ");
    terminal::note(format!("With {names}. Escape in a list, or an empty line, opens the menu."));
    show::findings(&table.task)?;
    if let Some(failure) = table.discussion()?.failure {
        terminal::note(Gap::Failure(failure).to_string());
    }
    let mut wants_menu = false;
    loop {
        let discussion = table.discussion()?;
        let gap = discussion.gaps().into_iter().next();
        let gap = gap.filter(|_| !(wants_menu || discussion.is_complete));
        terminal::note("");
        let outcome = match &gap {
            Some(gap) => close(gap, table, spending),
            None => menu(table, spending),
        };
        wants_menu = gap.is_some() && matches!(outcome, Err(Leaving::Passed));
        match outcome {
            Ok(()) | Err(Leaving::Passed) => {}
            Err(Leaving::Broken(error)) => return Err(error.hint(table.task.to(Verb::Discuss))),
            Err(Leaving::Fault(error)) if interrupt::requested() => return Err(error),
            Err(Leaving::Fault(error)) => {
                // The conversation itself offers those ways on, but not a login's fix.
                let mut hints = error.hints();
                hints.retain(|hint| hint.action().is_none_or(|it| it.verb < Verb::Discuss));
                terminal::report(&error.with_hints(hints));
            }
            Err(Leaving::Left) => {
                if !discussion.is_complete {
                    terminal::hints(&[table.task.to(Verb::Discuss)]);
                }
                return Ok(());
            }
        }
    }
}

fn close(gap: &Gap, table: &mut Table, spending: &Spending) -> OrStop {
    let question = gap.question(&table.task);
    match gap {
        Gap::Subject => {
            terminal::note(question);
            let way = pick("The subject", &["Yes, that is it", "Let me put it differently"])?;
            let own = (way == 1).then(|| line("The subject")).transpose()?;
            table.confirm_subject(own.as_deref())?;
        }
        Gap::Cycle => {
            let ways = [format!("Yes ({})", cost(table)?), "Not yet".to_owned()];
            if pick(&question, &ways)? == 1 {
                return Err(Leaving::Passed);
            }
            research(table, None, spending)?;
        }
        Gap::Failure(failure) => recover(table, &recovery(table, failure)?, None, spending)?,
        Gap::Question(asked) => {
            terminal::page_note(question);
            answer(table, asked)?;
        }
        Gap::Requirement => add(table, Kind::Requirement { follow_up: None }, &line(&question)?)?,
        &Gap::Scope(side) => add(table, Kind::Scope { side }, &line(&question)?)?,
    }
    Ok(())
}

fn recovery(table: &Table, failure: &Failure) -> OrStop<Recovery> {
    let who = failure.participants.join(" and ");
    let mut ways = vec!["Try again".to_owned()];
    if !who.is_empty() {
        ways.extend([format!("Replace {who}"), format!("Go on without {who}")]);
    }
    Ok(match pick("How shall it go on?", &ways)? {
        0 => Recovery::Retry,
        1 => {
            let settings = &table.workspace.settings;
            let mut names = provider::names(settings);
            names.retain(|name| {
                Provider::named(name, settings).and_then(|it| it.require_installed()).is_ok()
            });
            names.sort_by_key(|name| failure.participants.iter().any(|failed| failed == name));
            let ways = [&names[..], &["Another, as provider:model"]].concat();
            Recovery::Replace(match names.get(pick("With whom?", &ways)?) {
                Some(name) => name.parse()?,
                None => line("The provider and its model")?.parse()?,
            })
        }
        _ => Recovery::Reduce,
    })
}

fn answer(table: &mut Table, question: &Question) -> OrStop {
    let offered = question.offers();
    let ways = offered.iter().copied().chain(["In my own words", "Leave this question out"]);
    match pick("Your answer", &ways.collect_vec())? {
        index if index < offered.len() => table.answer(&question.id, Some(offered[index]))?,
        index if index == offered.len() => {
            table.answer(&question.id, Some(&line("Your words")?))?
        }
        _ => withdraw(table, &question.id)?,
    }
    Ok(())
}

fn menu(table: &mut Table, spending: &Spending) -> OrStop {
    let discussion = table.discussion()?;
    let (draft, is_ready) = (discussion.draft(), discussion.gaps().is_empty());
    let is_offered = |each: &&Move| match each {
        Move::Leave => true,
        Move::FollowUp | Move::Revision | Move::Reopen => discussion.is_complete,
        _ if discussion.is_complete => false,
        Move::GoOn | Move::Draft => !is_ready,
        Move::Complete => is_ready,
        Move::Research => !discussion.is_researched(&table.task),
        Move::Withdraw => !draft.items.is_empty(),
        _ => true,
    };
    let moves = Move::VARIANTS.iter().filter(is_offered).collect_vec();
    let cost = cost(table)?;
    let ways = moves.iter().map(|each| match each {
        Move::Research | Move::Ask => format!("{each} ({cost})"),
        _ => each.to_string(),
    });
    let chosen = match pick("What next?", &ways.collect_vec()) {
        Err(Leaving::Passed) => Move::Leave,
        picked => *moves[picked?],
    };
    match chosen {
        Move::GoOn => {}
        Move::Research => research(table, None, spending)?,
        Move::Complete => conclude(table)?,
        Move::Ask => research(table, Some(&line("Your question")?), spending)?,
        Move::Address => {
            let names = discussion.seats().into_iter().map(|seat| seat.name).collect_vec();
            address(table, &names[pick("Whom?", &names)?], &line("Your question")?, spending)?;
        }
        Move::Requirement => close(&Gap::Requirement, table, spending)?,
        Move::Inside => close(&Gap::Scope(Side::In), table, spending)?,
        Move::Outside => close(&Gap::Scope(Side::Out), table, spending)?,
        Move::Decide => {
            let text = line("What do you decide?")?;
            let reason = optional_line("Why? (may be left empty)")?;
            add(table, Kind::Decision { reason }, &text)?;
        }
        Move::Material => add_material(table, Path::new(&line("The file")?), None)?,
        Move::Withdraw => {
            let items = draft.items.iter().map(|item| format!("{} {}", item.id, item.content.text));
            withdraw(table, &draft.items[pick("Which?", &items.collect_vec())?].id)?;
        }
        Move::Draft => terminal::page(view::draft(&draft)),
        Move::Revision => {
            let edition = discussion.edition(&table.task, None)?;
            let revision = publish::revision(table.workspace, &table.task.name, edition)?;
            terminal::page(view::revision(edition, &revision));
        }
        Move::FollowUp => {
            follow_up(table, &line("Name the task, such as auth/timeout")?.parse()?, None, None)?
        }
        Move::Reopen => table.reopen(&line("What has changed?")?)?,
        Move::Leave => return Err(Leaving::Left),
    }
    Ok(())
}

/// The version that is confirmed is that of the very text that was shown.
fn conclude(table: &mut Table) -> OrStop {
    let draft = table.discussion()?.draft();
    terminal::page(format!("{}\n ", view::draft(&draft)));
    let direction = line("Which way shall the work go?")?;
    let mut accepted_risks = Vec::new();
    while let Some(risk) = optional_line("A risk that you accept (empty if no more)")? {
        accepted_risks.push(risk);
    }
    if pick("Publish this draft? A revision never changes", &["Not yet", "Publish it"])? == 1 {
        let version = draft.version().to_string();
        complete(table, &Completion { version, direction, accepted_risks })?;
    }
    Ok(())
}

/// Of one cycle in which nothing is split or repaired.
fn cost(table: &Table) -> Result<String> {
    let seats = table.discussion()?.participants.len();
    Ok(format!("about {} model calls", if seats > 1 { 2 * seats + 1 } else { 2 }))
}

fn pick(prompt: &str, ways: &[impl std::fmt::Display]) -> OrStop<usize> {
    prompts::choose(prompt, ways).map_err(Leaving::Broken)?.ok_or(Leaving::Passed)
}

fn line(prompt: &str) -> OrStop<String> {
    optional_line(prompt)?.ok_or(Leaving::Passed)
}

fn optional_line(prompt: &str) -> OrStop<Option<String>> {
    prompts::line(prompt).map_err(Leaving::Broken)
}

impl From<Error> for Leaving {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}
