//! Plan verification: each reviewer judges the items that have no judgement yet.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::answers;
use super::related::RELATED;
use crate::agent::dispatch::{Data, Run, or_silence};
use crate::error::{Result, Silence, bail};
use crate::model::id::Digest;
use crate::model::phase::Route;
use crate::model::plan::Plan;
use crate::model::plan::items::PlanItem;
use crate::model::plan::review::{ItemStance, ItemVote, JudgedItem, PlanReview};
use crate::model::report::accounting::exactly_once;
use crate::model::report::planning::Reading;
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;
use crate::sys::threads::side_by_side;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Votes {
    /// One for each entry of `items`.
    pub votes: Vec<ItemVote>,
}

/// `None` if the review is skipped. Unchanged items keep their judgements from `earlier`.
/// An opposed one is judged again after any change, since its remedy may lie in another item.
pub fn review(
    run: &Run,
    data: &Data,
    route: Route,
    plan: &Plan,
    reading: &Reading,
    earlier: Option<(&Plan, &PlanReview)>,
) -> Result<Option<PlanReview>> {
    let (task, setup) = (&run.task, run.task.setup());
    let seats = run.session.roster.plan_reviewers(route)?;
    if setup.skip_plan_verification || seats.is_empty() {
        return Ok(None);
    }
    let is_revised = earlier.is_some_and(|(before, _)| before != plan);
    let judged = || earlier.iter().flat_map(|(_, review)| &review.items);
    let carry_over = |PlanItem { id, subject, content }: PlanItem| {
        let digest = Digest::of_value(&(content, &task.brief().source, setup.generation));
        let mut same = judged().find(|old| old.id == id && old.digest == digest).cloned();
        same.iter_mut()
            .for_each(|item| item.hear(task.answer_to(&item.question().text).as_deref()));
        let unjudged = JudgedItem { id, subject, digest, votes: Vec::new(), overruled: false };
        same.filter(|item| !(is_revised && item.is_opposed())).unwrap_or(unjudged)
    };
    let requirements = reading.drafted().unwrap_or_else(|| task.requirements());
    let items = reading_item(reading).into_iter().chain(plan.items(&requirements));
    let mut items = items.map(carry_over).collect_vec();
    let open = items.iter().filter(|item| item.votes.is_empty()).collect_vec();
    if open.is_empty() {
        return Ok(Some(PlanReview::new(items)));
    }
    let shown = open.iter().map(|item| {
        let before = judged().filter(|old| old.id == item.id).flat_map(JudgedItem::objections);
        let before = before.map(|vote| &vote.reason).collect_vec();
        json!({"id": item.id, "judge": item.subject, "earlierObjections": before})
    });
    let data = data
        .clone()
        .without(&["glossary", "memory", RELATED, "causes", "discovery"])
        .with("answers", answers(run, |_| true))
        .with("revisionRequests", task.pipeline().revision_requests())
        .with("isDrafted", reading_item(reading).is_some())
        .with("plan", plan)
        .with("items", shown.collect_vec());
    let open = open.into_iter().map(|item| item.id.clone()).collect_vec();
    let ballots = side_by_side(&seats, |seat| or_silence(judge(run, seat, data.clone(), &open)));
    let ballots: Vec<_> = ballots.into_iter().try_collect()?;
    if ballots.iter().all(Result::is_err) {
        return Ok(Some(PlanReview::new(items)));
    }
    for (seat, ballot) in seats.iter().zip(ballots) {
        for item in items.iter_mut().filter(|item| open.contains(&item.id)) {
            let cast = ballot.iter().flatten().find(|it| it.item.eq_ignore_ascii_case(&item.id));
            let vote = cast.cloned().unwrap_or(ItemVote {
                item: item.id.clone(),
                seat: String::new(),
                vote: ItemStance::Unchecked,
                reason: "Its call failed.".to_owned(),
                evidence: Vec::new(),
            });
            item.votes.push(ItemVote { seat: seat.name.clone(), ..vote });
        }
    }
    Ok(Some(PlanReview::new(items)))
}

/// What the planner drafted is judged like its plan.
fn reading_item(reading: &Reading) -> Option<PlanItem> {
    (reading.category.is_some() || !reading.requirements.is_empty()).then(|| PlanItem {
        id: "P-Brief-1".to_owned(),
        subject: "the requirements and the category".to_owned(),
        content: json!([reading.drafted(), reading.category]),
    })
}

fn judge(run: &Run, seat: &Seat, data: Data, open: &[String]) -> Result<Vec<ItemVote>> {
    let ask = run.question_for(seat, Role::PlanReviewer, "plan-reviewer", data);
    let validate = |Votes { votes }: &mut Votes| {
        let named = votes.iter().map(|vote| vote.item.as_str());
        let mut problems = exactly_once("votes", named, open.iter().map(String::as_str));
        let rejections = votes.iter().filter(|vote| vote.vote == ItemStance::Reject);
        let bare = rejections.filter(|vote| vote.reason.trim().is_empty());
        problems.extend(bare.map(|vote| format!("the rejection of {} has no reason", vote.item)));
        // As a failure it is asked again by the next run, where an answer would be reused.
        if problems.is_empty() && votes.iter().all(|vote| vote.vote == ItemStance::Unchecked) {
            bail!(Silence("it could check no item".into()));
        }
        Ok(problems)
    };
    run.ask(ask, validate).map(|answer| answer.votes)
}
