//! A trial: `setup` and then some checks, in order, in one clean room.

use std::io::Write;
use std::path::PathBuf;

use itertools::Itertools;

use super::change::approved;
use super::shell::{Purpose, commands_of, execute, setup_commands};
use crate::agent::dispatch::{Progress, Run};
use crate::agent::places::listed;
use crate::error::Result;
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::model::verdict::check::{Check, CheckResult, CheckStatus};
use crate::worktree::room::{Guess, ROOMS, Room};

pub enum Trial {
    /// With a result for each check that ran.
    Ran(Vec<CheckResult>),
    SetupFailed(CheckResult),
}

impl Trial {
    /// Whether the check at `index` passed. `None` if it did not get to run.
    pub fn passed(&self, index: usize) -> Option<bool> {
        self.result(index).map(CheckResult::passed)
    }

    pub fn result(&self, index: usize) -> Option<&CheckResult> {
        match self {
            Self::Ran(results) => results.get(index),
            Self::SetupFailed(_) => None,
        }
    }
}

fn furnished_room<'a>(run: &Run<'a>, commit: &ObjectId) -> Result<Room<'a>> {
    let workspace = run.session.workspace;
    let pool = workspace.worktrees_root()?.join(ROOMS);
    let mut room = Room::open(&workspace.repo, &pool, run.task.branch(), commit)?;
    workspace.furnish(&mut room, &commands_of(run)?.keep)?;
    Ok(room)
}

/// Sets a room up for the commit that the executor of `stage` is about to make.
pub fn guess<'a>(run: &Run<'a>, stage: StageNumber) -> Result<Option<Guess<'a>>> {
    let (repo, (plan, terms)) = (&run.session.workspace.repo, approved(&run.task)?);
    let room = furnished_room(run, &run.commit)?;
    if setup_commands(run)?.is_empty() {
        return Ok(Some(Guess::without_setup(room, &run.commit)));
    }
    let scope = terms.scope(plan, |number| number == stage)?;
    let mut expected = repo.trees().files_at(&run.commit)?;
    expected.retain(|path| scope.contains(path));
    let named = terms.patterns(plan, |number| number == stage).into_iter();
    let is_one_file = |name: &&String| !name.ends_with('/') && !name.contains(['*', '?', '[', '{']);
    expected.extend(named.filter(is_one_file).map(PathBuf::from));
    let tree = repo.tree_of(&run.commit)?;
    Guess::prepare(room, &run.commit, expected.into_iter().unique().collect(), |room| {
        Ok(run.session.in_turn(|| set_up(run, room, Purpose::QuietSetup, &tree))?.is_none())
    })
}

/// Runs `checks` on `commit`. A `guess` that turns out right saves the checkout and `setup`.
pub fn trial(
    run: &Run,
    commit: &ObjectId,
    guess: Option<Guess>,
    purpose: Purpose,
    checks: &[Check],
) -> Result<Trial> {
    let tree = run.session.workspace.repo.tree_of(commit)?;
    let ready = guess.map(|guess| guess.turn_into(commit)).transpose()?.flatten();
    let setup = if purpose == Purpose::Check { Purpose::Setup } else { Purpose::QuietSetup };
    let is_set_up = ready.is_some();
    let room = ready.map_or_else(|| furnished_room(run, commit), Ok)?;
    run.session.in_turn(|| {
        if !is_set_up && let Some(failure) = set_up(run, &room, setup, &tree)? {
            return Ok(Trial::SetupFailed(failure));
        }
        // Without `setup` this is nearly always empty, so it is found out only when it matters.
        let has_setup = !setup_commands(run)?.is_empty();
        let (mut before, mut results) =
            (has_setup.then(|| room.modified()).transpose()?, Vec::new());
        for (index, check) in checks.iter().enumerate() {
            let mut result = execute(run, &room.place(), purpose, check, &tree)?;
            result.room = Some(circumstances(run, &checks[..=index])?);
            if purpose == Purpose::FirstFailure && !result.passed() {
                results.push(result);
                break;
            }
            let mut rewritten = room.modified()?;
            if before.is_none() && !rewritten.is_empty() {
                before = Some(furnished_room(run, commit)?.modified()?);
            }
            rewritten.retain(|path| !before.iter().flatten().contains(path));
            if !rewritten.is_empty() {
                if purpose == Purpose::Check {
                    let notice = format!("`{}` changed {}", check.label, listed(&rewritten));
                    run.session.tell(Progress::Notice(notice));
                }
                if let Some(output) = &result.output {
                    let log = run.session.workspace.store.local.output(&run.task.name, output);
                    let mut log = fs_err::File::options().append(true).open(log)?;
                    writeln!(log, "\nThe check changed these files: {}", listed(&rewritten))?;
                }
                result.status = CheckStatus::ChangedFiles;
                room.restore(&rewritten)?;
            }
            results.push(result);
        }
        Ok(Trial::Ran(results))
    })
}

/// All that the result of the last of `checks` rests on, besides the tree.
pub fn circumstances(run: &Run, checks: &[Check]) -> Result<Digest> {
    let keep = &commands_of(run)?.keep;
    with_neighbours(run, Digest::of_value(&(setup_commands(run)?, keep, checks)))
}

/// A result that rests on `digest` also rests on the files beside the repository that it could read.
pub fn with_neighbours(run: &Run, digest: Digest) -> Result<Digest> {
    let neighbours = run.session.workspace.linked_neighbours()?;
    Ok(neighbours.fold(digest, |all, it| Digest::of_value(&(all, it.fingerprint()))))
}

/// Returns the command that failed, if one did.
fn set_up(
    run: &Run,
    room: &Room,
    purpose: Purpose,
    tree: &ObjectId,
) -> Result<Option<CheckResult>> {
    for command in setup_commands(run)? {
        let result = execute(run, &room.place(), purpose, &Check::plain(&command), tree)?;
        if !result.passed() {
            return Ok(Some(result));
        }
    }
    Ok(None)
}
