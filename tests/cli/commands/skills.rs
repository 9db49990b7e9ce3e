//! `skills install`: what it writes, and what it keeps.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::sandbox::{Sandbox, read, write};

#[test]
fn it_names_each_file_keeps_what_was_there_and_changes_nothing_the_second_time() {
    let sandbox = Sandbox::new();
    let (settings, target) =
        (sandbox.repo.join(".claude/settings.json"), sandbox.root.join("dotfiles.json"));
    write(
        &target,
        "\u{feff}{\"model\": \"opus\",\r\n\"permissions\": {\"ask\": [\"Read\"], \"deny\": [\"Edit\"]}}",
    );
    std::fs::create_dir(sandbox.repo.join(".claude")).unwrap();
    symlink(&target, &settings).unwrap();

    let first = sandbox.okstra(&["skills", "install"]);
    let written = sandbox.git(&["ls-files", "--others"]).text();
    assert_eq!(written.lines().count(), first.text().lines().count());
    for file in written.lines() {
        first.says(file);
    }
    let merged: Value = serde_json::from_str(&read(&target)).unwrap();
    assert_eq!(
        (&merged["model"], &merged["permissions"]["deny"]),
        (&json!("opus"), &json!(["Edit"]))
    );
    assert_eq!(
        merged["permissions"]["ask"].as_array().unwrap()[..2],
        ["Read", "Bash(*okstra answer*)"]
    );
    for rule in ["init*", "do *", "sync *--include-private*", "clean *--force*"] {
        assert!(read(&target).contains(&format!("Bash(*okstra {rule})")), "{rule}");
    }
    assert!(settings.is_symlink());

    let skill = sandbox.repo.join(".agents/skills/okstra-run-task/SKILL.md");
    let edited = read(&skill).replace("90s", "5m");
    write(&skill, &edited);
    sandbox.okstra(&["skills", "install"]).ok().never_says("wrote").says("you have changed it");
    assert_eq!(read(&skill), edited);
}

#[test]
fn settings_that_cannot_be_merged_stop_it_before_anything_is_written() {
    let sandbox = Sandbox::new();
    for settings in ["{\"model\": ", "[]", r#"{"permissions": {"ask": "Bash"}}"#] {
        write(sandbox.repo.join(".claude/settings.json"), settings);
        sandbox
            .okstra(&["skills", "install", "--host", "codex,claude"])
            .exits(2)
            .says("settings.json");
        assert_eq!(sandbox.git(&["ls-files", "--others"]).text(), ".claude/settings.json");
        assert_eq!(read(sandbox.repo.join(".claude/settings.json")), settings);
    }
}

#[test]
fn for_the_user_it_needs_no_repository_and_follows_a_moved_folder() {
    let sandbox = Sandbox::empty();
    sandbox
        .sh(&sandbox.root, "CODEX_HOME=~/moved git okstra skills install --user --host codex")
        .ok();
    let home = sandbox.root.join("home");
    assert!(home.join("moved/rules/okstra.rules").is_file());
    assert!(home.join(".agents/skills/okstra-write-brief/SKILL.md").is_file());
    assert!(!home.join(".claude").exists());
}

#[test]
fn every_option_that_a_skill_names_exists() {
    let manual = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/man")).unwrap();
    let manual: String =
        manual.map(|page| read(page.unwrap().path()).replace("\\-", "-")).collect();
    let option = regex::Regex::new(r"--[a-z][a-z-]+").unwrap();
    for skill in git_okstra::internals::SKILLS.dirs().flat_map(|folder| folder.files()) {
        for found in option.find_iter(skill.contents_utf8().unwrap()).map(|it| it.as_str()) {
            // That one is git's.
            assert!(
                manual.contains(found) || found == "--no-verify",
                "{found} in {:?}",
                skill.path()
            );
        }
    }
}
