//! The same work, done in two clones. The first to publish wins, and the other yields.

use std::collections::{BTreeSet, HashSet};

use super::Task;
use super::stages::Progress;
use crate::model::id::{Digest, StageNumber};
use crate::model::phase::Phase;
use crate::model::reach::reachable;
use crate::model::record::Event;
use crate::model::record::ledger::events;

impl<'a> Progress<'a> {
    /// The records of work that lost to another clone's: openings, starts of runs, and moves of
    /// the task branch. They stay in the timeline and the costs, and count as no progress.
    pub fn yielded(self) -> HashSet<&'a Digest> {
        events!(self.task.ledger, Event::Yielded { records } => records)
            .flat_map(|records| records.value)
            .collect()
    }

    /// This clone's records that lose to those of `published`, which this task already contains.
    pub fn outrun_by(self, published: &Task) -> Vec<Digest> {
        let public: HashSet<_> = published.ledger.entries().iter().map(|entry| &entry.id).collect();
        let yielded = self.yielded();
        let finished = published.stages().into_iter().filter(|stage| stage.done.is_some());
        let taken: BTreeSet<_> = finished.map(|stage| stage.number).collect();

        let mut runs = self.task.runs().all();
        runs.retain(|run| {
            run.start.phase == Phase::Implementation
                && !yielded.contains(&run.start.entry.id)
                && !public.contains(&run.end.map_or(run.start.entry, |end| end.entry).id)
        });
        let attempts = runs.iter().filter_map(|run| run.end?.value.attempt());
        let doubled = attempts.filter(|it| it.is_done() && taken.contains(&it.stage));
        let stages = self.task.stages();
        let lost = reachable(doubled.map(|it| it.stage), |&lost| {
            stages.iter().filter(move |it| it.stage.depends_on.contains(&lost)).map(|it| it.number)
        });
        let is_over = |stage: &StageNumber| taken.contains(stage) || lost.contains(stage);

        let over = runs.iter().filter(|run| run.start.stage.as_ref().is_some_and(is_over));
        let mut records: Vec<_> = over.map(|run| run.start.entry.id.clone()).collect();
        let mut branch_is_lost = false;
        let own = |id| !public.contains(id) && !yielded.contains(id);
        let stands = |id| public.contains(id) && !yielded.contains(id);
        for event in self.task.ledger.events().filter(|event| own(&event.entry.id)) {
            let yields = match event.value {
                Event::StageOpened(opening) => is_over(&opening.stage),
                Event::Integrated { stages, .. } => {
                    let known = self.task.ledger.known_to(event.position);
                    let mut rivals =
                        events!(self.task.ledger, Event::Integrated { head, .. } => head);
                    branch_is_lost |= stages.iter().any(|stage| lost.contains(stage))
                        || rivals.any(|it| !known[it.position] && stands(&it.entry.id));
                    branch_is_lost
                }
                Event::Verdict(verdict) => branch_is_lost && verdict.stage.is_none(),
                _ => false,
            };
            records.extend(yields.then(|| event.entry.id.clone()));
        }
        records
    }
}
