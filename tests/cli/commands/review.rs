//! `review` of a local branch: its verdict, what it remembers, and the gate.

use serde_json::Value;

use crate::support::project::FIXED;
use crate::support::sandbox::{Sandbox, read, write};

pub const FINDING: &str = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude')]}""#;
pub const PROJECT: &str = r#"{"qaCommands": {"test": "sh test.sh"}}"#;

impl Sandbox {
    /// [`Self::project`] with a check, on the branch `guard`, whose one commit mends the bug.
    pub fn with_branch() -> Self {
        Self::prepared("branch", || {
            let sandbox = Self::project();
            sandbox.commit(&sandbox.repo, ".okstra/project.json", PROJECT).ok();
            sandbox.sh(&sandbox.repo, "git push -q; git switch -qc guard").ok();
            write(sandbox.repo.join("greet.sh"), FIXED);
            sandbox.git(&["commit", "-qam", "Refuse an empty name"]).ok();
            sandbox
        })
    }

    fn branches_and_files(&self) -> String {
        let look =
            "git for-each-ref refs/heads refs/remotes; git worktree list; git status -sb; git diff";
        self.sh(&self.repo, look).text()
    }
}

#[test]
fn a_branch_is_judged_in_one_command_and_left_as_it_is() {
    let sandbox = Sandbox::with_branch();
    write(sandbox.repo.join("greet.sh"), "exit 9\n");
    let before = sandbox.branches_and_files();
    sandbox
        .okstra(&["review"])
        .ok()
        .says("guard against main: 1 commit, 1 file")
        .says("accepted: 1 of 1 check passed; reviewed by ann, bob")
        .says("uncommitted changes are left out");
    assert!(sandbox.prompt("ann.verifier.final-verification", 1).contains("Refuse an empty name"));
    assert_eq!(sandbox.branches_and_files(), before);

    // Neither gate has a say over the branch.
    sandbox.git(&["checkout", "greet.sh"]).ok();
    sandbox.commit(&sandbox.repo, "notes.txt", "More\n").ok();
    assert_eq!(sandbox.git(&["log", "-1", "--format=%B"]).text(), "Change notes.txt");
    sandbox.git(&["push", "-q", "origin", "guard"]).ok();

    let before = sandbox.branches_and_files();
    for command in ["run", "run --stage 1", "update", "path", "revise review/guard More"] {
        sandbox
            .sh(&sandbox.repo, &format!("git okstra {command}"))
            .exits(3)
            .says("okstra review guard");
    }
    sandbox.sh(&sandbox.repo, "git okstra clean review/guard --force; git okstra fsck").ok();
    assert_eq!((sandbox.branches_and_files(), sandbox.calls().len()), (before, 2));
}

#[test]
fn the_same_content_is_paid_for_once_and_new_commits_meet_the_old_findings() {
    let sandbox = Sandbox::with_branch();
    sandbox.script("bob.verifier", FINDING);
    sandbox.okstra(&["review"]).exits(3).says("\ngreet.sh:2: major: It is rude (bob:F-001)");
    let calls = sandbox.calls();
    sandbox.script("bob.verifier", "pass");
    for change in [
        "true",
        "git commit -q --amend -m 'Other words'",
        "git switch -q main; echo x >x.md; git add x.md; git commit -qm X; git rebase -q main guard",
    ] {
        sandbox.sh(&sandbox.repo, change).ok();
        sandbox.okstra(&["review", "guard"]).exits(3).says("It is rude");
        assert_eq!(sandbox.calls(), calls, "{change}");
    }

    // A commit elsewhere does not shake a finding off, although its reviewer now misses it.
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.okstra(&["review"]).exits(3).says("conditional-accept").says("It is rude");
    assert!(sandbox.prompt("ann.verifier.final-verification", 2).contains("It is rude"));
    let rebase =
        "git switch -q main; chmod +x greet.sh; git commit -qam Mode; git rebase -q main guard";
    sandbox.sh(&sandbox.repo, rebase).ok();
    sandbox.okstra(&["review"]).exits(3).says("It is rude");

    sandbox.commit(&sandbox.repo, "greet.sh", &FIXED.replace("Greets", "Kindly greets")).ok();
    sandbox.okstra(&["review"]).ok().says("No longer raised");
}

#[test]
fn going_back_to_an_accepted_version_does_not_shake_off_a_later_finding() {
    let sandbox = Sandbox::with_branch();
    sandbox.okstra(&["review"]).ok();
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.script("bob.verifier", FINDING);
    sandbox.okstra(&["review"]).exits(3);
    sandbox.script("bob.verifier", "pass");
    sandbox.git(&["reset", "-q", "--hard", "HEAD~"]).ok();
    sandbox.okstra(&["review"]).exits(3).says("It is rude");
}

#[test]
fn an_objection_with_a_wrong_quote_outlasts_a_commit_elsewhere() {
    let sandbox = Sandbox::with_branch();
    let finding = r#"{"claim":"It is rude","severity":"critical","evidence":[{"path":"greet.sh","line":2,"quote":"No such line"}]}"#;
    sandbox
        .script("bob.verifier", &format!(r#"echo '{{"verdict":"fail","findings":[{finding}]}}'"#));
    sandbox.okstra(&["review"]).exits(3).says("CA-001");
    sandbox.script("bob.verifier", "pass");
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.okstra(&["review"]).exits(3).says("It is rude");
}

#[test]
fn a_fix_must_pass_the_check_that_failed_whatever_the_branch_calls_its_checks() {
    let sandbox = Sandbox::with_branch();
    sandbox.sh(&sandbox.repo, "git branch -f main guard; git push -q origin main").ok();
    sandbox.commit(&sandbox.repo, "greet.sh", "echo \"Hello, $1\" # rude\n").ok();
    let project = PROJECT.replace("sh test.sh", "true");
    sandbox.commit(&sandbox.repo, ".okstra/project.json", &project).ok();
    sandbox.okstra(&["review"]).exits(3);
    sandbox.okstra(&["fix", "review/guard"]).exits(3);
    sandbox.okstra(&["plan", "fix-guard"]).ok().says("$ sh test.sh");
}

#[test]
fn a_failed_check_is_shown_and_no_reviewer_is_paid() {
    let sandbox = Sandbox::with_branch();
    sandbox.commit(&sandbox.repo, "greet.sh", "echo \"Hello, $1\" # rude\n").ok();
    let ran = sandbox.okstra(&["review", "--sarif"]);
    ran.exits(3).says("| an empty name was greeted");
    let log: Value = serde_json::from_str(&ran.stdout).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&"check".into(), &"error".into()));
    assert!(sandbox.calls().is_empty());
}

#[test]
fn tests_that_the_branch_takes_away_need_a_persons_yes() {
    let sandbox = Sandbox::with_branch();
    sandbox.sh(&sandbox.repo, "git switch -q main; git branch -qD guard").ok();
    sandbox.commit(&sandbox.repo, "greet.sh", FIXED).ok();
    sandbox.git(&["switch", "-qc", "cheat"]).ok();
    write(sandbox.repo.join("test.sh"), "true\n");
    sandbox.sh(&sandbox.repo, "echo 'echo Bye' >greet.sh; git commit -qam 'refactor: tidy'").ok();
    sandbox.okstra(&["review"]).exits(3).says("an old test no longer passes");
    sandbox.okstra(&["answer", "CA-001", "yes"]).ok();
    sandbox.okstra(&["review"]).exits(3).says("conditional-accept");
}

#[test]
fn sarif_and_json_name_each_findings_place() {
    let sandbox = Sandbox::with_branch();
    sandbox.script("bob.verifier", FINDING);
    let file = sandbox.root.join("out.sarif");
    let ran = sandbox.okstra(&["review", "--json", "--sarif", file.to_str().unwrap()]);
    let printed: Value = serde_json::from_str(&ran.exits(3).stdout).unwrap();
    assert_eq!(
        (&printed["verdict"], &printed["findings"][0]["line"]),
        (&"blocked".into(), &2.into())
    );
    let log: Value = serde_json::from_str(&read(file)).unwrap();
    let result = &log["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(result["message"]["text"], "It is rude");
    assert_eq!(place["artifactLocation"]["uri"], "greet.sh");
    assert_eq!(place["region"]["startLine"], 2);

    let waive = ["waive", "--finding", "F-001", "--reason", "It is polite"];
    sandbox.follow(sandbox.okstra(&waive).ok()).ok().says("accepted");
    assert_eq!(sandbox.calls_to("verifier"), 2);
}

#[test]
fn a_brief_replaces_the_authors_words_and_stays() {
    let sandbox = Sandbox::with_branch();
    write(sandbox.root.join("brief.md"), "Blank names are turned away\n");
    sandbox.okstra(&["review", "--task-brief", "../brief.md"]).ok().says("your brief");
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.okstra(&["review"]).ok().says("your brief");
    let prompt = sandbox.prompt("ann.verifier.final-verification", 2);
    assert!(prompt.contains("Blank names") && !prompt.contains("Refuse an empty name"));
}

#[test]
fn only_an_approved_verdict_opens_the_gate_and_only_for_that_content() {
    let sandbox = Sandbox::with_branch();
    let protected = PROJECT.replacen('{', r#"{"protectedBranches": ["main"], "#, 1);
    sandbox.git(&["switch", "-q", "main"]).ok();
    sandbox.commit(&sandbox.repo, ".okstra/project.json", &protected).ok();
    sandbox.sh(&sandbox.repo, "git push -q --no-verify; git rebase -q main guard").ok();
    let merge = || sandbox.git(&["push", "--dry-run", "origin", "guard:main"]);

    let accepted = sandbox.okstra(&["review"]);
    merge().fails();
    sandbox.okstra(&["handoff"]).exits(3).says("okstra approve");
    sandbox.follow(accepted.ok()).ok().says("Review of guard against main");
    merge().ok();
    let handed = sandbox.okstra(&["handoff"]);
    handed.ok().says("Pushed guard").says("Written by Test").says("Review of existing work");
    let pushed = sandbox.git(&["ls-remote", "origin", "refs/heads/guard"]).text();
    assert!(pushed.starts_with(&sandbox.git(&["rev-parse", "guard"]).text()));

    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    merge().fails();
    sandbox.okstra(&["handoff"]).exits(3).says("okstra review guard");
    sandbox.okstra(&["approve"]).exits(3).says("only accepted work");
    sandbox.okstra(&["review"]).ok();
    merge().fails();
    sandbox.okstra(&["handoff"]).exits(3).says("okstra approve");
}

#[test]
fn reviews_stay_out_of_the_way_of_tasks_and_of_sync() {
    let sandbox = Sandbox::with_branch();
    sandbox.okstra(&["review"]).ok();
    sandbox.git(&["switch", "-q", "main"]).ok();
    sandbox.okstra(&["new", "greet", "Be polite"]).ok();
    sandbox.okstra(&["status"]).ok().says("general/greet");
    sandbox.git(&["switch", "-q", "guard"]).ok();
    sandbox.okstra(&["status"]).exits(2).says("several tasks are open");
    sandbox.okstra(&["run", "--render-only"]).ok();
    for command in [&["plan"][..], &["select", "1"]] {
        sandbox.okstra(command).says("general/greet").never_says("several tasks");
    }
    sandbox.git(&["switch", "-q", "main"]).ok();
    sandbox.okstra(&["review", "task/greet"]).exits(3).says("okstra run general/greet");
    sandbox.okstra(&["sync"]).ok();
    sandbox.git(&["ls-remote", "origin"]).ok().says("general/greet").never_says("review/");

    // Once it is merged, the branch's name may stand for other work.
    sandbox.sh(&sandbox.repo, "git merge -q guard; git switch -q guard").ok();
    assert_eq!(sandbox.status("review/guard")["state"], "merged");
    sandbox.okstra(&["review"]).exits(2).says("nothing to review");
    sandbox.commit(&sandbox.repo, "notes.md", "More\n").ok();
    sandbox.okstra(&["review"]).ok().says("review/guard-2");
    sandbox.okstra(&["review", "gaurd"]).exits(2).says("did you mean guard?");
}

#[test]
fn a_findings_test_blocks_later_commits_until_the_finding_is_overruled() {
    let sandbox = Sandbox::with_branch();
    let proved = r#"{"verdict":"fail","findings":[{"claim":"It is rude","test":"grep -q Please greet.sh"}]}"#;
    sandbox.script("bob.verifier", &format!("echo '{proved}'"));
    sandbox.okstra(&["review"]).exits(3);
    sandbox.script("bob.verifier", "pass");
    sandbox.commit(&sandbox.repo, "greet.sh", &format!("{FIXED}# Kindly.\n")).ok();
    sandbox.okstra(&["review"]).exits(3).says("major: It is rude").says("--finding bob:F-001");
    sandbox.okstra(&["waive", "--finding", "bob:F-001", "--reason", "It is polite"]).ok();
    sandbox.okstra(&["review"]).ok();
}
