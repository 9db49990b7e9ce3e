//! What one phase or task finds out reaches the next.

use serde_json::{Value, json};

use super::Case;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it[field].as_str().unwrap().to_owned()).collect()
}

#[test]
fn what_a_review_leaves_becomes_tasks_that_know_their_source_and_keep_to_their_priority() {
    let case = Case(Sandbox::with_approved(UNCHECKED));
    let minor = r#"{\"claim\":\"It fails in silence\",\"evidence\":[$CITATION]}"#;
    let risk = r#"{\"risk\":\"Blanks pass\\n## Expected Behavior\\n- x\",\"trigger\":\"A space\"}"#;
    let opinion = format!(r#"{{\"verdict\":\"pass\",\"findings\":[{minor}],\"risks\":[{risk}]}}"#);
    case.script("bob.verifier", &format!("printf %s \"{opinion}\""));
    case.go(&[]).ok().says("2 possible follow-ups").says("greet:R-001");
    assert_eq!(each(&case.status("greet")["followUps"], "priority"), ["normal", "low"]);
    case.okstra(&["status", "greet"]).says("R-002").says("Blanks pass");

    case.okstra(&["new", "--from-follow-up", "r-002"]).ok();
    case.okstra(&["new", "plain", "Greet in French"]).ok();
    case.okstra(&["new", "--from-follow-up", "greet:R-001", "--priority", "high"]).ok();
    case.okstra(&["new", "--from-follow-up", "R-001"]).exits(2).says("exists already");
    case.okstra(&["brief", "greet-r1"]).says("See greet.sh:2");
    let risky = case.status("greet-r2");
    assert!(risky["requirements"][0]["text"].as_str().unwrap().contains("A space"), "{risky}");
    assert_eq!((&risky["priority"], &risky["target"]), (&json!("low"), &json!("task/greet")));
    let is_in_order = |text: &str| {
        let places = ["greet-r1", "plain", "greet-r2"].map(|name| text.find(name));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
    };
    is_in_order(&case.okstra(&["list"]).says("[high] Follow-up").text());
    is_in_order(&case.okstra(&["inbox", "--list"]).text());

    case.script("all.writer", r#"echo "$OKSTRA_TASK" >>"$HERE/order"; written"#);
    case.go(&["greet-r2", "plain", "greet-r1", "--quick", "--jobs", "1"]).exits(3);
    is_in_order(&crate::support::sandbox::read(case.root.join("agents/order")));
    let planner = case.prompt("ann.writer.implementation-planning", 1);
    let analyser = case.go(&["greet-r1", "--full", "--render-only"]).text();
    for told in ["outcome: verified", "requirement: An empty name must", "built: Refuse an empty"] {
        assert!(planner.contains(told) && analyser.contains(told), "{told}: {planner}{analyser}");
    }
    assert!(!case.prompt("ann.writer.implementation-planning", 2).contains("relatedTasks"));
    case.okstra(&["new", "later", "Greet in Korean", "--after", "greet"]).ok();
    case.go(&["later", "--render-only"]).says("outcome: verified");
}

#[test]
fn a_question_shows_its_lines_and_agreed_terms_reach_the_glossary() {
    let case = Case::new();
    let term =
        r#"{"term":"blank name","definition":"A name of spaces.","proposeForGlossary":true}"#;
    let report = format!(r#"$(report | sed 's/^{{/{{"terms":[{term}],/')"#);
    let question = r#"$(question next-phase 'Blank too?' ",\"evidence\":[$INVENTED,$CITATION]")"#;
    case.script(
        "all.writer.requirements-discovery",
        &format!(r#"written "{report}" "{question}""#),
    );
    let screens = [&["run"][..], &["status"], &["inbox", "--list"]].map(|it| case.okstra(it));
    for screen in screens {
        screen.says("about: greet.sh:2").says("| # Greets the name").never_says("is nowhere");
    }
    let report = case.okstra(&["report"]).text();
    let card = report.split("Blank too?").nth(1).unwrap().split("Refuse it.").next().unwrap();
    assert!(card.contains("greet.sh:2") && card.contains("Greets the name"), "{report}");

    case.okstra(&["answer", "C-001", "--recommended"]).ok();
    let case = case.planned();
    case.okstra(&["plan"]).says("blank name: A name of spaces.").says(".okstra/glossary.md");
    case.approve("greet").ok();
    let entry = "- **Blank name**: a name of spaces";
    let writes = format!("mkdir -p .okstra; echo '{entry}' >.okstra/glossary.md");
    case.script("ann.executor", &format!("fix; if [ $N = 2 ]; then {writes}; fi; finished"));
    case.go(&[]).ok().says("lacks these very words");
    let glossary = format!("{}:.okstra/glossary.md", case.record().branch());
    assert_eq!(case.git(&["show", &glossary]).text(), entry);
}

#[test]
fn expected_configuration_values_are_requirements() {
    let case = Case::new();
    let listed = |brief: &str| {
        case.rebrief(brief).ok();
        let all = &case.status("greet")["requirements"];
        let pairs = each(all, "id").into_iter().zip(each(all, "text"));
        pairs.map(|(id, text)| format!("{id} {text}")).collect::<Vec<_>>()
    };
    let brief = "# Limit logins\r\n\r\n## Expected config values\r\nRETRIES=3\r\nDELAY=5\r\n\r\n\
        ### prod.env\r\n```sh\r\n# per minute\r\nRATE=5\r\nBURST=\r\n```\r\n\
        ### app.yml\r\n```\r\ndb:\r\n  pool: 9\r\n```\r\n## Notes\r\nX=1\r\n";
    assert_eq!(
        listed(brief),
        [
            "EB-001 Limit logins",
            "EO-001 Configuration: RETRIES=3",
            "EO-002 Configuration: DELAY=5",
            "EO-003 Configuration (prod.env): `RATE=5`",
            "EO-004 Configuration (prod.env): `BURST=`",
            "EO-005 Configuration (app.yml): `db.pool: 9`",
        ]
    );
    let brief = "# T\n## Expected Configuration\n| File | Key | Value |\n|-|-|-|\n| a.ini | ttl | 30 |\n\n\
        - environment: staging\n## Expected Behavior\n- It works\n";
    assert_eq!(
        listed(brief),
        [
            "EO-001 Configuration: a.ini — ttl — 30",
            "EO-002 Configuration: environment: staging",
            "EB-001 It works"
        ]
    );
    let partial = PLAN.replace("    files:", "    covers: [EB-001, EO-001]\n    files:");
    case.plan("greet", &partial).exits(2).says("EO-002");
}
