//! Seeded histories of decisions that were made apart.

use std::sync::Arc;

use git_okstra::internals::{
    Channel, Digest, Entry, Event, Ledger, Record, RunChoices, Task, Waived, Waiver,
};
use itertools::Itertools;

use crate::support::project::PLAN;
use crate::support::sandbox::Sandbox;
use crate::support::team::GREET;

fn fold(entries: &[Arc<Entry>]) -> Task {
    let entries = entries.iter().unique_by(|entry| &entry.id).cloned().collect();
    Task::new("greet".parse().unwrap(), Ledger::new(entries).unwrap()).unwrap()
}

/// What commands and gates read from a task.
fn facts(task: &Task) -> String {
    let records = [
        task.approval().map(|it| &it.entry.id),
        task.proposal().map(|it| &it.entry.id),
        Some(&task.brief().entry.id),
        task.stage(1).and_then(|stage| stage.done).map(|it| &it.entry.id),
    ];
    let rest = (
        task.setup(),
        task.pipeline().revision_requests(),
        task.is_closed(),
        task.delivery().known_to_gate(),
    );
    format!("{records:?} {rest:?}")
}

/// Adds a decision or a result, as a clone that holds `entries` would.
fn act(entries: &mut Vec<Arc<Entry>>, done: &Task, random: &mut fastrand::Rng) {
    let (task, channel, text) = (fold(entries), Channel::Terminal, random.u64(..).to_string());
    let again =
        |kind: fn(&Event) -> bool| done.ledger.events().find(|it| kind(it)).unwrap().value.clone();
    let event = match random.u8(..12) {
        0 => again(|event| matches!(event, Event::PlanSet(_))),
        1 => again(|event| matches!(event, Event::BriefSet(_))),
        2 => again(|event| matches!(event, Event::Verdict(_))),
        3 => Event::Revoked { commit: None, reason: None, channel },
        4 => Event::RevisionRequested { text: text.clone(), channel },
        5 => Event::Closed { reason: None, channel },
        6 => Event::Reopened { channel },
        7 => Event::Configured(RunChoices { generation: random.u32(..), ..RunChoices::default() }),
        8 => {
            let subject = Waived::Commit { commit: done.progress().recorded_head().clone() };
            Event::Waived(Waiver { subject, reason: text.clone(), channel })
        }
        _ => {
            let mut approval = done.approval().unwrap().value.clone();
            approval.terms = task.terms(approval.terms.commands, &[]).unwrap();
            Event::Approved(approval)
        }
    };
    let origin = task.origin().entry.record.clone();
    let record = Record { seen: task.ledger.heads(), event, clone: text, ..origin };
    entries.push(Arc::new(Entry { id: Digest::of_value(&record), record }));
}

#[test]
fn the_fold_ignores_arrival_order_and_no_clones_stricter_decision_is_lost() {
    let sandbox = Sandbox::with_verified(PLAN);
    let entry = |(id, record): (String, _)| {
        Arc::new(Entry { id: id.parse().unwrap(), record: serde_json::from_value(record).unwrap() })
    };
    let start = sandbox.first_member().records(GREET).into_iter().map(entry).collect_vec();
    let (done, mut approved) = (fold(&start), 0);
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut clones = [(); 3].map(|()| start.clone());
        for _ in 0..random.u8(1..14) {
            let (here, there) = (random.usize(..3), random.usize(..3));
            if random.bool() {
                clones[here] =
                    fold(&[&clones[here][..], &clones[there]].concat()).ledger.entries().to_vec();
            }
            act(&mut clones[here], &done, random);
        }
        let mut all = clones.concat();
        let merged = fold(&all);
        random.shuffle(&mut all);
        assert_eq!(facts(&fold(&all)), facts(&merged), "seed {seed}");

        // What holds after the merge was decided in knowledge of everything that stands against it.
        let knows_all = |position: usize, against: fn(&Event) -> bool| {
            let id = &merged.ledger.entries()[position].id;
            let holders = clones.iter().filter(|clone| clone.iter().any(|entry| entry.id == *id));
            holders
                .cartesian_product(merged.ledger.events().filter(|it| against(it)).collect_vec())
                .all(|(clone, event)| clone.iter().any(|entry| entry.id == event.entry.id))
        };
        if let Some(approval) = merged.approval() {
            approved += 1;
            let voids = |event: &Event| {
                matches!(event, Event::Revoked { .. } | Event::PlanSet(_) | Event::BriefSet(_))
            };
            assert!(knows_all(approval.position, voids), "seed {seed}");
        }
        for waiver in merged.delivery().waivers() {
            assert!(knows_all(waiver.position, |event| matches!(event, Event::Revoked { .. })));
        }
        if merged.pipeline().revision_requests().is_empty() {
            let asks = |event: &Event| matches!(event, Event::RevisionRequested { .. });
            assert!(knows_all(merged.proposal().unwrap().position, asks), "seed {seed}");
        }
    }
    assert!((50..250).contains(&approved), "{approved}");
}

#[test]
fn a_merge_is_commutative_and_idempotent() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["sync"]).ok();
    let members = ["ann", "bea", "cal"].map(|name| sandbox.member(name));
    let pull = |here: usize, there: usize| {
        members[here]
            .okstra(&format!("sync --fetch-only '{}'", members[there].path.display()))
            .ok();
    };
    members.iter().for_each(|member| drop(member.sync()));
    let random = &mut fastrand::Rng::with_seed(1);
    for round in 0..3 {
        for step in 0..6 {
            let here = random.usize(..3);
            members[here].okstra(&format!("revise greet 'Change {round}.{step}'")).ok();
            pull(random.usize(..3), here);
        }
        let mut pairs = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)];
        random.shuffle(&mut pairs);
        pairs.iter().for_each(|&(here, there)| pull(here, there));
        assert!(members.iter().map(|member| member.tip(&format!("{GREET}^{{tree}}"))).all_equal());
        assert_eq!(members[0].records(GREET).len(), 4 + 6 * (round + 1));
        pull(0, 1);
        let merged = members[0].tip(GREET);
        pull(0, 1);
        assert_eq!(members[0].tip(GREET), merged);
    }
}
