//! One investigation serves three phases, and the person is asked only for a real choice.

use git_okstra::internals::{Body, Phase};

use super::{Case, DIAGNOSIS, DISCOVERY, OPTIONS, PLANNING};
use crate::support::sandbox::read;

impl Case {
    /// Bob takes Ann's direction for his own.
    fn of_one_mind() -> Self {
        let case = Self::new();
        let same = r#"",\"sameAs\":\"$(label_of 'from bob')\"""#;
        case.script("bob.examiner", &format!(r#"ballots "$(votes_but 'from ann' agree {same})""#));
        case
    }

    /// [`Self::of_one_mind`], after discovery.
    fn investigated() -> Self {
        Self::prepared("investigated", || {
            let case = Self::of_one_mind();
            case.only(DISCOVERY, &[]).ok();
            case
        })
    }

    fn forecast_of(&self, phase: Phase) -> u64 {
        self.only(phase, &["--render-only", "--json"]).json()["calls"].as_u64().unwrap()
    }

    /// Runs the phase alone, and returns its calls, which the forecast must have known.
    fn calls_of(&self, phase: Phase) -> usize {
        let forecast = self.forecast_of(phase);
        let made = self.counted(&["--task-type", &phase.to_string()]).1;
        assert_eq!(forecast as usize, made.len(), "{phase}: {made:?}");
        made.len()
    }
}

#[test]
fn each_phase_runs_alone_and_leaves_its_report_but_only_the_first_investigates() {
    let case = Case::of_one_mind();
    let calls = [DISCOVERY, DIAGNOSIS, OPTIONS, PLANNING].map(|phase| case.calls_of(phase));
    assert_eq!(calls, [5, 0, 0, 2]);
    let report = |phase: Phase| case.okstra(&["report", "--task-type", &phase.to_string()]);
    report(DISCOVERY).ok().says("bob as analyser saw").never_says("a guard from");
    report(DIAGNOSIS).ok().says("It is unchecked.").says("RC-1").says("bob as analyser saw");
    report(OPTIONS).ok().says("1. a guard from ann").says("the same as ann:D-001");
    let whole = case.okstra(&["report", "--full"]).text();
    assert_eq!(whole.matches("Findings and votes").count(), 1, "{whole}");
}

#[test]
fn the_only_direction_goes_on_to_a_plan_and_selecting_it_changes_nothing() {
    let case = Case::of_one_mind();
    case.go(&[]).exits(3).says("needs-approval");
    case.okstra(&["plan"]).ok().says("the only one that stood\n  a guard from ann");
    case.okstra(&["select", "1"]).ok().says("a guard from ann");
    case.okstra(&["select", "2"]).exits(2);
    case.go(&["--approve"]).ok().says("verified");
    assert_eq!(case.calls().len(), 10);
}

#[test]
fn the_only_direction_goes_back_to_the_person_if_the_planner_gives_it_up() {
    let case = Case::investigated();
    case.plans(
        r#"[ $N = 1 ] || { written; exit; }
        written "{\"directionInvalidated\":{\"reason\":\"No hook\",\"evidence\":[$CITATION]}}""#,
    );
    let stop = case.go(&[]);
    stop.exits(3).says("needs-direction").says("No hook");
    assert_eq!(case.counted(&[]).1.len(), 0);
    case.follow(&stop).ok();
    case.go(&[]).exits(3).says("needs-approval");
}

#[test]
fn the_recommended_answer_costs_no_call_unless_it_takes_back_another() {
    for blocks in ["next-phase", "approval"] {
        let case = Case::of_one_mind();
        let asks = format!(r#"written '' "$(question {blocks} 'Blank too?')""#);
        case.script(&format!("all.writer.{DISCOVERY}"), &asks);
        case.follow(case.go(&[]).exits(3).says("Blank too?")).ok();
        case.go(&[]).exits(3).says("needs-approval");
        assert_eq!(case.calls().len(), 7, "{blocks}");

        for answer in ["Allow it.", "--recommended"] {
            case.okstra(&["answer", "C-001", answer]).ok();
            case.approve("greet").exits(3).says("no run has taken in");
            case.go(&[]).exits(3).says("needs-approval");
        }
        case.approve("greet").ok();
    }
}

#[test]
fn one_file_can_take_the_answer_that_the_planner_assumed_and_approve_its_plan() {
    let case = Case::investigated();
    case.plans(r#"written '' "$(question approval 'Blank too?')""#);
    case.go(&[]).exits(3).says("Blank too?");
    let digest = case.status("greet")["plan"]["digest"].as_str().unwrap().to_owned();
    case.respond(&format!("## C-001\n- Value: Refuse it.\n## APPROVAL\n- Digest: {digest}\n")).ok();
    case.go(&[]).ok().says("verified");
    assert_eq!(case.calls().len(), 10);
}

#[test]
fn a_planner_that_asks_in_place_of_revising_is_called_again_whatever_the_answer() {
    let case = Case::investigated();
    case.plans(
        r#"case $N in
        1) written '' "$(question approval 'Blank too?')" ;;
        2) written '{}' "$(question nothing 'Which blanks?')" ;;
        *) written ;;
        esac"#,
    );
    case.go(&[]).exits(3);
    case.okstra(&["answer", "C-001", "Allow it."]).ok();
    case.follow(case.go(&[]).exits(3).says("Which blanks?")).ok();
    case.approve("greet").exits(3).says("no run has taken in");
    assert_eq!(case.counted(&[]).1, ["ann.writer"]);
}

#[test]
fn what_the_person_says_after_the_investigation_reopens_the_directions() {
    let case = Case::investigated();
    case.only(DIAGNOSIS, &[]).ok();
    case.only(OPTIONS, &["--directive", "Keep to POSIX"]).ok();
    let prompt = case.prompt(&format!("bob.analyser.{OPTIONS}"), 1);
    assert!(prompt.contains("Keep to POSIX") && prompt.contains("ann as analyser saw"));
    assert_eq!((case.calls_to(&OPTIONS.to_string()), case.calls_to("error-analysis")), (4, 0));
}

#[test]
fn a_cause_that_discovery_left_open_is_looked_for_on_top_of_its_findings() {
    let case = Case::of_one_mind();
    case.script(&format!("all.writer.{DISCOVERY}"), r#"written "$(discovery)""#);
    assert_eq!([DISCOVERY, DIAGNOSIS, OPTIONS].map(|phase| case.calls_of(phase)), [5, 5, 0]);
    let prompt = case.prompt(&format!("bob.analyser.{DIAGNOSIS}"), 1);
    assert!(prompt.contains("ann as analyser saw"));
}

#[test]
fn a_direction_that_misses_a_drafted_requirement_is_thrown_out() {
    let case = Case::new();
    let edit = r#"s/\("counterEvidence":[^]]*\)addressed/\1blocked/"#;
    case.script(&format!("all.writer.{DISCOVERY}"), &format!("written | sed '{edit}'"));
    case.go(&[]).exits(3).says("needs-approval");
    let Body::Options(ranking) = case.report_on(OPTIONS).body else { panic!("another body") };
    assert_eq!(ranking.rejected[0].reasons, ["misses-requirement: EB-001"]);
}

/// It knows one answer for each role and phase, with no field that is not required.
#[test]
fn a_provider_that_does_one_phases_job_at_a_time_still_gets_to_a_verdict() {
    let case = Case::new();
    let answers = r#"case $OKSTRA_ROLE.$OKSTRA_PHASE in
        analyser.*option*) echo "{\"candidates\":[$(candidate "a guard from $NAME")]}" ;;
        analyser.*) echo "{\"findings\":[$(finding "$NAME saw it")]}" ;;
        examiner.*option*) answer ;;
        examiner.*) echo "{\"votes\":$(labels | each '{"finding":"@","vote":"agree"}')}" ;;
        *discovery) written "$(discovery)" ;;
        *analysis) written "{$(diagnosis | sed 's/"findings":[^]]*],//'),\"nextPhase\":\"implementation-option-selection\"}" ;;
        *option*) written "{\"directions\":$(labels | each '{"label":"@","counterEvidence":"None."}')}" ;;
        *) answer ;;
        esac"#;
    for role in ["all.analyser", "all.examiner", "all.writer"] {
        case.script(role, answers);
    }
    case.go(&[]).exits(3).says("needs-direction").never_says("is rejected");
    case.planned().go(&["--approve"]).ok().says("verified");
}

#[test]
fn every_field_that_an_analysis_sends_is_explained() {
    let case = Case::with_roster(&["ann", "ann"]);
    case.script("all.examiner", r#"[ $N -le 2 ] && v=disagree || v=agree; ballots "$(votes $v)""#);
    case.script("all.analyser", r#"NAME=$NAME$N; answer"#);
    case.script(&format!("all.writer.{DISCOVERY}"), r#"written "$(discovery)""#);
    for phase in [DISCOVERY, DIAGNOSIS] {
        case.only(phase, &["--critic", "--jobs", "1"]).ok();
    }
    case.only(OPTIONS, &["--directive", "Be brief", "--jobs", "1"]).exits(3);
    for file in std::fs::read_dir(case.root.join("agents/prompts")).unwrap() {
        let prompt = read(file.unwrap().path());
        let fields = prompt.lines().filter_map(|line| line.strip_prefix("## "));
        let unexplained: Vec<_> =
            fields.filter(|it| !prompt.contains(&format!("`{it}`"))).collect();
        assert!(unexplained.is_empty(), "{unexplained:?} in {prompt}");
    }
}
