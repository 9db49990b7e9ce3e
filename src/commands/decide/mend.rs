//! A task that puts right what a review has found. A review has no approved files and moves no
//! branch, so the fix gets a branch of its own, and a plan that takes no model to write.

use itertools::Itertools;

use super::decider::Decider;
use super::new::{NewTask, create};
use super::plan;
use super::request::{self, Naming};
use crate::agent::places::names;
use crate::error::{Explain, Result, refused};
use crate::input::file::Input;
use crate::input::plan::to_yaml;
use crate::model::id::refs::branch_ref;
use crate::model::phase::Route;
use crate::model::plan::{Plan, Stage, Step};
use crate::model::record::Event;
use crate::model::record::rework::Remark;
use crate::model::roster::setup::RunChoices;
use crate::model::task::Task;
use crate::model::text::one_line;
use crate::model::verdict::attempt::Problem;
use crate::workspace::Workspace;

/// It starts from the reviewed branch, and may change the files that this changes or a remark names.
pub fn task_for(
    workspace: &Workspace,
    review: &Task,
    remarks: &[Remark],
    decider: Decider,
) -> Result<Task> {
    let branch = review.reviewed().and_then(|reviewed| reviewed.branch());
    let Some((branch, head)) = branch.zip(workspace.head(review)?) else {
        return Err(refused!("only the review of a local branch can be fixed")
            .hint("check the work out as a branch, and review that"));
    };
    let brief = Input::from_bytes(brief(review, branch, head.short(), remarks), "the findings")?;
    let allow_secret = decider.allow_secret;
    let task = match request::name(workspace, &brief, None, allow_secret)? {
        Naming::Begun(task) => task,
        Naming::Free(name) => {
            let verdict = workspace.facts(review)?.verdict(review);
            let mut problems = verdict.iter().flat_map(|it| &it.value.assessment.problems);
            let mends_checks = problems.any(|problem| matches!(problem, Problem::Check(_)));
            let setup = RunChoices {
                workers: review.setup().workers,
                mends_checks,
                ..RunChoices::default()
            };
            let new = NewTask {
                base_ref: Some(branch_ref(branch)),
                related: vec![review.name.clone()],
                allow_secret,
                more: vec![Event::Configured(setup)],
                ..NewTask::new(name, brief)
            };
            create(workspace, new)?.task
        }
    };
    if task.proposal().is_some() {
        return Ok(task);
    }
    let trees = workspace.repo.trees();
    let changed = names(&trees.changed_paths(&workspace.base_of(review, &head)?, &head)?);
    let is_file = |path: &String| trees.file_at(&head, path).is_ok_and(|it| it.is_some());
    let cited = remarks.iter().filter_map(|remark| remark.path.clone()).filter(is_file);
    let title = "Address the review".to_owned();
    let action = "Meet each requirement with the smallest change".to_owned();
    let stage = Stage {
        title: title.clone(),
        covers: task.requirements().into_iter().map(|requirement| requirement.id).collect(),
        files: changed.into_iter().chain(cited).unique().collect(),
        checks: failing_commands(workspace, review)?,
        steps: vec![Step { action, ..Step::default() }],
        ..Stage::default()
    };
    let written = to_yaml(&Plan { summary: title, stages: vec![stage], ..Plan::default() });
    plan::set(workspace, &task, &Input::from_bytes(written, "the plan")?, Route::OwnPlan, decider)
}

/// The checks and the findings' tests that failed in the review. The branch may name other checks.
fn failing_commands(workspace: &Workspace, review: &Task) -> Result<Vec<String>> {
    let Some(verdict) = workspace.facts(review)?.verdict(review) else { return Ok(Vec::new()) };
    let assessment = &verdict.value.assessment;
    let checks = assessment.problems.iter().filter_map(|problem| match problem {
        Problem::Check(check) => Some(&check.command),
        _ => None,
    });
    let findings = assessment.review.iter().flat_map(|it| it.objections());
    let standing = findings.filter(|it| !review.delivery().is_finding_waived(it));
    let tests = standing.filter_map(|it| Some(&it.proof.as_ref()?.command));
    Ok(checks.chain(tests).unique().cloned().collect())
}

fn brief(review: &Task, branch: &str, head: &str, remarks: &[Remark]) -> String {
    let requirement = |(number, remark): (usize, &Remark)| {
        let place = remark.place().map(|place| format!(" ({place})")).unwrap_or_default();
        let first = one_line(remark.text.trim().lines().next().unwrap_or_default());
        format!("- EB-{number:03}: Put this right: {first}{place}")
    };
    let quoted = |remark: &Remark| remark.text.lines().map(|line| format!("> {line}")).join("\n");
    format!(
        "# Fix {branch}\n\nThe branch was reviewed at {head}. Its purpose stays: {}\n\n{}\n\n## Expected Behavior\n{}\n",
        one_line(review.title()),
        remarks.iter().map(quoted).join("\n\n"),
        (1..).zip(remarks).map(requirement).join("\n")
    )
}
