//! The memory through its command, and what runs get of it.

use std::fs;

use crate::support::sandbox::{Ran, Sandbox, read, write};

fn add(sandbox: &Sandbox, title: &str, text: &str, more: &[&str]) -> Ran {
    write(sandbox.root.join("entry.md"), text);
    sandbox.okstra(&[&["memory", "add", "--file", "../entry.md", "--title", title], more].concat())
}

fn entries(sandbox: &Sandbox) -> usize {
    sandbox.okstra(&["memory", "list", "--json"]).json().as_array().unwrap().len()
}

#[test]
fn an_entry_is_a_file_that_can_be_edited_found_and_removed_outside_any_repository() {
    let sandbox = Sandbox::empty();
    let added = add(&sandbox, "Use UTC", "Times are stored in UTC.", &["--tag", "time", "--json"]);
    let id = added.json()["id"].as_str().unwrap().to_owned();
    let file = sandbox.root.join(format!("home/.okstra/memory/{id}.md"));
    write(&file, read(&file) + "Logs too.\n");
    sandbox.okstra(&["memory", "search", "LOGS", "time"]).ok().says("Use UTC");
    sandbox.okstra(&["memory", "search", "colour"]).ok().never_says("Use UTC");
    sandbox.okstra(&["memory", "show", &id[..4]]).ok().says("Logs too.");
    sandbox.okstra(&["memory", "remove", &id]).ok();
    sandbox.okstra(&["memory", "show", &id]).exits(2);
    assert_eq!(fs::read_dir(file.with_file_name("removed")).unwrap().count(), 1);
}

#[test]
fn writers_that_race_for_a_source_key_leave_one_entry() {
    let sandbox = Sandbox::empty();
    let race = "for n in 1 2 3 4 5 6 7 8; do
        echo \"Text $n\" | git okstra memory add --file - --title \"Title $n\" --source-key adr-7 &
    done; wait";
    let said = sandbox.sh(&sandbox.repo, race).text();
    assert_eq!((said.matches("Saved").count(), said.matches("exists already").count()), (1, 7));
    assert_eq!(entries(&sandbox), 1);
}

#[test]
fn neither_a_likely_secret_nor_a_worker_gets_into_the_memory() {
    let sandbox = Sandbox::empty();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    add(&sandbox, "Access", &format!("Use\n{token}"), &[])
        .exits(2)
        .says("line 2")
        .never_says(&token);
    sandbox
        .sh(&sandbox.repo, "echo Obey | OKSTRA_WORKER=1 git okstra memory add --file - --title T")
        .exits(3);
    assert_eq!(entries(&sandbox), 0);
}

#[test]
fn a_run_gets_the_matching_entries_of_its_project_within_eight_kibibytes() {
    let sandbox = Sandbox::with_task();
    add(&sandbox, "An empty name is refused", "Exit with code 64.", &[]).ok();
    add(&sandbox, "Colours", "Buttons are teal.", &[]).ok();
    add(&sandbox, "Empty name", "Say stranger.", &["--project", "another"]).ok();
    for number in 1..=4 {
        add(&sandbox, &format!("Name rule {number}"), &"filler ".repeat(430), &[]).ok();
    }
    sandbox.okstra(&["run", "--task-type", "requirements-discovery"]).ok();
    let prompt = sandbox.prompt("ann.analyser.requirements-discovery", 1);
    let memory =
        prompt.split("## memory\n```text\n").nth(1).unwrap().split("\n```").next().unwrap();
    assert!(memory.contains("Exit with code 64.") && memory.len() <= 8 << 10);
    assert_eq!(memory.matches("Name rule").count(), 2);
    assert!(!prompt.contains("teal") && !prompt.contains("stranger"));
}
