//! The user's own secrets, which match no pattern, stay out of all that is recorded or sent on.

use crate::support::project::{FIXED, PLAN};
use crate::support::sandbox::{Sandbox, write};

const VARIABLE: &str = "9f86d081884c7d659a2feaa0c55ad015";
const IN_FILE: &str = "tiger-lily";

#[test]
fn values_of_variables_and_included_files_reach_no_record_commit_or_prompt() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, ".gitignore", ".env\n").ok();
    sandbox.commit(&sandbox.repo, ".worktreeinclude", ".env\n").ok();
    sandbox.commit(&sandbox.repo, "compose.yml", "password: local-only\n").ok();
    let settings = format!("MODE=development\nDB_PASS={IN_FILE}\nTEST_PASSWORD=local-only\n");
    write(sandbox.repo.join(".env"), settings);
    let me = sandbox.first_member();
    me.start("greet", PLAN);
    me.approve("greet", "").ok();
    write(sandbox.root.join("fixed"), FIXED);
    let summary = format!("Tried {VARIABLE} and {IN_FILE} and local-only in development");
    let fixed = sandbox.root.join("fixed");
    let script = format!(r#"cat {} >greet.sh; echo '{{"summary":"{summary}"}}'"#, fixed.display());
    sandbox.script("ann.executor", &script);

    let with_variable = |command: &str| me.sh(&format!("DEPLOY_TOKEN={VARIABLE} {command}"));
    with_variable("git okstra run greet").ok();
    let message = me.sh("git log -1 --format=%b task/greet").text().replace('\n', " ");
    let masked = "Tried [secret removed] and [secret removed] and local-only in development";
    assert!(message.starts_with(masked), "{message}");
    let objects = me.sh("git cat-file --batch-all-objects --batch");
    objects.ok().never_says(VARIABLE).never_says(IN_FILE);
    let prompt = sandbox.prompt("bob.verifier.implementation.1", 1);
    assert!(!prompt.contains(VARIABLE) && !prompt.contains(IN_FILE), "{prompt}");

    let note = with_variable(&format!("git okstra note greet 'Use {VARIABLE}'"));
    note.exits(2).says("value of a secret variable");
}
