//! Which checks a change needs, and what their results mean. No agent's word counts for one.

use itertools::Itertools;

use super::assess::Change;
use super::places::clean_task_worktree;
use super::shell::{Commands, Purpose};
use crate::dispatch::Run;
use crate::domain::check::{Check, CheckResult, CheckStatus, DB_TEST};
use crate::domain::error::Result;
use crate::domain::id::ObjectId;
use crate::domain::plan::{Regression, StageNumber};
use crate::domain::scope::Scope;
use crate::store::locks::Slot;
use crate::worktree::Worktree;

/// Where a change is checked.
pub struct Bench<'a> {
    pub run: &'a Run<'a>,
    pub worktree: &'a Worktree,
    /// A person's files are never swapped for the base's, so that is done in the task's worktree.
    pub is_a_persons: bool,
    /// Results that need no repeating.
    pub passed: &'a [&'a CheckResult],
}

/// What a result has to be compared with.
enum Origin<'a> {
    Stage,
    Regression(&'a Regression),
    Project,
    /// A `db-test` that the project lacks.
    Nowhere,
}

impl Bench<'_> {
    /// The stages' checks, then the project's.
    pub fn check(&self, change: &Change) -> Result<Vec<CheckResult>> {
        let (session, task) = (self.run.session, &self.run.task);
        let tree = session.workspace.repo.tree_of(&change.head)?;
        let commands = Commands { run: self.run, worktree: self.worktree };
        let purpose = if self.is_a_persons { Purpose::CheckOfPerson } else { Purpose::Check };
        let mut results: Vec<CheckResult> = Vec::new();
        for (check, origin) in due(change)? {
            if task.is_check_waived(&check.label) || task.is_check_waived(&check.command) {
                results.push(check.unrun(&tree, CheckStatus::Waived));
                continue;
            }
            if let Origin::Nowhere = origin {
                results.push(check.unrun(&tree, CheckStatus::Missing));
                continue;
            }
            let known = results.iter().chain(self.passed.iter().copied()).find(|known| {
                (&known.command, &known.tree) == (&check.command, &tree)
                    && (known.passed() || known.status == CheckStatus::Failed)
            });
            let is_repeat = known.is_some();
            let mut result = match known {
                Some(known) => CheckResult {
                    label: check.label.clone(),
                    external: check.external,
                    ..known.clone()
                },
                None => match commands.set_up_in_turn(&tree)? {
                    Some(failure) => return Ok([results, vec![failure]].concat()),
                    None => session.in_turn(|| commands.try_twice(purpose, &check, &tree))?,
                },
            };
            match (origin, result.status) {
                (Origin::Regression(test), _) if result.passed() && !change.is_final => {
                    let unfixed = self.at_base(&check, change, &change.base, &test.files)?;
                    if let Some(unfixed) = unfixed.filter(CheckResult::passed) {
                        (result.status, result.output) =
                            (CheckStatus::PassesWithoutFix, unfixed.output);
                    }
                }
                // What a stage's own check runs is meant to fail at the base.
                (Origin::Project, CheckStatus::Failed) if !check.external && !is_repeat => {
                    let at_base =
                        self.at_base(&check, change, &self.untouched_base(change)?, &[])?;
                    if at_base.is_some_and(|at_base| !at_base.passed()) {
                        result.status = CheckStatus::FailsAtBase;
                    }
                }
                _ => {}
            }
            let is_left_changed = self.is_a_persons && result.status == CheckStatus::ChangedFiles;
            let ends_here = is_left_changed && result.blocks();
            results.push(result);
            // A further check would not see the commit.
            if ends_here {
                break;
            }
        }
        Ok(results)
    }

    /// The commit below `change` that holds none of the task's work.
    fn untouched_base(&self, change: &Change) -> Result<ObjectId> {
        let repo = &self.run.session.workspace.repo;
        let fork =
            repo.merge_base(self.run.task.base(), &change.base)?.filter(|_| !change.is_final);
        Ok(fork.unwrap_or(change.base.clone()))
    }

    /// One run of `check` on `base`, with the change's version of the `overlay` files. `None` if
    /// `setup` fails there.
    fn at_base(
        &self,
        check: &Check,
        change: &Change,
        base: &ObjectId,
        overlay: &[String],
    ) -> Result<Option<CheckResult>> {
        let (session, task) = (self.run.session, &self.run.task);
        let filter = Scope::new(overlay)?;
        let paths = change.paths.iter().filter(|path| filter.contains(path)).cloned().collect_vec();
        let tree = session.workspace.repo.tree_of(base)?;
        let (purpose, place) = match overlay {
            [] => (Purpose::Check, "at the base"),
            _ => (Purpose::ShouldFail, "without the fix"),
        };
        let check = Check { label: format!("{} {place}", check.label), ..check.clone() };
        let once = |worktree: &Worktree| {
            let commands = Commands { run: self.run, worktree };
            let is_ready = commands.set_up(&tree)?.is_none();
            is_ready.then(|| commands.execute(purpose, &check, &tree)).transpose()
        };
        let overlay = Some((&change.head, &paths[..]));
        session.in_turn(|| {
            if self.is_a_persons {
                let _lock = session.workspace.store.lock(&task.name, Slot::Task)?;
                let worktree = clean_task_worktree(session, task)?;
                worktree.with_other_content(base, overlay, || once(&worktree))
            } else if change.is_final && self.run.stage.is_some() {
                self.worktree.with_yet_other_content(base, overlay, || once(self.worktree))
            } else {
                self.worktree.with_other_content(base, overlay, || once(self.worktree))
            }
        })
    }
}

fn due<'c>(change: &'c Change) -> Result<Vec<(Check, Origin<'c>)>> {
    let touches = |patterns: &[String]| -> Result<bool> {
        let filter = Scope::filter(patterns)?;
        Ok(change.paths.iter().any(|path| filter.contains(path)))
    };
    let mut due = Vec::new();
    for (number, stage) in change.stages() {
        due.extend(stage.checks.iter().map(|command| (Check::plain(command), Origin::Stage)));
        if let Some(test) = &stage.regression {
            let label = regression_label(number, change.plan.stages.len());
            due.push((Check { label, ..Check::plain(&test.command) }, Origin::Regression(test)));
        }
    }
    let commands = &change.terms.commands;
    let database = touches(&commands.db_paths)?;
    for check in &commands.checks {
        let is_db_test = check.label == DB_TEST;
        let applies = (change.is_final || !check.final_only)
            && if check.paths.is_empty() { !is_db_test } else { touches(&check.paths)? };
        if is_db_test && database {
            due.push((Check { external: false, ..check.clone() }, Origin::Project));
        } else if applies {
            due.push((check.clone(), Origin::Project));
        }
    }
    if database && !commands.checks.iter().any(|check| check.label == DB_TEST) {
        due.push((Check { label: DB_TEST.to_owned(), ..Check::default() }, Origin::Nowhere));
    }
    let same = |(check, _): &(Check, _)| (check.label.clone(), check.command.clone());
    Ok(due.into_iter().unique_by(same).collect())
}

pub fn regression_label(stage: StageNumber, stages: usize) -> String {
    if stages == 1 { "regression".to_owned() } else { format!("regression-{stage}") }
}
