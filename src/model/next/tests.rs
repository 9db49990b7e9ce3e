use proptest::prelude::*;
use serde_json::json;

use super::{Facts, Goal, StageState, State, Work, WorktreeFacts, next, stage_states, whose_turn};
use crate::error::Explain;
use crate::hint::{Flag, Verb};
use crate::model::builder::{Builder, content, facts, faulty, histories, seeded};
use crate::model::phase::Phase;
use crate::model::verdict::attempt::Hand;

#[test]
fn each_step_of_the_straight_path_leads_to_the_next() {
    let handoff =
        json!({"remote": "origin", "branch": "b", "head": content(1), "tree": content(1)});
    let planned = Builder::new().planned(&[&[]]);
    let accepted = Builder::implemented().accepted(1);
    for (builder, state, phase) in [
        (Builder::new(), State::Ready, Phase::RequirementsDiscovery),
        (planned.clone(), State::NeedsApproval, Phase::Planning),
        (planned.approved(), State::Ready, Phase::Implementation),
        (Builder::implemented(), State::Ready, Phase::FinalVerification),
        (accepted.clone(), State::Verified, Phase::ReleaseHandoff),
        (accepted.record("handed-off", handoff), State::HandedOff, Phase::ReleaseHandoff),
    ] {
        assert_eq!((builder.state(), builder.next().phase), (state, phase));
    }
}

#[test]
fn what_the_clone_shows_overrules_an_accepted_verdict() {
    let task = Builder::implemented().accepted(1).task();
    for (facts, state) in [
        (Facts { tree: Some(content(2)), ..facts() }, State::Ready),
        (Facts { base: Some(content(2)), ..facts() }, State::Ready),
        (Facts { base: None, commands_read: false, ..facts() }, State::NeedsApproval),
        (Facts { runner: Some("Bob".to_owned()), ..facts() }, State::Running),
        (Facts { landed: true, ..facts() }, State::Merged),
    ] {
        assert_eq!(next(&task, &facts).state, state, "{facts:?}");
    }
}

#[test]
fn a_stage_waits_for_its_own_dependencies_alone() {
    use StageState::{Done, Ready, Waiting};
    let states = |builder: &Builder| {
        Vec::from_iter(stage_states(&builder.task(), &facts()).into_iter().map(|(_, state)| state))
    };
    let approved = Builder::new().planned(&[&[], &[], &[1]]).approved();
    assert_eq!(states(&approved), [Ready, Ready, Waiting]);
    assert_eq!(states(&approved.attempted(1, Default::default())), [Done, Ready, Ready]);
}

#[test]
fn a_stage_is_blocked_after_two_fix_cycles_until_it_gets_a_directive() {
    let mut builder = Builder::new().planned(&[&[]]).approved();
    for state in [State::Ready, State::Ready, State::Blocked] {
        builder = builder.attempted(1, faulty());
        assert_eq!(builder.state(), state);
    }
    assert_eq!(builder.record("directed", json!({"text": "Try less"})).state(), State::Ready);
}

#[test]
fn a_run_without_an_end_is_interrupted_only_in_the_clone_that_began_it() {
    let approved = || Builder::new().planned(&[&[]]).approved();
    assert_eq!(approved().started(1).state(), State::Interrupted);
    assert_eq!(approved().apart(|it| it, |it| it.started(1)).state(), State::Ready);
}

#[test]
fn a_new_brief_is_worked_on_although_the_content_is_waived() {
    let waived = Builder::implemented().accepted(1).waived(1);
    assert_eq!(waived.briefed("Greet a stranger").state(), State::NeedsApproval);
}

#[test]
fn a_chosen_stage_runs_only_when_approved_and_with_what_it_depends_on() {
    let goal = |stages: &[usize]| Goal { phase: None, stages: stages.to_vec() };
    let planned = Builder::new().planned(&[&[], &[], &[1]]);
    let refusal = goal(&[1]).work(&planned.task(), &facts()).unwrap_err();
    assert!(refusal.hints()[0].is(Verb::Approve));

    let task = planned.approved().task();
    let refusal = goal(&[3]).work(&task, &facts()).unwrap_err();
    assert_eq!(refusal.hints(), [task.to(Verb::Run).flag(Flag::Stage).raw("1,3")]);
    for (chosen, starting) in [(&[][..], &[1, 2][..]), (&[1, 3], &[1])] {
        assert_eq!(goal(chosen).work(&task, &facts()).unwrap(), Some(Work::Stages));
        let stages = goal(chosen).startable(&task, &facts());
        assert_eq!(Vec::from_iter(stages.iter().map(|(stage, _)| stage.number)), starting);
    }
}

#[test]
fn a_stage_is_a_persons_turn_unless_its_worktree_is_as_the_executor_left_it() {
    let task = Builder::new().planned(&[&[]]).approved().task();
    let turn = |is_untouched, is_caught_up, has_executor| {
        let found = WorktreeFacts { is_untouched, is_caught_up, has_executor };
        whose_turn(&task, &task.stages()[0], found)
    };
    assert_eq!(turn(true, true, true), Hand::Executor);
    let others = [turn(false, true, true), turn(true, false, true), turn(true, true, false)];
    assert_eq!(others, [Hand::Person; 3]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_state_has_a_reason_and_a_way_on(history in histories()) {
        let next = history.next();
        prop_assert!(!next.reason.is_empty() && !next.hints.is_empty(), "{:?}", next);
    }

    #[test]
    fn what_is_called_verified_passes_the_gate(history in histories()) {
        prop_assert!(history.state() != State::Verified || history.covers(1));
    }

    #[test]
    fn nothing_is_built_or_verified_without_an_approval(history in histories()) {
        let next = history.next();
        let builds = next.state == State::Ready && next.phase >= Phase::Implementation;
        prop_assert!(!builds || history.task().approval().is_some());
    }
}
