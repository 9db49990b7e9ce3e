//! Questions, answers, reframing and response files.

use git_okstra::internals::{Channel, QuestionState};

use super::{Case, DISCOVERY, PLANNING};

impl Case {
    /// Discovery asks one question. Whoever is asked to reframe it tries to make it block nothing.
    pub(super) fn asking(blocks: &str) -> Self {
        let case = Self::new();
        let script = format!(
            r#"if grep -q toReframe "$OKSTRA_INPUT"; then written '' "$(question nothing 'Only spaces?' ',"replaces":"c-001"')"
            elif [ $N$OKSTRA_PHASE = 1{DISCOVERY} ]; then written '' "$(question {blocks} 'Blank too?')"
            else written; fi"#
        );
        case.script("all.writer", &script);
        case
    }

    /// [`Self::asking`], at its first stop.
    fn asked(blocks: &str) -> Self {
        Self::prepared(&format!("asked {blocks}"), || Self::asking(blocks).analysed())
    }

    fn states(&self) -> Vec<QuestionState> {
        self.record().questions().iter().map(|asked| asked.state).collect()
    }

    pub(super) fn respond(&self, text: &str) -> crate::support::sandbox::Ran {
        self.okstra(&["answer", "--from", &self.file("response.md", text)])
    }
}

#[test]
fn an_answer_is_kept_verbatim_and_reopens_the_directions_but_not_the_findings() {
    let case = Case::asking("next-phase");
    case.go(&[])
        .exits(3)
        .says("C-001: Blank too?")
        .says("recommended: Refuse it.")
        .says("or: Allow it.");
    assert_eq!(case.counted(&[]).1.len(), 0);
    case.okstra(&["answer", "C-002", "Yes"]).exits(2).says("open: C-001");
    case.okstra(&["answer", "c-001", " Yes,\n tabs too "]).ok();
    assert_eq!(case.record().questions()[0].answer_text(), Some(" Yes,\n tabs too "));
    assert_eq!(case.states(), [QuestionState::Answered]);

    case.go(&[]).exits(3).says("needs-direction");
    assert_eq!(
        (case.states(), case.calls_to(&DISCOVERY.to_string())),
        (vec![QuestionState::Resolved], 6)
    );
    assert!(case.prompt("bob.analyser.implementation-option-selection", 1).contains("tabs too"));
}

#[test]
fn a_reframe_brings_a_better_question_that_blocks_as_much() {
    let case = Case::asked("next-phase");
    case.okstra(&["answer", "C-001", "--reframe", "What is blank?"]).ok();
    let (stop, made) = case.counted(&[]);
    stop.exits(3).says("C-002: Only spaces?").never_says("C-001");
    assert_eq!(made, ["ann.writer"]);
}

#[test]
fn a_question_that_blocks_approval_lets_planning_go_on_and_its_reframe_costs_one_call() {
    let case = Case::asked("approval").selected();
    case.go(&[]).exits(3).says("needs-answer");
    case.okstra(&["answer", "C-001", "--reframe", "What is blank?"]).ok();
    case.approve("greet").exits(3);
    assert_eq!(case.counted(&[]).1, ["ann.writer"]);
    case.approve("greet").exits(3).says("a blocking question is open: C-002");

    case.okstra(&["answer", "C-002", "Allow it."]).ok();
    case.approve("greet").exits(3).says("no run has taken in");
    case.only(DISCOVERY, &[]).exits(0);
    case.approve("greet").exits(3).says("no run has taken in");
    assert_eq!(case.counted(&[]).1, ["ann.writer"]);
    case.approve("greet").ok();
}

#[test]
fn a_question_that_blocks_nothing_costs_a_call_only_if_the_answer_is_not_the_assumed_one() {
    let case = Case::asked("nothing").planned();
    case.okstra(&["plan"]).ok().says("C-001: Blank too?");
    case.okstra(&["answer", "C-001", "--recommended"]).ok();
    assert_eq!(case.counted(&[]).1.len(), 0);
    case.okstra(&["answer", "C-001", "Allow it, please"]).ok();
    assert_eq!(case.counted(&[]).1, ["ann.writer"]);
    assert!(case.prompt(&format!("ann.writer.{PLANNING}"), 2).contains("Allow it, please"));
}

#[test]
fn the_briefs_own_doubts_are_asked_before_any_call() {
    let case = Case::new();
    case.rebrief("Refuse an empty name\n\n## Open Questions\n\n- intent-check: in silence?\n").ok();
    let stop = case.go(&["--quick"]);
    stop.exits(3).says("in silence?");
    assert_eq!(case.calls().len(), 0);
    case.okstra(&["answer", "C-001", "--reframe", "Eh?"]).exits(2);
    case.follow(&stop).ok();
    case.go(&[]).exits(3).says("needs-approval");
    case.approve("greet").ok();
}

#[test]
fn a_planner_that_cannot_plan_asks_and_then_plans() {
    let case = Case::new();
    case.script(
        "all.writer",
        r#"if [ $N = 1 ]; then written '{}' "$(question nothing 'Which name?')"; else written; fi"#,
    );
    case.follow(case.go(&["--quick"]).exits(3).says("Which name?")).ok();
    case.go(&[]).exits(3).says("needs-approval");
}

#[test]
fn a_response_file_is_taken_whole_or_not_at_all() {
    let case = Case::asked("nothing");
    let answer = "## C-001\n- Kind: decision\n- Value:\n  > Allow it.\n";
    let choice = |digest: &str| {
        format!("{answer}## DIRECTION SELECTION\n- Digest: {digest}\n- Direction: 2\n")
    };
    case.respond(&choice("0123456789ab")).exits(3);
    assert_eq!(case.states(), [QuestionState::Open]);

    let file = case
        .file("response.md", &choice(case.record().pipeline().ranking().unwrap().report.as_str()));
    case.go(&["--clarification-response", &file]).exits(3).says("needs-approval");
    let digest = case.okstra(&["plan", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    case.respond(&format!("{answer}## APPROVAL\n- Digest: {digest}\n")).ok();
    let task = case.record();
    assert_eq!(
        (task.pipeline().selection().unwrap().rank, task.approval().unwrap().channel),
        (2, Channel::File)
    );
}

#[test]
fn a_response_file_cannot_approve_a_plan_that_its_own_answer_may_change() {
    let case = Case::asked("approval").selected();
    case.follow(&case.go(&[])).ok();
    case.go(&[]).exits(3).says("needs-approval");
    let digest = case.okstra(&["plan", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    case.respond(&format!("## C-001\n- Value: Allow it.\n## APPROVAL\n- Digest: {digest}\n"))
        .exits(3)
        .says("may change it");
    assert!(case.record().approval().is_none());
}

#[test]
fn an_id_is_read_as_it_is_typed_and_a_misplaced_word_is_no_answer() {
    let case = Case::asked("next-phase");
    for words in [&["greet", "C-001"][..], &["C-001", "thirty", "minutes"]] {
        case.okstra(&[&["answer"], words].concat()).exits(2).says("as one argument, in quotes");
    }
    case.okstra(&["answer", "c1", "Yes"]).ok().says("C-001");
    assert_eq!(case.states(), [QuestionState::Answered]);
}

#[test]
fn a_brief_from_a_template_keeps_its_expected_results_and_asks_no_empty_question() {
    let case = Case::new();
    let brief = "# Names\n## Expected result\n- Refused\n## Acceptance criteria\n- Exit 1\n\
                 ## Preserved Behavior\n- Greets\n## Open Questions\n- intent-check:\n";
    case.rebrief(brief).ok();
    let texts = case.record().requirements().into_iter().map(|it| format!("{} {}", it.id, it.text));
    assert_eq!(texts.collect::<Vec<_>>(), ["EB-001 Refused", "EB-002 Exit 1", "PB-001 Greets"]);
    assert_eq!(case.states(), []);
}
