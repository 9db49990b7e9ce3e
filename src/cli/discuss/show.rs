//! The subcommands that only read.

use std::io::IsTerminal;

use itertools::Itertools;
use serde_json::json;

use super::arguments::Showing;
use crate::cli::terminal;
use crate::discuss::follow_up::{Standing, standings};
use crate::discuss::{publish, text as view};
use crate::error::Result;
use crate::hint::{Flag, Verb};
use crate::model::discussion::{Discussion, LinkState, turns};
use crate::model::record::discussion::Edition;
use crate::model::task::Task;
use crate::model::text::{excerpt, one_line};
use crate::view::spelling::spell;

pub fn status(showing: &Showing) -> Result<()> {
    let (_, task) = showing.task.open()?;
    if !showing.format.json {
        return standing(&task);
    }
    let discussion = Discussion::of(&task)?;
    let (question, commands) = discussion.next_question(&task);
    let revisions = discussion.editions.iter().map(|(edition, memory)| {
        json!({"number": edition.number, "digest": edition.digest, "memory": memory})
    });
    terminal::json(&json!({
        "task": task.key(),
        "subject": discussion.draft().subject,
        "complete": discussion.is_complete,
        "participants": discussion.seats().iter().map(|seat| &seat.name).collect_vec(),
        "researched": discussion.is_researched(&task),
        "failure": discussion.failure,
        "gaps": discussion.gaps().iter().map(ToString::to_string).collect_vec(),
        "revisions": revisions.collect_vec(),
        "next": {"question": question, "commands": commands.iter().map(spell).collect_vec()},
    }))
}

pub fn standing(task: &Task) -> Result<()> {
    let discussion = Discussion::of(task)?;
    terminal::page(view::status(task, &discussion));
    terminal::hints(&discussion.next_question(task).1);
    Ok(())
}

pub fn findings(task: &Task) -> Result<()> {
    let cycle = Discussion::of(task)?.draft().cycle;
    cycle.iter().for_each(|cycle| terminal::page(format!("\n{}", view::findings(cycle))));
    Ok(())
}

pub fn draft(showing: &Showing) -> Result<()> {
    let (_, task) = showing.task.open()?;
    let discussion = Discussion::of(&task)?;
    let draft = discussion.draft();
    if showing.format.json {
        return terminal::json(&json!({"version": draft.version(), "draft": draft}));
    }
    terminal::page(view::draft(&draft));
    if discussion.is_complete || !discussion.gaps().is_empty() {
        return super::ask_next(&task);
    }
    let confirm =
        task.to(Verb::DiscussConfirmCompletion).with(Flag::Version, draft.version().short());
    terminal::hints(&[
        confirm.with(Flag::Direction, "<the way to go>").with(Flag::AcceptRisk, "<a risk>"),
        "or with --no-risks, if you see none".into(),
    ]);
    Ok(())
}

pub fn record(showing: &Showing) -> Result<()> {
    let (_, task) = showing.task.open()?;
    Discussion::of(&task)?;
    if !showing.format.json {
        terminal::page(view::record(&task));
        return Ok(());
    }
    let steps = turns(&task).map(|turn| {
        let record = &turn.entry.record;
        json!({"at": record.at, "by": record.by, "channel": turn.channel, "step": turn.step})
    });
    terminal::json(&steps.collect_vec())
}

pub fn revision(showing: &Showing, name: Option<&str>) -> Result<()> {
    let (workspace, task) = showing.task.open()?;
    let edition = Discussion::of(&task)?.edition(&task, name)?.clone();
    let read = || publish::revision(&workspace, &task.name, &edition);
    match showing.format.json {
        true if std::io::stdout().is_terminal() => terminal::json(&read()?)?,
        // Into a file or a pipe go the very bytes that the digest names.
        true => terminal::out_bytes(&workspace.store.file(&task.name, &edition.digest)?),
        false => terminal::page(view::revision(&edition, &read()?)),
    }
    Ok(())
}

pub fn links(showing: &Showing, with_impact: bool) -> Result<()> {
    let (workspace, task) = showing.task.open()?;
    let standings = standings(&workspace, &task)?;
    if showing.format.json {
        return terminal::json(&standings);
    }
    if standings.is_empty() {
        terminal::note("No task follows from it yet.");
    }
    for standing in &standings {
        terminal::page(link(standing));
        if with_impact {
            impact(standing).iter().for_each(|line| terminal::page(format!("  {line}")));
        }
    }
    let waiting = standings.iter().find_map(|Standing { follow_up, state, .. }| match state {
        LinkState::Behind if with_impact => {
            let apply = |choice| follow_up.to(Verb::DiscussApply).with(Flag::Choice, choice);
            Some(vec![apply("adopt"), apply("keep").lead("or")])
        }
        LinkState::Behind => Some(vec![task.to(Verb::DiscussImpact)]),
        LinkState::AmendmentPending => Some(vec![follow_up.to(Verb::Run)]),
        _ => None,
    });
    terminal::hints(&waiting.unwrap_or_default());
    Ok(())
}

fn link(Standing { follow_up, state, pinned, newest, problem, .. }: &Standing) -> String {
    let number = |edition: &Option<Edition>| {
        edition.as_ref().map_or("unknown".to_owned(), |each| each.number.to_string())
    };
    let (pinned, newest) = (number(pinned), number(newest));
    let problem = problem.iter().map(|problem| format!("\n  {}", one_line(problem))).join("");
    format!("{follow_up}: {state}; pinned revision: {pinned}, newest: {newest}{problem}")
}

fn impact(standing: &Standing) -> Vec<String> {
    let Some(differences) = &standing.differences else {
        return vec!["impact: unknown".to_owned()];
    };
    let mut lines =
        Vec::from_iter(differences.is_empty().then(|| "nothing differs for it".to_owned()));
    for each in differences {
        for (sign, text) in [('-', &each.before), ('+', &each.after)] {
            lines.extend(
                text.iter().map(|text| format!("{sign} {}: {}", each.id, excerpt(text, 400))),
            );
        }
    }
    let stages = standing.stages.iter().flatten();
    lines.extend(stages.map(|title| format!("this touches the stage: {}", one_line(title))));
    lines
}
