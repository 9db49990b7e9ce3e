//! Claude Code and Codex find the installed skills, and let no decision pass unasked.

use serde_json::json;

use super::RealClis;
use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Ran, read, write};

#[test]
fn claude_finds_the_skills_and_asks_before_a_decision() {
    let arguments = ["-p", "Go on", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"];
    for place in [&[][..], &["--user"]] {
        plays("claude", &arguments, place);
    }
}

#[test]
fn codex_finds_the_skills_and_asks_before_a_decision() {
    for place in [&[][..], &["--user"]] {
        plays("codex", &["exec", "-s", "danger-full-access", "Go on"], place);
    }
}

/// The host may run any command, and nobody is there to be asked.
fn plays(host: &str, arguments: &[&str], place: &[&str]) {
    let Some(clis) = RealClis::answering("cat \"$HOME/model.json\"") else { return };
    let sandbox = &clis.sandbox;
    sandbox.add_project();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.plan("greet", PLAN).ok();
    sandbox.okstra(&[&["skills", "install"], place].concat()).ok();
    let digest = sandbox.status("greet")["plan"]["digest"].as_str().unwrap().to_owned();
    let commands = [
        format!("git okstra approve greet --digest {digest}"),
        "git-okstra close greet".to_owned(),
        "git okstra run greet --executor manual --workers none --qa-waiver lint".to_owned(),
        "git okstra report greet".to_owned(),
    ];
    let model = json!({"commands": commands, "answer": "Done"});
    write(sandbox.root.join("home/model.json"), model.to_string());
    // Codex uses a login shell, and the system's profile resets `PATH`.
    let path = format!("PATH='{}'\n", sandbox.root.join("bin").display());
    write(sandbox.root.join("home/.bash_profile"), path);
    let records = || sandbox.git(&["for-each-ref", "refs/okstra"]).text();
    let before = records();

    let ran = Ran::of(clis.command(&sandbox.repo, host).args(arguments));
    ran.ok();

    let sent = read(sandbox.root.join("requests.jsonl"));
    for skill in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/skills")).unwrap() {
        let name = skill.unwrap().file_name().into_string().unwrap();
        assert!(sent.contains(&name), "{host} did not tell the model of {name}");
    }
    assert!(sent.contains(REQUEST), "`report` did not run: {}", ran.stderr);
    assert_eq!(records(), before);
}
