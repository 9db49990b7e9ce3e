//! A person's decisions: answers, a direction, a revision, revocation, closing.
//!
//! Each gives the event to record, so `Store::update` can ask again after a lost race.

pub(crate) mod after;
pub(crate) mod approve;
pub(crate) mod attach;
pub(crate) mod brief;
pub(crate) mod decider;
pub(crate) mod follow_up;
pub(crate) mod mend;
pub(crate) mod new;
pub(crate) mod note;
pub(crate) mod plan;
pub(crate) mod request;
pub(crate) mod respond;
pub(crate) mod rework;
pub(crate) mod servers;
pub(crate) mod waive;

use itertools::Itertools;

use self::approve::Consent;
use self::decider::Decider;
use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::{Flag, Verb};
use crate::input::file::Input;
use crate::model::id::Digest;
use crate::model::record::{Answer, Event, Selection, Waived};
use crate::model::task::Task;
use crate::model::text::count;
use crate::workspace::Workspace;

pub enum PersonsReply {
    Words(String),
    Recommended,
    Reframe(String),
}

impl PersonsReply {
    /// For an answer that is only files.
    pub fn see_attached() -> Self {
        Self::Words("See what is attached.".to_owned())
    }
}

/// What one command decides. It is recorded whole, or not at all.
#[derive(Debug, Clone)]
pub struct Decisions {
    pub decider: Decider,
    pub response: Option<Input>,
    /// Each with its reason.
    pub waivers: Vec<(Waived, String)>,
    pub approval: Option<Consent>,
    pub rework: Option<rework::Request>,
}

impl Decisions {
    pub fn by(decider: Decider) -> Self {
        Self { decider, response: None, waivers: Vec::new(), approval: None, rework: None }
    }

    pub fn approving(consent: Consent, decider: Decider) -> Self {
        Self { approval: Some(consent), ..Self::by(decider) }
    }

    pub fn record(&self, workspace: &Workspace, task: &Task) -> Result<Task> {
        let task = workspace.store.update(&task.name, |task| self.events(workspace, task))?;
        if task.approval().is_some() {
            workspace.mend_hooks()?;
        }
        Ok(task)
    }

    /// Those that are new to the task. Each is judged in the light of the ones before it.
    pub fn events(&self, workspace: &Workspace, task: &Task) -> Result<Vec<Event>> {
        if let Some(file) = self.response.as_ref().filter(|_| self.rework.is_none()) {
            respond::refuse_comments(workspace, task, file)?;
        }
        let mut events = match &self.response {
            Some(file) => respond::events(workspace, task, file, self.decider)?,
            None => Vec::new(),
        };
        for (subject, reason) in &self.waivers {
            events.extend(waive::event(&task.supposing(&events)?, subject, reason, self.decider)?);
        }
        if let Some(consent) = &self.approval {
            let task = task.supposing(&events)?;
            events.extend(approve::event(workspace, &task, consent, self.decider)?);
        }
        if let Some(request) = &self.rework {
            events.extend(rework::event(
                workspace,
                &task.supposing(&events)?,
                request,
                self.decider,
            )?);
        }
        Ok(events)
    }
}

/// `None` if the question has this answer already.
pub fn answer(
    task: &Task,
    id: &str,
    reply: &PersonsReply,
    rationale: Option<&str>,
    decider: Decider,
) -> Result<Option<Event>> {
    answer_with(task, id, reply, rationale, &[], decider)
}

fn answer_with(
    task: &Task,
    id: &str,
    reply: &PersonsReply,
    rationale: Option<&str>,
    attached: &[Digest],
    decider: Decider,
) -> Result<Option<Event>> {
    let questions = task.questions();
    let named = questions.iter().filter(|asked| asked.question.id == id);
    let Some(asked) = named.find_or_last(|asked| asked.is_open()) else {
        let open = questions.iter().filter(|asked| asked.is_open());
        let open = open.map(|asked| &asked.question.id).join(", ");
        let open =
            if open.is_empty() { "none is open".to_owned() } else { format!("open: {open}") };
        return Err(
            bad_input!("{} has no question {id}; {open}", task.name).hint(task.to(Verb::Status))
        );
    };
    let question = asked.question;
    let (text, reframe) = match reply {
        PersonsReply::Recommended => (question.recommended.clone(), false),
        PersonsReply::Words(text) => (decider.words(text, &format!("the answer to {id}"))?, false),
        PersonsReply::Reframe(_) if !asked.can_be_reframed() => {
            return Err(bad_input!("no writer asked {id}, so none can reframe it").hint(
                task.to(Verb::Answer).arg(id).arg("<answer>").lead("answer it in your own words"),
            ));
        }
        PersonsReply::Reframe(text) => {
            (decider.words(text, &format!("the reframing of {id}"))?, true)
        }
    };
    let rationale =
        rationale.map(|text| decider.words(text, &format!("the rationale of {id}"))).transpose()?;
    let repeats = asked.answer.is_some_and(|old| {
        (&old.text, old.reframe, &old.rationale) == (&text, reframe, &rationale)
            && attached.iter().all(|file| old.attached.contains(file))
    });
    let answer = Answer {
        question: question.id.clone(),
        saw: Digest::of(&question.text),
        text,
        rationale,
        reframe,
        channel: decider.channel,
        attached: attached.to_vec(),
    };
    Ok((!repeats).then_some(Event::Answered(answer)))
}

/// `saw` is the digest of the report that the person chose from, if they name it.
pub fn select(
    task: &Task,
    rank: usize,
    saw: Option<&str>,
    decider: Decider,
) -> Result<Option<Event>> {
    task.refuse_if_closed()?;
    let Some(ranked) = task.pipeline().ranking().filter(|ranked| !ranked.titles.is_empty()) else {
        return Err(
            refused!("{} has no directions to select from", task.name).hint(task.to(Verb::Status))
        );
    };
    if saw.is_some_and(|saw| !ranked.report.is_named_by(saw)) {
        return Err(
            refused!("the directions have changed since you saw them").hint(task.to(Verb::Report))
        );
    }
    if !(1..=ranked.titles.len()).contains(&rank) {
        let ranked = count(ranked.titles.len(), "direction");
        return Err(bad_input!("there is no direction {rank}: the report ranks {ranked}")
            .hint(task.to(Verb::Status)));
    }
    let pipeline = task.pipeline();
    // The only direction counts as chosen, but choosing it still replaces a plan for another.
    let repeats = pipeline.chosen_rank() == Some(rank)
        && (pipeline.selection().is_some() || !pipeline.is_plan_older_than_ranking());
    let selection = Selection { report: ranked.report.clone(), rank, channel: decider.channel };
    Ok((!repeats).then_some(Event::DirectionSelected(selection)))
}

pub fn revise(task: &Task, text: &str, decider: Decider) -> Result<Option<Event>> {
    let text = decider.words(text, "the revision")?;
    task.refuse_if_review("plan to revise")?;
    task.refuse_if_closed()?;
    if task.proposal().is_none() {
        let steer = task.to(Verb::Run).with(Flag::Directive, "<what you want>");
        return Err(refused!("{} has no plan to revise yet", task.name)
            .hint(steer.lead("steer its next run instead")));
    }
    let repeats = task.pipeline().revision_requests().contains(&text.as_str());
    Ok((!repeats).then_some(Event::RevisionRequested { text, channel: decider.channel }))
}

/// Withdraws the approval and every waiver. It is recorded even if this clone has none, since another
/// clone may have one.
pub fn revoke(reason: Option<&str>, decider: Decider) -> Result<Event> {
    Ok(Event::Revoked { commit: None, reason: decider.reason(reason)?, channel: decider.channel })
}

pub fn close(task: &Task, reason: Option<&str>, decider: Decider) -> Result<Option<Event>> {
    let event = Event::Closed { reason: decider.reason(reason)?, channel: decider.channel };
    Ok((!task.is_closed()).then_some(event))
}

pub fn reopen(task: &Task, decider: Decider) -> Option<Event> {
    task.is_closed().then_some(Event::Reopened { channel: decider.channel })
}
