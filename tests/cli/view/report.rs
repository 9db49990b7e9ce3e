//! `report`, on a task in which the workers disagree and put markup into every text.

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};

pub const MARKUP: &str = r#"</script><img src=x onerror="alert(1)"> *a*|[b](c) &lt; {{x}}"#;

const TEXT_FIELDS: &str = "claim|reason|summary|title|text|detail|mechanism|boundary|against|\
    counterEvidence|consequence|checkedAgainst|howToDisprove|recommended|approach|rollback|action|\
    exitContract|risk|trigger|condition|evidenceNeeded";

const ANSWERS: &str = r#"
vote() { label_of "$1" | sort -u | while read -r label; do
  printf '{"finding":"%s","vote":"%s","reason":"%s read it","evidence":[%s]}\n' "$label" "$2" "$NAME" "$CITATION"
done; }
list() { awk '{ printf "%s%s", (NR > 1 ? "," : ""), $0 }'; }
cause() {
  printf '{"id":"%s","claim":"%s","evidence":[%s],"checkedAgainst":"The callers","confidence":"%s","howToDisprove":"Run it","downstreamOf":[%s]}' "$1" "$2" "$CITATION" "$3" "$4"
}
stage() {
  printf '{"title":"%s","covers":["EB-001"],"files":["%s"],"dependsOn":[%s],"exitContract":"It is there.","steps":[{"action":"Write it"}],"checks":["test -f %s"]}' "$1" "$2" "$3" "$2"
}
said() {
  case $NAME.$OKSTRA_ROLE.$OKSTRA_PHASE in
  ann.analyser.error*) echo "{\"findings\":[$(finding 'The name is unchecked'),$(finding 'The shell is at fault'),$(finding 'Quoting loses spaces'),$(finding 'A ghost did it' "$INVENTED")]}" ;;
  *.analyser.error*) echo "{\"findings\":[$(finding 'The name is unchecked')]}" ;;
  *.examiner.error*)
    case $NAME in ann) split=agree ;; bob) split=verification-error ;; cat) split=disagree ;; esac
    echo "{\"votes\":[$({ vote 'is unchecked' agree; vote 'at fault' disagree; vote 'loses spaces' $split; } | list)]}" ;;
  *.writer.*discovery) written "$(discovery)" ;;
  *.writer.error*) written "{\"symptom\":\"empty name\",\"accounting\":$(accounting),\"nextPhase\":\"implementation-option-selection\",\"causes\":[$(cause RC-1 'Nothing checks the name' high ''),$(cause RC-2 'The exit code is always 0' medium '"RC-1"'),$(cause RC-3 'A caller drops it' low '')]}" ;;
  cat.analyser.*option*) echo "{\"candidates\":[$(candidate 'Delete the script' ',"safetyBlocker":"It breaks every caller"')]}" ;;
  *.writer.*option*) written '' "$(question nothing 'Is a blank a name?'),$(question nothing 'Is a digit a name?'),$(question nothing 'Which exit code?')" ;;
  *.writer.*planning) written "{\"plan\":{\"summary\":\"Reject empty names\",\"approach\":\"Guard the entry.\",\"rollback\":\"Revert.\",\"testSeams\":[\"The script.\"],\"untested\":[\"greet.sh\"],\"variationPoints\":[\"None\"],\"stages\":[$(stage 'Validate the name' greet.sh ''),$(stage 'Describe the rule' README.md ''),$(stage 'Announce it' NEWS.md 1,2)]}}" ;;
  bob.plan-reviewer.*) echo "{\"votes\":$(item_votes accept | sed 's/"accept"/"reject"/')}" ;;
  *.executor.*) case $OKSTRA_STAGE in 1) fix ;; 2) cat "$HERE/markup" >README.md ;; 3) echo Refused >NEWS.md ;; esac; finished ;;
  *.verifier.*) echo "{\"verdict\":\"pass\",\"findings\":[$(finding 'No message is printed'),$(finding 'It leaks' "$INVENTED")],\"risks\":[{\"risk\":\"A caller breaks\",\"trigger\":\"No argument\"}]}" ;;
  *) answer ;;
  esac
}
said | sed -E -f "$HERE/markup.sed"
"#;

impl Sandbox {
    /// The task `greet`, run until it needs a direction.
    pub fn with_disputed_task() -> Self {
        Self::prepared("disputed", Self::disputed)
    }

    fn disputed() -> Self {
        let sandbox = Self::project();
        sandbox.providers(&["ann", "bob", "cat"]);
        sandbox.commit(&sandbox.repo, "NEWS.md", "Nothing yet\n").ok();
        let in_json = MARKUP.replace('"', r#"\\""#).replace('&', r"\&");
        sandbox.script("markup", MARKUP);
        sandbox.script("markup.sed", &format!("s#\"({TEXT_FIELDS})\":\"[^\"]*#& {in_json}#g\n"));
        for role in ["analyser", "examiner", "writer", "plan-reviewer", "executor", "verifier"] {
            sandbox.script(&format!("all.{role}"), ANSWERS);
        }
        sandbox.okstra(&["new", "greet", &format!("{REQUEST} {MARKUP}")]).ok();
        sandbox.okstra(&["run"]).exits(3).says("needs-direction");
        sandbox
    }

    pub fn report(&self, arguments: &[&str]) -> String {
        self.okstra(&[&["report", "greet"], arguments].concat()).text()
    }
}

#[track_caller]
fn line_with<'a>(text: &'a str, words: &str) -> &'a str {
    text.lines().find(|line| line.contains(words)).unwrap_or_else(|| panic!("no {words} in {text}"))
}

#[test]
fn a_report_shows_every_disagreement_and_no_unsupported_claim_as_a_finding() {
    let sandbox = Sandbox::with_disputed_task();
    let diagnosis = sandbox.report(&["--task-type", "error-analysis"]);
    let (findings, dropped) = diagnosis.split_once("Dropped claims").unwrap();
    assert!(dropped.contains("A ghost did it") && !findings.contains("A ghost did it"));
    assert!(
        line_with(findings, "at fault")
            .contains("| **refuted** | **Found it** | **disagree** | **disagree** |")
    );
    assert!(line_with(findings, "loses spaces").contains(
        "| **contested** | **Found it** | **verification-error** | **disagree** | **agree** |"
    ));
    assert!(line_with(findings, "If the other side is right").contains("Little."));
    assert!(line_with(findings, "`RC-2`").ends_with("After RC-1"));

    let whole = sandbox.report(&["--full"]);
    assert!(whole.find("## Needed from you").unwrap() < whole.find("## Option selection").unwrap());
    assert!(line_with(&whole, "It breaks every caller").contains("Delete the script"));
    assert_eq!(line_with(&whole, "requirement-fit"), "| requirement-fit | 3 | 4.00 | 4.00 |");
    assert!(line_with(&whole, "**Total**").contains(&format!("| {} |", sandbox.calls().len())));
    let mut options = comrak::Options::default();
    (options.extension.table, options.render.r#unsafe) = (true, true);
    let rendered = comrak::markdown_to_html(&whole, &options);
    assert!(
        !["<img", "<a ", "<em>", "</script"].iter().any(|tag| rendered.contains(tag)),
        "{rendered}"
    );

    let json = sandbox.okstra(&["report", "--run", "2", "--json"]).json();
    assert_eq!(json["runs"].as_array().unwrap().len(), 1);
    assert_eq!(json["runs"][0]["report"]["body"]["causes"][1]["downstreamOf"][0], "RC-1");
    sandbox.okstra(&["report", "--run", "9"]).exits(2).says("no finished run 9");

    sandbox.okstra(&["select", "2"]).ok();
    sandbox.okstra(&["run"]).exits(3).says("needs-approval");
    let planned = sandbox.report(&["--full"]);
    assert!(planned.contains(&sandbox.okstra(&["plan"]).text()), "all that approval shows");
    let dissent = planned.split_once("**Dissent**").unwrap().1.split("\n#").next().unwrap();
    assert!(dissent.contains("is contested: Quoting") && dissent.contains("bob looked"));
    assert!(line_with(&planned, "**Selected**").starts_with("#### 2."));
}

#[test]
fn a_verdict_on_other_content_is_shown_as_outdated_and_a_waiver_as_what_it_is() {
    let sandbox = Sandbox::with_verified(PLAN);
    let top = || sandbox.report(&[]).split("## Evidence").next().unwrap().to_owned();
    assert!(top().contains("Verdict: accepted"));
    assert!(!sandbox.report(&["--full"]).contains("Outdated"));
    assert!(sandbox.report(&["--full"]).contains("| `greet.sh` | +1\u{a0}−0 |"));

    sandbox.commit(&sandbox.task_worktree("greet"), "greet.sh", &format!("{FIXED}# more\n")).ok();
    sandbox.okstra(&["waive", "--reason", "Only a comment"]).ok();
    assert!(!top().contains("accepted") && top().contains("Only a comment"));
    assert!(sandbox.report(&["--task-type", "final-verification"]).contains("**Outdated**"));
}

#[test]
fn the_page_stays_out_of_the_checkout_and_speaks_the_language_of_the_project() {
    let sandbox = Sandbox::with_task();
    let path = sandbox.report(&["--html"]);
    assert!(path.starts_with(sandbox.repo.join(".git/okstra").to_str().unwrap()));
    assert!(read(&path).contains("default-src 'none'"));
    assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]).text(), "");

    write(sandbox.repo.join(".okstra/project.json"), r#"{"language": "Korean"}"#);
    sandbox.report(&["--html", "--output", "page.html"]);
    assert!(read(sandbox.repo.join("page.html")).contains("<h2>요약</h2>"));
    assert!(sandbox.report(&["--language", "en"]).contains("## Summary"));
    sandbox.okstra(&["report", "--open"]).exits(1).says("in a browser").says(&path);
}

#[test]
fn open_hands_the_page_to_the_desktop_or_says_that_it_cannot() {
    let sandbox = Sandbox::with_task();
    let open = || sandbox.okstra(&["report", "--open", "--output", "../page.html"]);
    open().exits(1).says("page.html").says("open it in a browser");
    for opener in ["open", "xdg-open"] {
        sandbox.program(opener, r#"cp "$1" "$HOME/part" && mv "$HOME/part" "$HOME/opened""#);
    }
    open().ok();
    let wait = "for _ in $(seq 300); do [ -f ~/opened ] || sleep 0.1; done; cmp ~/opened page.html";
    sandbox.sh(&sandbox.root, wait).ok();
}

#[test]
fn json_keeps_every_character_and_none_that_a_terminal_acts_on_is_raw() {
    let sandbox = Sandbox::project();
    let request = "a\u{9b}2J\u{202e}b\u{7f}";
    sandbox.okstra(&["new", "odd", request]).ok();
    let shown = sandbox.okstra(&["brief", "--json"]);
    assert!(shown.text().is_ascii());
    assert_eq!(shown.json()["text"], request);
}

#[test]
fn the_page_has_the_whole_request_and_shows_backticks_as_code() {
    let sandbox = Sandbox::project();
    let brief = "Refuse it\n\nCall `greet <b>` first.\n\n## Expected Behavior\n- A lone ` stays";
    sandbox.okstra(&["new", "greet", &brief.replace("lone `", "`pair`")]).ok();
    let page = || read(sandbox.report(&["--html"]));
    assert!(page().contains("Call <code>greet &lt;b&gt;</code> first."));
    write(sandbox.root.join("brief.md"), brief);
    sandbox.okstra(&["brief", "--from", "../brief.md"]).ok();
    assert!(page().contains("A lone ` stays"));
}

#[test]
fn a_hint_that_changes_folder_stays_one_command() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.script("ann.executor", "echo '# Not yet' >>greet.sh; finished");
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3);
    sandbox.okstra(&["report"]).says("## What failed").says("an empty name was greeted");
    let line = line_with(&sandbox.report(&[]), "do it yourself").to_owned();
    assert!(line.contains(r#"`cd "$(git okstra path general/greet --stage 1)"`"#), "{line}");
}
