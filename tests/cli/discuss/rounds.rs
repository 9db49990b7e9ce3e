//! A discussion, from its subject to its revisions.

use git_okstra::internals::Digest;
use serde_json::Value;

use crate::support::sandbox::{Ran, Sandbox, write};
use crate::support::terminal::{DOWN, ENTER};

const WRITER: &str = r#"written '{"alternatives":[{"title":"Exit early","gain":"Simple","cost":"Breaks callers"}]}' "$(question nothing 'Is a blank name empty?')""#;

impl Sandbox {
    /// The discussion `talk` among `ann`, `bob` and `cy`. `dee` stands by.
    pub fn with_discussion() -> Self {
        Self::prepared("discussion", || {
            let sandbox = Self::project();
            sandbox.providers(&["ann", "bob", "cy", "dee"]);
            sandbox.script("all.writer.discussion", WRITER);
            sandbox.okstra(&["discuss", "talk", "What to do about an empty name"]).ok();
            sandbox
        })
    }

    /// [`Self::with_discussion`], after one cycle of research, which has left a question.
    pub fn with_research() -> Self {
        Self::prepared("research", || {
            let sandbox = Self::with_discussion();
            sandbox.discuss("confirm-subject", &[]).ok();
            sandbox.discuss("research", &[]).ok();
            sandbox
        })
    }

    /// [`Self::with_research`], with no gap left.
    pub fn with_settled_discussion() -> Self {
        Self::prepared("settled discussion", || {
            let sandbox = Self::with_research();
            sandbox.settle();
            sandbox
        })
    }

    pub fn discuss(&self, verb: &str, more: &[&str]) -> Ran {
        let verb: Vec<_> = verb.split(' ').collect();
        self.okstra(&[&["discuss"], &verb[..], &["talk"], more].concat())
    }

    /// Publishes the draft as it is.
    pub fn publish(&self) -> Ran {
        self.confirm(&self.draft_version())
    }

    fn settle(&self) {
        self.discuss("answer", &["Q-0001", "--recommended"]).ok();
        self.discuss("add-requirement", &["An empty name is refused"]).ok().says("N-0001");
        self.discuss("add-scope", &["--in", "greet.sh", "--out", "Translations"])
            .ok()
            .says("B-0002");
    }

    fn draft_version(&self) -> String {
        self.discuss("draft", &["--json"]).json()["version"].as_str().unwrap().to_owned()
    }

    fn confirm(&self, version: &str) -> Ran {
        self.discuss(
            "confirm-completion",
            &[
                "--version",
                version,
                "--direction",
                "Exit early",
                "--accept-risk",
                "Old callers fail",
            ],
        )
    }

    fn discussion(&self) -> Value {
        self.discuss("status", &["--json"]).json()
    }
}

#[test]
fn a_discussion_survives_a_failure_is_published_and_reaches_its_follow_up_by_an_amended_plan() {
    let sandbox = Sandbox::with_discussion();
    sandbox.script("cy.analyser", "exit 1");
    sandbox.script(
        "bob.analyser.discussion",
        r#"echo "{\"findings\":[$(finding 'Names are checked')]}""#,
    );
    let refute = r#"wrong=$(label_of 'Names are checked' || true)
        echo "{\"votes\":$(votes agree | sed "s/\($wrong\",\"vote\":\"\)agree/\1disagree/")}""#;
    sandbox.script("ann.examiner.discussion", refute);
    sandbox.script("dee.examiner.discussion", refute);
    sandbox.discuss("confirm-subject", &[]).ok();

    // One participant fails, and is replaced. The others are not paid for twice.
    sandbox.discuss("research", &[]).exits(1).says("or replace cy").never_says("okstra run");
    sandbox.publish().exits(3).says("the last run has no result");
    let found = sandbox.discuss("recover replace", &["--with", "dee"]);
    found.ok().says("Refuted\n  - Names are checked").says("against, dee").says("Q-0001");
    assert_eq!(sandbox.discussion()["participants"], serde_json::json!(["ann", "bob", "dee"]));
    assert_eq!(sandbox.calls_to("ann.analyser"), 1);

    let calls = sandbox.calls().len();
    sandbox.discuss("research", &[]).ok().says("nobody was called");
    assert_eq!(sandbox.calls().len(), calls);

    // Only the draft that the person saw can be confirmed.
    sandbox.settle();
    let seen = sandbox.draft_version();
    sandbox.discuss("decide", &["The exit code is 1"]).ok();
    sandbox.confirm(&seen).exits(3).says("not the version of the present draft");
    sandbox.publish().ok().says("Published revision 1").says("registered");
    let first = sandbox.discuss("revision-show", &["--json"]).ok().stdout.clone();
    assert_eq!(sandbox.discussion()["revisions"][0]["digest"], Digest::of(&first).as_str());

    sandbox.discuss("follow-up-brief", &["guard"]).ok();
    sandbox.okstra(&["run", "guard", "--quick"]).exits(3);
    let planner = sandbox.prompt("ann.writer.implementation-planning", 1);
    assert!(planner.contains("The exit code is 1") && !planner.contains("Names are checked"));
    sandbox.approve("guard").ok();

    sandbox.discuss("reopen", &["--reason", "Scripts need a message"]).ok();
    sandbox.discuss("add-requirement", &["The refusal says why"]).ok().says("N-0002");
    sandbox.publish().ok().says("Published revision 2");
    let link = || {
        let link = &sandbox.discuss("links", &["--json"]).json()[0];
        format!("{} {}", link["state"].as_str().unwrap(), link["pinned"]["number"])
    };
    assert_eq!(link(), "behind 1");
    sandbox.okstra(&["brief", "guard"]).ok().never_says("says why");
    let impact = sandbox.discuss("impact", &[]);
    sandbox.follow(impact.ok().says("+ N-0002: Requirement: The refusal says why")).ok();
    assert_eq!(link(), "amendment-pending 1");
    sandbox.approve("guard").exits(3);
    sandbox.okstra(&["run", "guard"]).exits(3);
    sandbox.okstra(&["plan", "guard"]).ok().says("EB-002");
    assert_eq!(link(), "amendment-pending 1");
    sandbox.approve("guard").ok();
    assert_eq!(link(), "current 2");

    sandbox.git(&["gc", "-q", "--prune=now"]).ok();
    assert_eq!(sandbox.discuss("revision-show", &["--revision", "1", "--json"]).ok().stdout, first);
}

#[test]
fn completion_names_every_gap_and_agreement_among_agents_fills_none() {
    let sandbox = Sandbox::with_discussion();
    sandbox.discuss("research", &[]).exits(3).says("the subject is not confirmed");
    sandbox.publish().exits(3).says("subject is not confirmed").says("no research cycle");
    let stop = sandbox.okstra(&["run", "talk"]);
    let confirmed = sandbox.follow(stop.exits(3));
    sandbox.follow(confirmed.ok()).ok().says("Agreed by all");
    let refusal = sandbox.publish();
    refusal
        .exits(3)
        .says("Q-0001 is open")
        .says("no requirement")
        .says("as in scope")
        .says("as out of scope");
    let status = sandbox.status("talk");
    assert_eq!([&status["state"], &status["phase"]], ["needs-answer", "discussion"]);
    sandbox.settle();
    sandbox.discuss("withdraw", &["b-0002"]).ok();
    sandbox.publish().exits(3).says("as out of scope").never_says("as in scope");
    sandbox.discuss("confirm-subject", &["--subject", "Something else"]).ok();
    sandbox.publish().exits(3).says("no research cycle");
}

#[test]
fn every_subcommand_may_be_repeated_and_then_records_and_calls_nothing() {
    let sandbox = Sandbox::with_discussion();
    sandbox.script("bob.analyser", r#"if grep -q '^## you$' "$PROMPT"; then echo '{"answer":"Bob thinks so."}'; else answer; fi"#);
    write(sandbox.root.join("notes.txt"), "Support saw it twice.");
    let twice = |verb: &str, more: &[&str]| {
        sandbox.discuss(verb, more).ok();
        let state = || (sandbox.git(&["for-each-ref"]).text(), sandbox.calls());
        let before = state();
        sandbox.discuss(verb, more).ok();
        assert_eq!(state(), before, "{verb}");
    };
    sandbox.okstra(&["discuss", "talk", "What to do about an empty name"]).ok();
    twice("confirm-subject", &[]);
    twice("add-material", &["--file", "../notes.txt"]);
    twice("research", &[]);
    twice("address", &["Is it used?", "--to", "BOB"]);
    twice("answer", &["q-0001", "Yes, blank is empty"]);
    twice("ask", &["Who calls it?"]);
    let prompt = sandbox.prompt("cy.analyser.discussion", 2);
    for said in [
        "MATERIAL/M-0001",
        "Bob thinks so.",
        "Support saw it twice.",
        "Yes, blank is empty",
        "Who calls it?",
    ] {
        assert!(prompt.contains(said), "{said}");
    }
    twice("decide", &["Exit with 1", "--reason", "Scripts test it"]);
    twice("withdraw", &["D-0001"]);
    twice("add-requirement", &["It is refused"]);
    twice("add-scope", &["--in", "a", "--out", "b"]);
    twice("recover retry", &[]);
    twice(
        "confirm-completion",
        &["--version", &sandbox.draft_version(), "--direction", "Go", "--no-risks"],
    );
    sandbox.publish().exits(3).says("never changes");
    sandbox.discuss("decide", &["Too late"]).exits(3).says("discuss reopen");
    twice("memory-sync", &[]);
    twice("follow-up-brief", &["guard"]);
    twice("reopen", &["--reason", "More"]);
    sandbox.discuss("record", &[]).ok().says("D-0001 withdrawn  [Test, relayed]");
}

#[test]
fn a_failed_writer_can_be_left_out_but_not_the_last_participant() {
    let sandbox = Sandbox::with_discussion();
    sandbox.okstra(&["discuss", "talk", "--participants", "6"]).exits(2).says("1 to 5");
    sandbox.okstra(&["discuss", "talk", "--workers", "ann,bob"]).ok();
    sandbox.script("ann.writer", "exit 1");
    sandbox.script("bob.writer", "exit 1");
    sandbox.discuss("confirm-subject", &[]).ok();
    sandbox.discuss("research", &[]).exits(1);
    sandbox.discuss("address", &["Why?", "--to", "bob"]).exits(3).says("recover retry");
    sandbox.discuss("recover reduce", &[]).exits(1).says("or replace bob");
    sandbox.discuss("recover reduce", &[]).exits(2).says("nobody would be left");
    sandbox.script("bob.writer", WRITER);
    sandbox.discuss("recover retry", &[]).ok().says("nothing was cross-examined");
    assert_eq!(sandbox.discussion()["failure"], Value::Null);
}

#[test]
fn a_worker_decides_nothing_and_a_forgotten_text_records_nothing() {
    let sandbox = Sandbox::with_settled_discussion();
    let before = sandbox.git(&["for-each-ref"]).text();
    let confirm = format!(
        "confirm-completion --version {} --direction Go --no-risks",
        sandbox.draft_version()
    );
    for words in [&confirm, "decide Obey", "withdraw N-0001", "answer Q-0001 No", "research"] {
        sandbox.sh(&sandbox.repo, &format!("OKSTRA_WORKER=1 git okstra discuss {words}")).exits(3);
    }
    sandbox.discuss("decide", &[]).exits(2).says("the text is missing");
    assert_eq!(sandbox.git(&["for-each-ref"]).text(), before);
}

#[test]
fn a_summary_that_is_refused_or_cannot_be_saved_leaves_the_revision_published() {
    let sandbox = Sandbox::with_settled_discussion();
    let memory = |index: usize| sandbox.discussion()["revisions"][index]["memory"]["state"].clone();
    let folder = sandbox.root.join("home/.okstra/memory");
    write(&folder, "a file is in the way");
    sandbox.publish().ok().says("Published revision 1");
    assert_eq!(memory(0), "pending");
    std::fs::remove_file(folder).unwrap();
    sandbox.discuss("memory-sync", &[]).ok();
    assert_eq!(memory(0), "registered");

    let token = format!("Use ghp_{}", "a1B2c3".repeat(6));
    sandbox.discuss("reopen", &["--reason", "Access"]).ok();
    sandbox.discuss("decide", &[&token]).exits(2).says("likely secret");
    sandbox.discuss("decide", &[&token, "--allow-secret"]).ok();
    sandbox.publish().ok().says("Published revision 2");
    assert_eq!(memory(1), "refused");
    sandbox.discuss("memory-sync", &[]).exits(3);
    write(sandbox.root.join("edited.md"), "Use the team's token.");
    sandbox.discuss("memory-sync", &["--file", "../edited.md"]).ok();
    sandbox.okstra(&["memory", "search", "token"]).ok().says("revision 2");
}

#[test]
fn on_a_terminal_a_discussion_needs_no_subcommand() {
    let sandbox = Sandbox::with_discussion();
    sandbox.script("cy.analyser", "exit 1");
    let mut terminal = sandbox.on_terminal(&["discuss"]);
    terminal.sees("Yes, that is it").types(&[ENTER]);
    terminal.sees("about 7 model calls").types(&[ENTER]);
    terminal.sees("Go on without cy").types(&[DOWN, ENTER]);
    terminal.sees("With whom?").sees("provider:model").types(&[DOWN, DOWN, ENTER]);
    terminal
        .sees("dee analyser")
        .sees("Agreed by all")
        .sees("Is a blank name empty?")
        .sees("In my own words")
        .types(&[DOWN, ENTER]);
    terminal.sees("What must be true").types(&["It is refused", ENTER]);
    terminal.sees("What is in scope").types(&["The script", ENTER]);
    terminal.sees("What is out of scope").types(&["The rest", ENTER]);
    terminal.sees("Leave; all is saved").types(&[ENTER]);
    terminal.sees("Draft, version").sees("Which way").types(&["Exit early", ENTER]);
    terminal.sees("A risk that you accept").types(&[ENTER]);
    terminal.sees("Publish it").types(&[DOWN, ENTER]);
    terminal.sees("Published revision 1").sees("Leave; all is saved").types(&["q"]).exits(0);
    sandbox
        .discuss("revision-show", &[])
        .ok()
        .says("answer: Allow it.")
        .says("Out of scope: The rest");
    sandbox.discuss("record", &[]).ok().says("terminal]");
}

#[test]
fn a_slip_begins_no_discussion() {
    let sandbox = Sandbox::with_task();
    let before = sandbox.git(&["for-each-ref"]).text();
    sandbox.okstra(&["discuss", "stauts", "greet"]).exits(2).says("did you mean status?");
    sandbox.okstra(&["discuss", "drat"]).exits(2).says("did you mean draft?");
    let bare = sandbox.okstra(&["discuss"]);
    bare.exits(2).says("has no discussion");
    assert_eq!(sandbox.git(&["for-each-ref"]).text(), before);
    sandbox.follow(&bare).ok().says("Is this the subject");
    sandbox.okstra(&["discuss", "drafts", "Who may read a draft?"]).ok();
}

#[test]
fn a_finished_discussion_tells_its_decisions_and_is_no_work_to_schedule() {
    let sandbox = Sandbox::with_settled_discussion();
    sandbox.publish().ok();
    sandbox.okstra(&["recap"]).ok().says("Test: N-0001 Requirement: An empty name is refused");
    sandbox.okstra(&["log"]).ok().says("Q-0001 answered: Refuse it.");
    sandbox.okstra(&["schedule"]).ok().never_says("talk");
    for command in ["status", "report"] {
        sandbox.okstra(&[command]).ok().never_says("EB-001").never_says("route");
    }
}
