//! The verifiers' review of a change. The same change is never reviewed twice.

use std::path::Path;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::challenge::cross_examine;
use super::context::{answers, assumed, remarks, request};
use super::dossier::{MAX_DIFF_BYTES, for_stages, with_change};
use crate::agent::dispatch::{Ask, Data, Heard, Run, or_silence};
use crate::error::{Result, anyhow};
use crate::evidence::change::Change;
use crate::evidence::scripts::try_script;
use crate::input::lenient;
use crate::model::id::{Digest, ObjectId};
use crate::model::question::Blocks;
use crate::model::record::manifest::CallStatus;
use crate::model::record::rework::Source;
use crate::model::roster::worker::Role;
use crate::model::roster::{CRITIC, Seat};
use crate::model::verdict::attempt::Assessment;
use crate::model::verdict::condition::{consents, is_about_lost_tests, refuses};
use crate::model::verdict::review::{Judgement, Opinion, Review, SeatOpinion, second_seat_of};
use crate::sys::threads::side_by_side;

/// What is reviewed: the change from `base` to `head`.
pub struct Subject {
    pub base: ObjectId,
    pub head: ObjectId,
    /// The providers that wrote it, if any did.
    pub authors: Vec<String>,
}

/// `None` if the roster is `none`. `experiments` is the file to which their results are posted.
pub fn review(
    run: &Run,
    change: &Change,
    so_far: &Assessment,
    experiments: Option<&Path>,
) -> Result<Option<Review>> {
    let task = &run.task;
    let mut seats = run.session.roster.verifiers_of(task.route(), &authors(run, change))?;
    if seats.is_empty() {
        return Ok(None);
    }
    let with_critic = change.is_final && task.setup().critic;
    seats.extend(with_critic.then(|| run.session.roster.critic()).transpose()?);
    let stages = change.stages().map(|(number, stage)| json!({"number": number, "title": stage.title, "exitContract": stage.exit_contract}));
    // A person's own words may show a fault, so the verifiers weigh them.
    let to_weigh = answers(run, |asked| {
        asked.question.blocks == Blocks::Verdict
            && !is_about_lost_tests(&asked.question)
            && !asked.answer_text().is_some_and(|answer| consents(answer) || refuses(answer))
    });
    let sent_back = task.reworks().all().filter(|it| change.numbers.contains(&it.stage));
    let asked_for = sent_back.flat_map(|rework| &rework.value.remarks);
    let asked_for = asked_for.filter(|it| !matches!(it.source, Source::Check { .. }));
    let standard = request(run, &change.requirements())?
        .with("stages", stages.collect_vec())
        .with("conditionAnswers", to_weigh)
        .with("remarks", remarks(asked_for));
    let whole = change.numbers.len() == change.plan.stages.len();
    let against = Digest::of_value(&(&standard, whole, with_critic, task.setup().generation));
    if let Some(review) = earlier(run, change, &against) {
        return Ok(Some(review));
    }
    let subject = subject(run, change);
    let data = for_stages(run, standard, change, so_far)?
        .with("experiments", experiments.map(Path::to_string_lossy));
    commission(run, &subject, &seats, &data, against).map(Some)
}

/// Shows one verifier the hunks that no check notices. They are known only once the review is over.
pub fn look_again(
    run: &Run,
    change: &Change,
    review: &mut Review,
    hunks: Vec<(String, String)>,
) -> Result<()> {
    let seats = run.session.roster.verifiers_of(run.task.route(), &review.authors)?;
    let answered = seats.iter().filter(|seat| !review.silent.contains(&seat.name));
    let seat = answered.min_by_key(|seat| review.authors.contains(&seat.worker.provider));
    let Some(seat) = seat.filter(|_| !review.saw_untested && review.blockers().next().is_none())
    else {
        return Ok(());
    };
    let seat = Seat { name: second_seat_of(&seat.name), ..seat.clone() };
    let hunks = hunks.into_iter().map(|(place, patch)| format!("{place}\n{patch}")).join("\n");
    let data = request(run, &change.requirements())?
        .with("answers", answers(run, |asked| asked.question.blocks != Blocks::Verdict))
        .with("assumed", assumed(run, &[]))
        .with("projectSetup", &change.terms.commands.setup)
        .with("untestedHunks", run.inline_or_attach(hunks, MAX_DIFF_BYTES)?);
    let data = with_change(run, data, &change.base, &change.head)?;
    let commits = vec![change.head.clone(), change.base.clone()];
    let ask = Ask { commits, ..run.question_for(&seat, Role::Verifier, "verifier", data.clone()) };
    match or_silence(hear(run, ask, &mut Vec::new()))? {
        Ok(opinion) => review.opinions.push(opinion),
        Err(_) => review.silent.push(seat.name),
    }
    review.saw_untested = true;
    review.overrule(|objection| run.task.delivery().is_finding_waived(objection));
    cross_examine(run, review, &seats, &data.without(&["untestedHunks"]))
}

fn subject(run: &Run, change: &Change) -> Subject {
    Subject { base: change.base.clone(), head: change.head.clone(), authors: authors(run, change) }
}

/// The providers that answered as the executor of these stages, fallbacks included.
fn authors(run: &Run, change: &Change) -> Vec<String> {
    let manifests = run.task.runs().ends().map(|end| &end.value.manifest);
    let recorded = manifests
        .filter(|manifest| manifest.stage.is_none_or(|stage| change.numbers.contains(&stage)))
        .flat_map(|manifest| manifest.workers.clone());
    let calls = recorded.chain(run.calls_so_far());
    let written =
        calls.filter(|call| call.role == Role::Executor && call.status == CallStatus::Completed);
    written.map(|call| call.provider).unique().collect()
}

/// `review` with the authors and the waivers of today.
fn up_to_date(run: &Run, authors: Vec<String>, mut review: Review) -> Review {
    review.authors = authors;
    review.overrule(|objection| run.task.delivery().is_finding_waived(objection));
    review
}

/// The author whose work would pass without the review of another provider that the roster has.
fn unchecked_author<'a>(run: &Run, review: &'a Review) -> Option<&'a str> {
    let passes = review.blockers().next().is_none();
    review.lacks_other_provider(&run.session.roster.workers).filter(|_| passes)
}

/// A review of this very change, be it on another base since a clean rebase or merge. It must
/// meet the rules that a new one would.
fn earlier(run: &Run, change: &Change, against: &Digest) -> Option<Review> {
    let repo = &run.session.workspace.repo;
    let tree = repo.tree_of(&change.head).ok()?;
    let same =
        run.task.delivery().reviews().filter(|review| review.against == *against).find(|review| {
            repo.trees()
                .clean_merge(&review.base, &change.base, &review.head)
                .is_ok_and(|merged| merged.as_ref() == Some(&tree))
        });
    let review = up_to_date(run, authors(run, change), same?.clone());
    unchecked_author(run, &review).is_none().then_some(review)
}

/// Hears each seat, and has what would block cross-examined. It needs no plan: `data` must only
/// have been through [`with_change`].
pub fn commission(
    run: &Run,
    subject: &Subject,
    seats: &[Seat],
    data: &Data,
    against: Digest,
) -> Result<Review> {
    let (base, head) = (subject.base.clone(), subject.head.clone());
    let outcomes = side_by_side(seats, |seat| {
        let (role, job) = match seat.name == CRITIC {
            true => (Role::Critic, "critic-verification"),
            false => (Role::Verifier, "verifier"),
        };
        let shows = role == Role::Verifier && data.has("requirements");
        let ask = Ask {
            commits: vec![head.clone(), base.clone()],
            ..run.question_for(seat, role, job, data.clone().with("showRequirements", shows))
        };
        let mut heard = Vec::new();
        hear(run, ask, &mut heard).map(|opinion| (opinion, heard))
    });
    let (mut opinions, mut silent) = (Vec::new(), Vec::new());
    let (mut failure, mut by_stand_ins) = (None, Vec::new());
    for (seat, outcome) in seats.iter().zip(outcomes) {
        match or_silence(outcome)? {
            Ok((opinion, heard)) => {
                if opinion.provider.as_ref() != Some(&seat.worker.provider) {
                    by_stand_ins.extend(heard);
                }
                opinions.push(opinion);
            }
            Err(error) => {
                silent.push(seat.name.clone());
                failure.get_or_insert(error);
            }
        }
    }
    let review =
        Review { base, head, against, opinions, silent, saw_untested: false, authors: Vec::new() };
    let mut review = up_to_date(run, subject.authors.clone(), review);
    cross_examine(run, &mut review, seats, data)?;
    let lack = match unchecked_author(run, &review) {
        _ if review.opinions.iter().all(|it| it.seat == CRITIC) => {
            "no verifier answered".to_owned()
        }
        Some(author) => {
            format!("{author} wrote this change, and no other provider has reviewed it")
        }
        None => return Ok(review),
    };
    // The next run must ask those workers again, and not reuse their fallbacks' answers.
    by_stand_ins
        .iter()
        .try_for_each(|it| run.session.workspace.store.journal().forget(&run.task.name, &it.key))?;
    let cause = failure.unwrap_or_else(|| anyhow!("it answered as the other's fallback"));
    Err(cause.context(lack))
}

/// One seat's opinion. An objection that lacks its proof goes back to its author once.
fn hear(run: &Run, ask: Ask, heard: &mut Vec<Heard>) -> Result<SeatOpinion> {
    let first = hear_once(run, ask.clone(), heard)?;
    let flaws = first.opinion.flaws();
    if flaws.is_empty() {
        return Ok(first);
    }
    let answer = heard.last().map(|last| last.text.clone());
    let data = ask.data.clone().with("yourLastAnswer", answer).with("problems", flaws);
    Ok(match or_silence(hear_once(run, Ask { data, ..ask }, heard))? {
        Ok(second) if second.provider == first.provider => {
            SeatOpinion { opinion: first.opinion.repaired_by(second.opinion), ..first }
        }
        _ => first,
    })
}

/// A `fail` counts even if the rest of the answer cannot be read.
fn hear_once(run: &Run, ask: Ask, heard: &mut Vec<Heard>) -> Result<SeatOpinion> {
    #[derive(Deserialize, JsonSchema)]
    struct Gist {
        verdict: Judgement,
    }
    let (seat, known, head) = (ask.seat.name.clone(), heard.len(), ask.commits[0].clone());
    let complete = |opinion: &mut Opinion| {
        opinion.complete(&seat);
        Ok(Vec::new())
    };
    let outcome = or_silence(run.ask_and_note(ask, complete, heard))?;
    let fail = heard[known..].iter().find(|answer| {
        lenient::mentioned::<Gist>(&answer.text).any(|gist| gist.verdict == Judgement::Fail)
    });
    let (mut opinion, by) = match (outcome, fail) {
        (Ok(opinion), None) => (opinion, heard.last()),
        (Ok(opinion), _) if opinion.verdict == Judgement::Fail => (opinion, heard.last()),
        (_, Some(_)) => (Opinion::bare_fail(), fail),
        (Err(error), None) => return Err(error),
    };
    for finding in &mut opinion.findings {
        let Some(test) = &finding.test else { continue };
        let tried = try_script(run, &head, &format!("the test of {}", finding.id), test)?;
        finding.proof = tried.fault().cloned();
    }
    Ok(SeatOpinion { seat, provider: by.map(|answer| answer.provider.clone()), opinion })
}
