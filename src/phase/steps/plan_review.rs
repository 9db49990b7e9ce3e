//! Plan verification: each reviewer judges the items that have no judgement yet.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::answers;
use super::or_silence;
use crate::dispatch::{Data, Run, side_by_side};
use crate::domain::error::Result;
use crate::domain::id::Digest;
use crate::domain::phase::Route;
use crate::domain::plan::Plan;
use crate::domain::plan::items::Item;
use crate::domain::plan::review::{ItemVote, JudgedItem, PlanReview};
use crate::domain::report::accounting::exactly_once;
use crate::domain::worker::Role;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Votes {
    /// One for each entry of `items`.
    pub votes: Vec<ItemVote>,
}

/// `None` if verification is skipped. Judgements in `earlier` stand for items that are unchanged.
pub fn review(
    run: &Run,
    data: &Data,
    route: Route,
    plan: &Plan,
    earlier: Option<&PlanReview>,
) -> Result<Option<PlanReview>> {
    let (task, setup) = (&run.task, run.task.setup());
    let seats = run.session.roster.plan_reviewers(route)?;
    if setup.skip_plan_verification || seats.is_empty() {
        return Ok(None);
    }
    let carry_over = |Item { id, subject, content }: Item| {
        let digest = Digest::of_value(&(content, setup.generation));
        let judged = earlier
            .iter()
            .flat_map(|review| &review.items)
            .find(|old| old.id == id && old.digest == digest);
        match judged {
            Some(old) => JudgedItem {
                overruled: old.overruled || task.answer_to(&old.question().text).is_some(),
                ..old.clone()
            },
            None => JudgedItem { id, subject, digest, votes: Vec::new(), overruled: false },
        }
    };
    let mut items = plan.items(&task.requirements()).into_iter().map(carry_over).collect_vec();
    let open = items.iter().filter(|item| item.votes.is_empty()).collect_vec();
    if open.is_empty() {
        return Ok(Some(PlanReview::new(items)));
    }
    let data = data
        .clone()
        .with("answers", answers(run, |_| true))
        .with("revisionRequests", task.revision_requests())
        .with("plan", plan)
        .with(
            "items",
            open.iter().map(|item| json!({"id": item.id, "judge": item.subject})).collect_vec(),
        );
    let ballots = side_by_side(&seats, |seat| {
        run.ask(
            run.question_for(seat, Role::PlanReviewer, "plan-reviewer", data.clone()),
            |answer: &mut Votes| {
                let named = answer.votes.iter().map(|vote| vote.item.as_str());
                Ok(exactly_once("votes", named, open.iter().map(|item| item.id.as_str())))
            },
        )
    });
    for (seat, ballot) in seats.iter().zip(ballots) {
        for vote in or_silence(ballot)?.into_iter().flat_map(|answer| answer.votes) {
            if let Some(item) =
                items.iter_mut().find(|item| item.id.eq_ignore_ascii_case(&vote.item))
            {
                item.votes.push(ItemVote { seat: seat.name.clone(), ..vote });
            }
        }
    }
    Ok(Some(PlanReview::new(items)))
}
