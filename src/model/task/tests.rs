//! The fold: what follows from a set of records, whoever wrote them and in whichever order.

use proptest::prelude::*;

use super::commit_gate::judge_commit;
use crate::model::builder::{Builder, histories, seeded, steps};

#[test]
fn an_approval_falls_to_a_revocation_a_brief_or_a_plan_that_it_did_not_know() {
    let changes: [fn(Builder) -> Builder; 3] =
        [|it| it.decided("revoked"), |it| it.briefed("Other"), |it| it.planned(&[&[], &[]])];
    for change in changes {
        let planned = || Builder::new().planned(&[&[]]);
        assert!(change(planned().approved()).task().approval().is_none());
        assert!(planned().apart(Builder::approved, change).task().approval().is_none());
        assert!(change(planned()).approved().task().approval().is_some());
    }
}

#[test]
fn a_reopening_counts_only_against_the_closings_that_it_knew() {
    let closed = || Builder::new().decided("closed");
    assert!(!closed().decided("reopened").task().is_closed());
    assert!(
        closed().apart(|it| it.decided("reopened"), |it| it.decided("closed")).task().is_closed()
    );
}

#[test]
fn a_commit_needs_an_approval_finished_dependencies_and_the_stages_own_files() {
    let allows = |builder: &Builder, stage, path: &str, merging| {
        judge_commit(&builder.task(), stage, &[path.into()], merging, Vec::new).is_ok()
    };
    let planned = Builder::new().planned(&[&[], &[1]]);
    assert!(!allows(&planned, Some(1), "part1", false));
    let approved = planned.approved();
    assert!(allows(&approved, Some(1), "part1", false));
    assert!(!allows(&approved, Some(1), "part2", false));
    assert!(allows(&approved, Some(1), "part2", true) && allows(&approved, None, "part2", false));
    assert!(!allows(&approved, None, "other", true));
    assert!(!allows(&approved, Some(2), "part2", false));
    assert!(allows(&approved.attempted(1, Default::default()), Some(2), "part2", false));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_order_in_which_records_arrive_changes_nothing(history in histories(), seed: u64) {
        let mut shuffled = history.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled.entries);
        let (one, other) = (history.task(), shuffled.task());
        prop_assert_eq!(one.ledger.entries(), other.ledger.entries());
        prop_assert_eq!(history.next(), shuffled.next());
    }

    #[test]
    fn nothing_done_in_ignorance_of_a_revocation_outlasts_it(history in histories(), steps in steps()) {
        let shared = history.apart(|it| it.decided("revoked"), |it| it.after(&steps));
        prop_assert!(shared.task().approval().is_none());
        prop_assert!(!shared.covers(1) && !shared.covers(2));
    }

    #[test]
    fn no_decision_takes_a_finished_stage_back(history in histories()) {
        prop_assert!(history.task().stage(1).unwrap().done.is_some());
    }
}
