//! Whether each part is tested: a check must fail when a hunk of code is undone.

use itertools::Itertools;

use super::Lab;
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::verdict::experiment::{Experiments, Hunk};
use crate::model::verdict::split::ChangePart;

pub const CLAIM: &str = "each part is tested";

impl Lab<'_> {
    /// What is known by then is in `found`, also if `run` is cancelled.
    pub(super) fn try_hunks(&self, run: &Run, found: &mut Experiments) -> Result<()> {
        let hunks = self.split.parts().filter(|it| self.is_reachable_code(it));
        let hunks = hunks.filter(|it| !it.is_in_deleted_file);
        let hunks = hunks.sorted_by_key(|it| it.is_cosmetic).collect_vec();
        let can_tell =
            self.change.is_judged_whole() && found.reach_the_change() && !self.tests.is_empty();
        if hunks.is_empty() || !can_tell {
            return Ok(());
        }
        let (activity, mut are_tested) = (run.begin("experiment", CLAIM), Vec::new());
        let outcome = sort_out(&hunks, &mut are_tested, |group| {
            activity.doing(&hunk_of(group[0]).to_string());
            let undone = self.undone(|it| group.contains(&it))?;
            Ok(self.first_failure(run, &undone, &self.tests)?.is_some())
        });
        let in_order = |parts: Vec<&&ChangePart>| {
            let hunks = parts.into_iter().map(|it| hunk_of(it));
            hunks.sorted_by_key(|it| (it.path.clone(), it.lines)).collect_vec()
        };
        let untested = hunks.iter().zip(&are_tested).filter(|(_, is_tested)| !**is_tested);
        found.untested = in_order(untested.map(|(part, _)| part).collect());
        found.untried_hunks = in_order(hunks[are_tested.len()..].iter().collect());
        found.untried = found.untried_hunks.len();
        found.tested = are_tested.len() - found.untested.len();
        let told = format!("{} of {} noticed by a check", found.tested, hunks.len());
        activity.end(found.untested.is_empty(), told, None);
        outcome
    }

    /// The untested hunks as diffs, for the verifiers. Those that cannot matter are not worth a call.
    pub fn patches(&self, hunks: &[Hunk]) -> Vec<(String, String)> {
        let parts = self.split.parts().filter(|it| !it.is_cosmetic && hunks.contains(&hunk_of(it)));
        parts.map(|part| (hunk_of(part).to_string(), part.patch())).collect()
    }
}

/// Notes for each item in turn whether it is tested. While nothing fails, twice as many are undone
/// at once. A group that fails is halved, so a change that is well tested takes one run for each.
fn sort_out<T>(
    items: &[T],
    are_tested: &mut Vec<bool>,
    mut fails_without: impl FnMut(&[T]) -> Result<bool>,
) -> Result<()> {
    let mut size = 1;
    while let Some(group) = items[are_tested.len()..].chunks(size).next() {
        size = match (fails_without(group)?, group.len()) {
            (false, all) => {
                are_tested.resize(are_tested.len() + all, false);
                all * 2
            }
            (true, 1) => {
                are_tested.push(true);
                1
            }
            (true, all) => all / 2,
        };
    }
    Ok(())
}

fn hunk_of(part: &ChangePart) -> Hunk {
    Hunk { path: part.path.to_string_lossy().into_owned(), lines: part.lines }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_for(truth: &[bool]) -> usize {
        let (mut found, mut runs) = (Vec::new(), 0);
        let fails_without = |group: &[bool]| {
            runs += 1;
            Ok(group.contains(&true))
        };
        sort_out(truth, &mut found, fails_without).unwrap();
        assert_eq!(found, truth);
        runs
    }

    #[test]
    fn groups_find_the_same_hunks_as_single_trials_and_save_runs_on_untested_ones() {
        for bits in 0..256 {
            runs_for(&(0..8).map(|at| bits >> at & 1 == 1).collect_vec());
        }
        assert_eq!((runs_for(&[true; 30]), runs_for(&[false; 30])), (30, 5));
    }
}
