//! Moves a follow-up task to another revision. What a person wrote into its brief goes along.

use super::Table;
use super::follow_up::{at, link_of, newest_after};
use super::publish::revision;
use crate::commands::decide::brief;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::input::file::Input;
use crate::model::discussion::{Link, LinkState, turns};
use crate::model::id::Digest;
use crate::model::record::discussion::{Edition, Pin, Step};
use crate::model::record::ledger::events;
use crate::model::record::{BriefSet, Event};
use crate::model::task::Task;
use crate::model::text::shell_path;
use crate::store::Addition;
use crate::store::local::Local;
use crate::sys::git::merge_text;

const YOURS: &str = "your brief";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Choice {
    Adopt,
    Keep,
}

impl Table<'_> {
    /// Records the person's choice on the newest revision. `resolved` is the brief that they
    /// have made of a conflict.
    pub fn apply(&mut self, choice: Choice, resolved: Option<&Input>) -> Result<()> {
        let link = link_of(&self.task)?;
        let newest =
            at(self.workspace, &link.pin.discussion, |_, source| newest_after(source, &link))?;
        let channel = self.decider.channel();
        self.task = self.workspace.store.update(&self.task.name, |task| {
            let link = link_of(task)?;
            let (mut events, edition) = match (choice, link.state(Some(&newest))) {
                (_, LinkState::Current)
                | (Choice::Keep, LinkState::Kept)
                | (Choice::Adopt, LinkState::AmendmentPending) => return Ok(Addition::default()),
                (Choice::Keep, _) => {
                    let kept = Step::Kept { revision: newest.digest.clone() }.event(Some(channel));
                    let events = [restored(task, &link), vec![kept]].concat();
                    if resolved.is_none() && !is_edited_while_amending(task, &link) {
                        return Ok(events.into());
                    }
                    (events, &link.pin.revision)
                }
                (Choice::Adopt, _) => {
                    let pin = Pin { revision: newest.clone(), ..link.pin.clone() };
                    let step = if task.proposal().is_some() { Step::Amending } else { Step::Pinned };
                    (vec![step(pin).event(Some(channel))], &newest)
                }
            };
            let text = match resolved {
                Some(input) => input.clone(),
                None => self.merged_brief(task, &link, edition)?,
            };
            let set = self.read_merged(&text, choice, resolved.is_some())?;
            events.push(brief::event(task, set));
            if choice == Choice::Adopt && task.proposal().is_some() {
                let text = format!(
                    "The brief now follows from revision {} of its discussion. Amend the plan to fit it.",
                    newest.number
                );
                events.push(Event::RevisionRequested { text, channel });
            }
            Ok(Addition { events, files: vec![text.bytes] })
        })?;
        Ok(())
    }

    /// The brief that `edition` gives, with the person's edits of the present one.
    fn merged_brief(&self, task: &Task, link: &Link, edition: &Edition) -> Result<Input> {
        let given = |edition| {
            at(self.workspace, &link.pin.discussion, |there, source| {
                revision(there, &source.name, edition)?.brief(&task.name)
            })
        };
        let present = self.workspace.store.file(&task.name, &task.brief().source)?;
        let present = Input::from_bytes(present, "the brief")?.text;
        let merged = merge_text(
            &given(link.pending.as_ref().unwrap_or(&link.pin.revision))?,
            (YOURS, &format!("{}\n", present.trim_end())),
            (&format!("revision {}", edition.number), &given(edition)?),
        )?;
        Input::from_bytes(merged, "the new brief")
    }

    /// A text that will not do is left in a file, for the person to mend.
    fn read_merged(&self, text: &Input, choice: Choice, is_resolved: bool) -> Result<BriefSet> {
        let read = match text.text.contains(&format!("<<<<<<< {YOURS}")) {
            true => Err(refused!(
                "your edits of the brief conflict with the revision, at each <<<<<<< mark"
            )),
            false => brief::read(text, self.decider.allow_secret),
        };
        read.or_else(|error| {
            if is_resolved {
                return Err(error);
            }
            let local = &self.workspace.store.local;
            // Named by its content, and never written twice: the person may be editing it.
            let name = format!("brief-{}.md", Digest::of(&text.bytes).short());
            let relative = Local::of_task(&self.task.name).join(name);
            if !local.path(&relative).exists() {
                local.write(&relative, &text.bytes)?;
            }
            let file = shell_path(&local.path(relative));
            let message = format!("{error:#}\nNothing has changed. Fix this file first: {file}");
            let again = self.task.to(Verb::DiscussApply).with(Flag::Choice, choice);
            let hints = [again.flag(Flag::From).raw(file)].into_iter().chain(error.hints());
            Err(error.reworded(message).with_hints(hints))
        })
    }
}

/// The events that restore the brief and the plan from before an amendment began.
fn restored(task: &Task, link: &Link) -> Vec<Event> {
    let Some(since) = link.amending_since else { return Vec::new() };
    let brief = events!(task.ledger, Event::BriefSet(set) => set).rfind(|set| set.position < since);
    let plan =
        events!(task.ledger, Event::PlanSet(plan) => plan).rfind(|plan| plan.position < since);
    let brief = brief.map(|set| Event::BriefSet(BriefSet::clone(&set)));
    brief.into_iter().chain(plan.map(|plan| Event::PlanSet(plan.value.clone()))).collect()
}

/// Each amendment sets one brief, so any further one is the person's.
fn is_edited_while_amending(task: &Task, link: &Link) -> bool {
    link.amending_since.is_some_and(|since| {
        let briefs = events!(task.ledger, Event::BriefSet(set) => set);
        let amendments = turns(task).filter(|turn| matches!(turn.step, Step::Amending(_)));
        briefs.filter(|set| set.position >= since).count()
            > amendments.filter(|turn| turn.position >= since).count()
    })
}
