//! Records a review's task, and each version of the work that it is to judge.

use itertools::Itertools;

use super::intent::Described;
use super::locate::{GROUP, Located};
use crate::error::{Context, Result};
use crate::model::brief::Category;
use crate::model::id::TaskName;
use crate::model::phase::Route;
use crate::model::plan::Plan;
use crate::model::record::review::{Reviewed, Submission};
use crate::model::record::{Event, Origin, Proposal};
use crate::model::task::Task;
use crate::model::verdict::check::ProjectCommands;
use crate::store::Addition;
use crate::workspace::Workspace;
use crate::worktree::free_branch_name;

const MAX_NAME_CHARS: usize = 24;

pub(super) fn create(
    workspace: &Workspace,
    located: &Located,
    described: &Described,
) -> Result<TaskName> {
    let (set, text) = described.brief.clone().context("a new review has no brief")?;
    let name = free_name(workspace, &located.reviewed)?;
    let wanted = format!("okstra-review/{}", name.id());
    let origin = Origin {
        project: workspace.project_id(),
        base: located.base.clone(),
        target: Some(located.target.branch.clone()),
        branch: free_branch_name(&workspace.repo, &wanted, &|_| false)?,
        // The author does not get to say that the change needs no test.
        category: Category::Unknown,
        related: Vec::new(),
        parent: None,
        ticket: None,
        reviewed: Some(located.reviewed.clone()),
    };
    let events = vec![Event::Created(origin), Event::BriefSet(set)];
    workspace.store.create(&name, Addition { events, files: vec![text] }).map(|task| task.name)
}

fn free_name(workspace: &Workspace, reviewed: &Reviewed) -> Result<TaskName> {
    let words = match reviewed {
        Reviewed::PullRequest(number) => format!("pr-{number}"),
        other => other.to_string(),
    };
    let words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let id: String = { words }.join("-").chars().take(MAX_NAME_CHARS).collect();
    let mut stem = format!("{GROUP}/{}", id.trim_end_matches('-'));
    if stem.parse::<TaskName>().is_err() {
        stem = format!("{GROUP}/branch");
    }
    // Teammates review the same branches, and two tasks of one name cannot be synced.
    if workspace.project.share {
        stem += &format!("-{:.4}", workspace.store.local.clone_id()?);
    }
    let mut name: TaskName = stem.parse()?;
    for number in 2.. {
        if workspace.store.tip(&name)?.is_none() {
            break;
        }
        name = format!("{stem}-{number}").parse()?;
    }
    Ok(name)
}

/// Records what is new in this version. Other content, another brief or other commands make a new
/// plan, so an approval never reaches further than what the person saw.
pub(super) fn version(
    workspace: &Workspace,
    name: &TaskName,
    located: &Located,
    described: &Described,
    commands: &ProjectCommands,
) -> Result<()> {
    let Located { base, head, target, .. } = located;
    let tree = workspace.repo.tree_of(head)?;
    let approach = format!("Judge the change from the commit {base} to the tree {tree}.");
    workspace.store.update(name, |task| {
        let new = described.brief.clone().filter(|(set, _)| set.source != task.brief().source);
        let (events, files) =
            new.map(|(set, text)| (Event::BriefSet(set), text)).into_iter().unzip();
        Ok(Addition { events, files })
    })?;
    workspace.store.update(name, |task| {
        let (summary, approach) = (task.title().to_owned(), approach.clone());
        let plan = Plan { summary, approach, ..Plan::default() };
        let stands = task.terms_of_work().is_some_and(|(old, terms)| {
            old.approach == plan.approach && terms.commands == *commands
        });
        let proposal = Proposal {
            plan,
            route: Route::OwnPlan,
            by_person: true,
            review: None,
            dissent: Vec::new(),
            reading: Default::default(),
            conformance_at_base: Vec::new(),
        };
        Ok((!stands).then(|| Event::PlanSet(Box::new(proposal))))
    })?;
    let submit = |task: &Task| {
        let submission = Submission {
            base: base.clone(),
            head: head.clone(),
            target: target.clone(),
            intent: described.intent,
            terms: task.terms(commands.clone(), &[]).context("the review has no plan")?,
        };
        Ok((task.submission() != Some(&submission)).then(|| Event::Submitted(Box::new(submission))))
    };
    workspace.store.update(name, submit).map(drop)
}
