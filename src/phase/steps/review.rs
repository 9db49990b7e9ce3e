//! The verifiers' review of a change. The same change is never reviewed twice.

use itertools::Itertools;
use serde_json::{Value, json};

use super::assess::Change;
use super::context::{answers, request};
use super::or_silence;
use crate::dispatch::{Ask, Data, Run, side_by_side};
use crate::domain::attempt::Assessment;
use crate::domain::error::{Error, Result};
use crate::domain::id::Digest;
use crate::domain::question::Blocks;
use crate::domain::review::{Opinion, Review, SeatOpinion};
use crate::domain::roster::Seat;
use crate::domain::verdict::{consents, lost_tests_question};
use crate::domain::worker::Role;

const MAX_DIFF_BYTES: usize = 96 << 10;

/// `None` if the roster is `none`.
pub fn review(
    run: &Run,
    change: &Change,
    diff: &str,
    so_far: &Assessment,
) -> Result<Option<Review>> {
    let task = &run.task;
    let mut seats = run.session.roster.verifiers(task.route())?;
    if seats.is_empty() {
        return Ok(None);
    }
    let with_critic = change.is_final && task.setup().critic;
    seats.extend(with_critic.then(|| run.session.roster.critic()).transpose()?);
    let stages = change.stages().map(|(number, stage)| json!({"number": number, "title": stage.title, "exitContract": stage.exit_contract}));
    let about_tests = lost_tests_question(&so_far.test_changes).map(|question| question.text);
    // A plain yes settles a condition. Any other answer is for the verifiers to weigh.
    let to_weigh = answers(run, |asked| {
        asked.question.blocks == Blocks::Verdict
            && Some(&asked.question.text) != about_tests.as_ref()
            && !asked.answer_text().is_some_and(consents)
    });
    let standard = request(run, &change.requirements())?
        .with("stages", stages.collect_vec())
        .with("conditionAnswers", to_weigh);
    let whole = change.numbers.len() == change.plan.stages.len();
    let against = Digest::of_value(&(&standard, whole, with_critic, task.setup().generation));
    let mut review = match earlier(run, change, &against) {
        Some(review) => review.clone(),
        None => {
            let checks = so_far
                .checks
                .iter()
                .map(|check| json!({"command": check.command, "status": check.status}));
            let data = standard
                .with("partOfPlan", (!whole).then_some(&change.plan.summary))
                .with("answers", answers(run, |asked| asked.question.blocks != Blocks::Verdict))
                .with("earlierConditions", earlier_conditions(run, change))
                .with("checks", checks.unique_by(Value::to_string).collect_vec())
                .with(
                    "testChanges",
                    so_far.test_changes.iter().map(ToString::to_string).collect_vec(),
                )
                .with("diff", run.inline_or_attach(diff.to_owned(), MAX_DIFF_BYTES)?);
            commission(run, change, &seats, &data, against)?
        }
    };
    review.overrule(|objection| task.is_finding_waived(objection));
    Ok(Some(review))
}

/// A review of this very change, be it on another base since a clean rebase or merge.
fn earlier<'a>(run: &'a Run, change: &Change, against: &Digest) -> Option<&'a Review> {
    let repo = &run.session.workspace.repo;
    let tree = repo.tree_of(&change.head).ok()?;
    run.task.reviews().filter(|review| review.against == *against).find(|review| {
        repo.clean_merge(&review.base, &change.base, &review.head)
            .is_ok_and(|merged| merged.as_ref() == Some(&tree))
    })
}

fn earlier_conditions(run: &Run, change: &Change) -> Vec<String> {
    let done =
        run.task.stages().into_iter().filter_map(|stage| stage.done).filter(|_| change.is_final);
    let reviews = done.filter_map(|attempt| attempt.value.assessment.review.as_ref());
    reviews.flat_map(Review::conditions).map(|each| each.condition.clone()).unique().collect()
}

fn commission(
    run: &Run,
    change: &Change,
    seats: &[Seat],
    data: &Data,
    against: Digest,
) -> Result<Review> {
    let (base, head) = (change.base.clone(), change.head.clone());
    let outcomes = side_by_side(seats, |seat| {
        let is_critic = seat.name == "critic";
        let (role, job) = if is_critic {
            (Role::Critic, "critic-verification")
        } else {
            (Role::Verifier, "verifier")
        };
        let ask = Ask {
            commits: vec![head.clone(), base.clone()],
            ..run.question_for(seat, role, job, data.clone())
        };
        run.ask(ask, |opinion: &mut Opinion| Ok(opinion.complete(&seat.name)))
    });
    let mut review = Review { base, head, against, opinions: Vec::new(), silent: Vec::new() };
    let mut failure = None;
    for (seat, outcome) in seats.iter().zip(outcomes) {
        match or_silence(outcome)? {
            Ok(opinion) => review.opinions.push(SeatOpinion { seat: seat.name.clone(), opinion }),
            Err(error) => {
                review.silent.push(seat.name.clone());
                failure.get_or_insert(error);
            }
        }
    }
    match failure.filter(|_| review.opinions.iter().all(|opinion| opinion.seat == "critic")) {
        Some(error) => Err(Error { message: format!("no verifier answered: {error}"), ..error }),
        None => Ok(review),
    }
}
