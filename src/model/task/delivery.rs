//! Verdicts, waivers and hand-offs: what may leave the repository.

use itertools::Itertools;

use super::Task;
use crate::model::gate::{Cover, Known, Rejection};
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::model::record::ledger::{At, events};
use crate::model::record::{Event, Handoff, Waived, Waiver};
use crate::model::verdict::Verdict;
use crate::model::verdict::attempt::{Assessment, Attempt, Problem};
use crate::model::verdict::check::CheckStatus;
use crate::model::verdict::experiment::CheckFailure;
use crate::model::verdict::review::{Objection, Review};

part! {
    /// What may leave the repository: verdicts, their conditions, waivers and hand-offs.
    Task::delivery() -> Delivery { task }
}

impl<'a> Delivery<'a> {
    pub fn verdicts(self) -> impl DoubleEndedIterator<Item = At<'a, Verdict>> {
        events!(self.task.ledger, Event::Verdict(verdict) => &**verdict)
    }

    /// The verdicts that accepted the whole task with every stage that is finished now.
    pub fn accepted_since_last_stage(self) -> Vec<&'a Verdict> {
        let last = self.task.stages().iter().filter_map(|stage| Some(stage.done?.position)).max();
        let later = self.verdicts().filter(|it| Some(it.position) > last).map(|it| it.value);
        later.filter(|it| it.stage.is_none() && it.accepts()).collect()
    }

    /// The newest verdict on each tree under the current approval. If two clones each gave one without
    /// seeing the other's, the one that does not accept wins.
    pub fn standing_verdicts(self) -> Vec<At<'a, Verdict>> {
        self.task.approval().map(|it| self.verdicts_under(&it.terms.digest)).unwrap_or_default()
    }

    /// The verdict on `tree` as the task's whole work. In a review it stands before any approval.
    pub fn judgement_of(self, tree: &ObjectId) -> Option<At<'a, Verdict>> {
        let standing = self.verdicts_under(&self.task.terms_of_work()?.1.digest);
        standing.into_iter().find(|it| it.tree == *tree && it.stage.is_none())
    }

    fn verdicts_under(self, terms: &Digest) -> Vec<At<'a, Verdict>> {
        let standing = self.verdicts().filter(|verdict| verdict.approval == *terms);
        let by_tree = standing.into_group_map_by(|verdict| (&verdict.value.tree, verdict.stage));
        let last_word = |verdicts: Vec<_>| {
            let latest = self.task.ledger.unsuperseded::<Verdict>(verdicts.into_iter());
            latest.into_iter().min_by_key(|verdict| verdict.accepts())
        };
        let rejected = self.rejections().into_iter().map(|it| &it.value.tree).collect_vec();
        by_tree
            .into_values()
            .filter_map(last_word)
            .filter(|verdict| !(verdict.accepts() && rejected.contains(&&verdict.tree)))
            .filter(|verdict| !self.rests_on_revoked_waiver(verdict))
            .filter(|verdict| !self.rests_on_withdrawn_consent(verdict))
            .sorted_by_key(|verdict| verdict.position)
            .collect()
    }

    /// The verdicts that do not accept their tree, unless an acceptance or a waiver of that tree was
    /// given in knowledge of them. Under whichever approval, they outrank what was given before.
    fn rejections(self) -> Vec<At<'a, Verdict>> {
        let (accepted, mut rejections): (Vec<_>, Vec<_>) =
            self.verdicts().partition(|verdict| verdict.accepts());
        let accepted = accepted.iter().filter(|verdict| !self.rests_on_revoked_waiver(verdict));
        let waived = self.waivers().into_iter().filter_map(|waiver| match &waiver.value.subject {
            Waived::Content { tree, .. } => Some((tree, waiver.position)),
            _ => None,
        });
        for (tree, position) in accepted.map(|it| (&it.value.tree, it.position)).chain(waived) {
            rejections
                .retain(|it| it.tree != *tree || !self.task.ledger.known_to(position)[it.position]);
        }
        rejections
    }

    fn is_rejected(self, tree: &ObjectId) -> bool {
        self.rejections().iter().any(|verdict| verdict.tree == *tree)
    }

    /// Approving the same plan again brings its verdicts back, but not the waivers.
    fn rests_on_revoked_waiver(self, verdict: &Verdict) -> bool {
        let Assessment { checks, review, .. } = &verdict.assessment;
        let mut unrun = checks.iter().filter(|check| check.status == CheckStatus::Waived);
        let mut overruled = review.iter().flat_map(Review::objections).filter(|it| it.waived);
        unrun.any(|check| ![&check.label, &check.command].iter().any(|it| self.is_check_waived(it)))
            || overruled.any(|objection| !self.is_finding_waived(objection))
    }

    pub fn verdict_on(
        self,
        tree: &ObjectId,
        stage: Option<StageNumber>,
    ) -> Option<At<'a, Verdict>> {
        self.standing_verdicts().into_iter().find(|it| it.tree == *tree && it.stage == stage)
    }

    /// What blocks each unfinished stage, and the task branch if its last verdict is blocked.
    pub fn standing_problems(self) -> Vec<(Option<StageNumber>, &'a Problem)> {
        let attempts = self.task.stages().into_iter().filter_map(|progress| progress.last_attempt);
        let of_stages = attempts.map(|attempt| (Some(attempt.stage), &attempt.value.assessment));
        let of_branch =
            self.verdicts().next_back().map(|verdict| (verdict.stage, &verdict.value.assessment));
        let all = of_stages.chain(of_branch);
        all.flat_map(|(stage, it)| it.problems.iter().map(move |problem| (stage, problem)))
            .collect()
    }

    /// Every review that was paid for, newest first.
    pub fn reviews(self) -> impl Iterator<Item = &'a Review> {
        let all = self.task.runs().assessments();
        let vouched = all.filter(move |it| self.task.ledger.is_vouched(it.entry));
        vouched.rev().filter_map(|assessment| assessment.value.review.as_ref())
    }

    /// The finding that a problem is, or whose test is the check that failed.
    pub fn finding_behind(self, problem: &'a Problem) -> Option<&'a Objection> {
        match problem {
            Problem::Finding(objection) => Some(objection),
            Problem::Check(check) => self.reviews().flat_map(Review::objections).find(|found| {
                let is_it = |test: &CheckFailure| {
                    (&test.label, &test.command) == (&check.label, &check.command)
                };
                found.proof.as_ref().is_some_and(is_it) && !self.is_finding_waived(found)
            }),
            _ => None,
        }
    }

    /// A revocation takes back every waiver that was not given in knowledge of it.
    pub fn waivers(self) -> Vec<At<'a, Waiver>> {
        let revokes = |event: &Event| matches!(event, Event::Revoked { .. });
        let waivers = events!(self.task.ledger, Event::Waived(waiver) => waiver);
        waivers.filter(|waiver| self.task.ledger.follows_all(waiver.position, revokes)).collect()
    }

    /// The task's branch may have exactly the content of a waived stage. That waiver covers the task
    /// only if the branch also has every other stage.
    pub fn waiver_on(self, content: &ObjectId, of: Option<StageNumber>) -> Option<At<'a, Waiver>> {
        let is_last = |stage| {
            let held = self.task.progress().integrated();
            self.task.stages().iter().all(|it| it.number == stage || held.contains(&it.number))
        };
        let names_it = |waiver: &At<Waiver>| match &waiver.subject {
            Waived::Content { tree, stage, .. } => {
                tree == content && (of.is_some() || stage.is_none_or(is_last))
            }
            _ => false,
        };
        self.waivers().into_iter().rfind(names_it).filter(|_| !self.is_rejected(content))
    }

    /// `name` is a check's label or its command.
    pub fn is_check_waived(self, name: &str) -> bool {
        self.waivers().iter().any(|it| it.subject == Waived::Check { label: name.to_owned() })
    }

    pub fn is_finding_waived(self, objection: &Objection) -> bool {
        let overrules = |subject: &Waived| matches!(subject, Waived::Finding { claim, .. } if *claim == objection.claim);
        self.waivers().iter().any(|waiver| overrules(&waiver.subject))
    }

    /// Whether this content is accepted or waived.
    pub fn is_releasable(self, tree: &ObjectId, stage: Option<StageNumber>) -> bool {
        self.waiver_on(tree, stage).is_some()
            || self.verdict_on(tree, stage).is_some_and(|verdict| verdict.accepts())
    }

    /// The base as it was last recorded. A verdict or waiver has a newer one than [`Task::base`]
    /// if a person has rebased the branch, and what lies below that is not the task's.
    pub fn last_known_base(self) -> &'a ObjectId {
        let base = self.task.ledger.events().rev().find_map(|event| match event.value {
            Event::Verdict(verdict) if verdict.stage.is_none() => Some(&verdict.base),
            Event::Rebased { base, .. }
            | Event::Waived(Waiver { subject: Waived::Content { base, .. }, .. }) => Some(base),
            _ => None,
        });
        base.unwrap_or(self.task.base())
    }

    /// What the push gate needs to know.
    pub fn known_to_gate(self) -> Known {
        let cover = |verdict: At<Verdict>| {
            (verdict.position, Cover { base: verdict.base.clone(), head: verdict.head.clone() })
        };
        let standing = self.standing_verdicts().into_iter().filter(|it| it.accepts()).collect_vec();
        // An earlier verdict on an accepted tree names another commit with that content.
        let stands = |verdict: &At<Verdict>| {
            standing.iter().any(|it| it.tree == verdict.tree && it.approval == verdict.approval)
        };
        let (current, superseded): (Vec<_>, Vec<_>) =
            self.verdicts().filter(|it| it.accepts()).partition(stands);
        let mut covers = current.into_iter().map(cover).collect_vec();
        let mut superseded = superseded.into_iter().map(|it| cover(it).1).collect_vec();
        let mut waived_commits = Vec::new();
        for waiver in self.waivers() {
            match &waiver.subject {
                Waived::Content { base, head, tree, .. } => {
                    let cover = Cover { base: base.clone(), head: head.clone() };
                    match self.is_rejected(tree) {
                        true => superseded.push(cover),
                        false => covers.push((waiver.position, cover)),
                    }
                }
                Waived::Commit { commit } => waived_commits.push(commit.clone()),
                Waived::Check { .. } | Waived::Finding { .. } => {}
            }
        }
        let rejection = |verdict: At<Verdict>| {
            let newer =
                covers.iter().filter(|(at, _)| self.task.ledger.known_to(*at)[verdict.position]);
            let newer = newer.map(|(_, cover)| cover).collect_vec();
            let older = covers.iter().map(|(_, cover)| cover).filter(|it| !newer.contains(it));
            let (base, tree) = (verdict.base.clone(), verdict.tree.clone());
            Rejection { base, tree, older: older.cloned().collect() }
        };
        let rejections = self.rejections().into_iter().map(rejection).collect();
        let covers = covers.into_iter().map(|(_, cover)| cover).collect();
        Known { covers, superseded, waived_commits, rejections }
    }

    /// The last hand-off, unless an update has given the task another base or target since, or its
    /// work was sent back.
    pub fn current_handoff(self, stage: Option<StageNumber>) -> Option<At<'a, Handoff>> {
        let moved =
            events!(self.task.ledger, it @ (Event::Rebased { .. } | Event::SentBack(_)) => it)
                .next_back();
        self.last_handoff(stage).filter(|it| moved.is_none_or(|moved| moved.position < it.position))
    }

    /// The work of every stage, if all of it has been handed off on the stages' own branches.
    pub fn handed_off_by_stage(self) -> Option<Vec<&'a Attempt>> {
        let stages = self.task.stages();
        let is_carried = |number| stages.iter().any(|it| it.stage.depends_on.contains(&number));
        let work = stages.iter().map(|it| {
            let done = it.done?.value;
            (self.last_handoff(Some(it.number)).is_some() || is_carried(it.number)).then_some(done)
        });
        work.collect::<Option<Vec<_>>>().filter(|work| !work.is_empty())
    }

    pub fn last_handoff(self, stage: Option<StageNumber>) -> Option<At<'a, Handoff>> {
        events!(self.task.ledger, Event::HandedOff(handoff) if handoff.stage == stage => handoff)
            .next_back()
    }
}
