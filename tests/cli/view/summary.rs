//! The summary, as `status`, the pull request, the Markdown and the page tell it.

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, read, write};

const PLANNER: &str = r#"
stage() { printf '{"title":"%s","covers":["EB-001"],"files":[%s],"dependsOn":[%s],"exitContract":"Done.","steps":[{"action":"Do it"}],"checks":["%s"]}' "$@"; }
one=$(stage 'Validate the name' '"greet.sh","settings.sh"' '' 'sh test.sh')
two=$(stage 'Renew the lock file' '"a-lock.json","logo.png","old.txt","docs/"' '' 'test -f a-lock.json')
three=$(stage 'Announce it' '"zz/"' 1,2 'test -f zz/notes.md')
written '{"cause":"Nothing checks the name.","plan":{"summary":"Reject empty names","approach":"Guard the entry. It fixes #12 for @all.","rollback":"Revert.","risks":["Callers may break."],"testSeams":["The script."],"variationPoints":["None."],"stages":['"$one,$two,$three"']}}' "$(question nothing 'Is a blank a name?')"
"#;

const EXECUTOR: &str = r#"
case $OKSTRA_STAGE.$N in
1.*) fix; printf 'limit=60\r\nrole="user\342\200\256"\n' >settings.sh; [ $N != 1 ] || echo 'echo debug >&2' >>greet.sh ;;
2.*) seq 12000 >a-lock.json; printf '\0\1' >logo.png; mkdir docs; mv old.txt docs/new.txt ;;
3.1) mkdir zz; printf '%03000d\n' 3000 >zz/notes.md ;;
3.*) sed 's/exit 1/{ echo No name; exit 2; }/' greet.sh >new; mv new greet.sh ;;
esac; finished
"#;

const VERIFIER: &str = r#"
says() { echo "{\"verdict\":\"$1\",\"findings\":[$(finding "$2" "{\"path\":\"greet.sh\",\"line\":$3,\"quote\":\"$4\"}")]}"; }
if grep -q debug greet.sh; then says fail 'A debug line is left in' 5 'echo debug'
elif grep -q 'exit 1' greet.sh; then says pass 'The refusal prints no message' 3 '|| exit 1'
else pass; fi
"#;

const TEMPLATE: &str = "## Description\n\nPlease describe it.\n\n## Motivation\n<!-- Why? -->\n\n\
    ## How was it tested?\n\n## Screenshots\n\n## Checklist\n- [ ] Docs\n";

impl Sandbox {
    /// The verified task `greet`, of three stages. One has a lock file of 12,000 lines, and one was
    /// sent back by a verifier.
    pub fn with_large_change() -> Self {
        Self::prepared("large change", || {
            let sandbox = Self::project();
            write(sandbox.repo.join("settings.sh"), "limit=10\nrole=\"user\"\n");
            write(sandbox.repo.join("old.txt"), "It only moves.\n");
            sandbox.git(&["add", "."]).ok();
            sandbox.commit(&sandbox.repo, ".github/pull_request_template.md", TEMPLATE).ok();
            sandbox.script("all.writer", PLANNER);
            sandbox.script("all.executor", EXECUTOR);
            sandbox.script("bob.verifier", VERIFIER);
            let brief =
                "# Refuse an empty name\n\n`greet.sh` greets **nobody**.\n\n## Notes\n* [x](y)";
            sandbox.okstra(&["new", "greet", brief]).ok();
            sandbox.okstra(&["run", "--quick"]).exits(3).says("needs-approval");
            sandbox.okstra(&["run", "--approve", "--stage", "1,2"]).ok();
            let midway = sandbox.okstra(&["report"]);
            midway.says("`settings.sh` +2").says("`a-lock.json`").says("Announce it **ready**");
            sandbox.okstra(&["run"]).ok();
            sandbox
        })
    }
}

#[test]
fn every_view_opens_with_the_same_summary_and_none_tells_of_a_replaced_attempt_as_current() {
    let sandbox = Sandbox::with_large_change();
    let body = sandbox.okstra(&["handoff", "--include-private", "--json"]).json()["body"]
        .as_str()
        .unwrap()
        .to_owned();
    let page = read(sandbox.report(&["--html"]));
    let page = page.split_once("<main").unwrap().1.split_once("</section>").unwrap().0;
    let (status, markdown) = (sandbox.okstra(&["status"]).text(), sandbox.report(&[]));
    for view in [&*status, &markdown, &body, page] {
        let view = view.split_whitespace().collect::<Vec<_>>().join(" ");
        for words in [
            "greets nobody.",
            "Nothing checks the name.",
            "Guard the entry.",
            "Is a blank a name? → Refuse it.",
            "zz/notes.md",
            "shown by a test that fails without the change",
            "Written by ann · Reviewed by bob · Plan approved by Test",
            "Put right",
            "bob: A debug line is left in",
            "bob: The refusal prints no message",
            "Callers may break.",
        ] {
            assert!(view.contains(words), "{words} is not in {view}");
        }
        assert!(!view.contains("at first") && !view.contains(r"\*"), "{view}");
    }

    let under = |heading: &str| body.split_once(heading).unwrap().1.split("\n## ").next().unwrap();
    assert!(under("## Motivation").contains("**Cause:**") && under("tested?").contains("EB-001"));
    assert!(markdown.contains("Renamed from") && !markdown.contains("by hand"), "{markdown}");
    assert!(under("## Checklist").contains("- [ ] Docs"));
    for gone in ["Please describe", "Why?", "Screenshots", "fixes", "#12", "@all"] {
        assert!(!body.contains(gone), "{gone} is in {body}");
    }
    let korean = sandbox.report(&["--language", "ko", "--full"]);
    for english in ["Verdict", "waits to be merged", "ithout the change", "is done", "at first"] {
        assert!(!korean.contains(english), "{english} is in {korean}");
    }
}

#[test]
fn a_small_fix_fits_a_screen_and_a_check_that_was_removed_leaves_no_notice() {
    let check =
        serde_json::json!({"qaCommands": {"remote": {"command": "false", "external": true}}});
    let sandbox = Sandbox::with_project_file(check, PLAN);
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["status"]).says("external check `remote`");
    write(sandbox.repo.join(".okstra/project.json"), "{}");
    sandbox.approve("greet").ok();
    sandbox.okstra(&["run"]).ok();
    let handed = sandbox.okstra(&["handoff", "--include-private"]);
    handed.ok().never_says("external check");
    assert!(handed.stdout.split_once("<details>").unwrap().0.lines().count() <= 25);
    assert!(sandbox.report(&[]).lines().count() <= 80);
    assert!(sandbox.report(&["--full"]).contains("## Timeline"));
}

#[test]
fn a_hand_off_closes_no_issue_and_tells_of_commits_by_hand_and_of_files_without_lines() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "gone.txt", "Bye\n").ok();
    sandbox.okstra(&["new", "greet", "Refuse an empty name"]).ok();
    let plan = r#"{"summary": "Fixes #12 for @bob", "stages": [{"title": "Fix #13",
        "steps": [{"action": "Do it"}], "files": ["**"], "checks": ["sh test.sh"]}]}"#;
    sandbox.plan_and_approve("greet", plan);
    sandbox.script("all.executor", r#"fix; echo '{"summary":"It closes #99, cc @alice."}'"#);
    sandbox.okstra(&["run"]).ok();
    sandbox.commit(&sandbox.repo, "later.txt", "The target moves.\n").ok();
    sandbox.okstra(&["update", "--rebase"]).ok();
    sandbox.okstra(&["status"]).never_says("by hand");

    let by_hand = r#"git rm -q gone.txt; chmod +x greet.sh
        echo one >"$(printf 'x\376')"; echo two >"$(printf 'x\377')"
        git add .; git commit -qm Tidy --author 'Robin <robin@example.org>'"#;
    sandbox.sh(&sandbox.task_worktree("greet"), by_hand).ok();
    sandbox.okstra(&["waive", "greet", "--reason", "Urgent"]).ok();
    let handed = sandbox.okstra(&["handoff", "--include-private"]);
    handed.ok().says("# Fixes the issue #12 for (at)bob").says("Written by ann, Robin");
    handed.says("Committed by hand").says("`gone.txt` **Deleted").says("100644 → 100755");
    handed.says(r"x\376").says(r"x\377");
    let log = sandbox.on_remote(&["log", "--format=%B", "task/greet"]);
    log.says("Fix the issue #13").says("It closes the issue #99, cc (at)alice.");
}
