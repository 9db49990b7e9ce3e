//! Takes in a plan that a person wrote or edited.

use super::decider::{Decider, refuse_secret};
use crate::agent::dispatch::{Run, Session};
use crate::error::{Explain, Result, bad_input};
use crate::evidence::scripts::try_conformance;
use crate::hint::Verb;
use crate::input::file::Input;
use crate::input::plan;
use crate::model::phase::{Phase, Route};
use crate::model::plan::{Plan, rules};
use crate::model::record::{Event, Proposal};
use crate::model::task::Task;
use crate::model::verdict::experiment::Tried;
use crate::view::spelling::spell;
use crate::workspace::Workspace;

/// Setting the same plan again changes nothing, so its approval stays valid.
pub fn set(
    workspace: &Workspace,
    task: &Task,
    input: &Input,
    route: Route,
    decider: Decider,
) -> Result<Task> {
    let background = plan::Background {
        title: &task.brief().brief.title,
        requirements: &task.requirements(),
        // A clone that lacks the base can still take a plan.
        files: &workspace.repo.trees().files_at(task.base()).unwrap_or_default(),
    };
    let (written, source) = plan::read(&input.text, &input.origin, &background)?;
    refuse_secret(&input.text, &input.origin, decider.allow_secret)?;
    let at_base = conformance_at_base(workspace, task, &written)?;
    workspace.store.update(&task.name, |task| {
        task.refuse_if_closed()?;
        task.refuse_if_review("plan to replace")?;
        let mut plan = written.clone();
        let found = rules::problems(&mut plan, &task.requirements(), rules::Author::Person);
        let mut problems = source.with_lines(&found);
        problems.extend(task.progress().rewrites_finished(&plan));
        problems.extend(
            plan.conformance.iter().zip(&at_base).filter_map(|(test, tried)| tried.misfit(test)),
        );
        if !plan.preparations.is_empty()
            && task.proposal().is_none_or(|old| old.plan.preparations != plan.preparations)
        {
            problems.push(
                "`preparations` are questions to you: settle them, and take them out".to_owned(),
            );
        }
        if !problems.is_empty() {
            let (problems, status) = (problems.join("\n- "), spell(&task.to(Verb::Status)));
            return Err(bad_input!("{} is not a valid plan:\n- {problems}", input.origin)
                .hint(format!("put it right, and repeat; `{status}` shows the requirements")));
        }
        let repeats = task.pipeline().has_current_plan()
            && task.proposal().is_some_and(|old| old.plan == plan);
        let dissent = standing_dissent(task, &plan);
        let proposal = Proposal {
            plan,
            route,
            by_person: true,
            review: None,
            dissent,
            conformance_at_base: at_base.clone(),
            reading: Default::default(),
        };
        Ok((!repeats).then(|| Event::PlanSet(Box::new(proposal))))
    })
}

/// Nothing is tried for a plan that will be refused anyway.
fn conformance_at_base(workspace: &Workspace, task: &Task, plan: &Plan) -> Result<Vec<Tried>> {
    let mut plan = plan.clone();
    let problems = rules::problems(&mut plan, &task.requirements(), rules::Author::Person);
    if plan.conformance.is_empty() || !problems.is_empty() {
        return Ok(Vec::new());
    }
    let session = Session::plain(workspace, task, &|_| {})?;
    let run = Run::rendering(&session, task.clone(), Phase::Planning, None, task.base().clone())?;
    try_conformance(&run, &plan)
}

/// The reviewers' objections to those items that the user's edit left unchanged.
fn standing_dissent(task: &Task, plan: &Plan) -> Vec<String> {
    let mut proposals = task.ledger.events().filter_map(|event| match event.value {
        Event::PlanSet(proposal) => Some((&proposal.plan, proposal.review.as_ref()?)),
        _ => None,
    });
    let Some((reviewed, review)) = proposals.next_back() else { return Vec::new() };
    let requirements = task.requirements();
    let (before, now) = (reviewed.items(&requirements), plan.items(&requirements));
    let is_unchanged = |id: &str| before.iter().any(|item| item.id == id && now.contains(item));
    let unchanged = review.items.iter().filter(|item| is_unchanged(&item.id));
    unchanged.flat_map(|item| item.dissent()).collect()
}
