//! The commands in the README and the manual are run, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::Regex;

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};
use crate::support::terminal::ENTER;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<PathBuf> {
    let docs =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([Path::new(ROOT).join("README.md")])
        .collect()
}

/// The contents of a page's fenced blocks of these kinds.
fn blocks<'a>(page: &'a str, kinds: &[&str]) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.filter(|(kind, _)| kinds.contains(kind)).map(|(_, text)| text).collect()
}

/// Types a page's `console` blocks in order. A `run` may stop at a gate; all else must succeed.
fn type_through(sandbox: &Sandbox, page: &str) {
    let mut directory = sandbox.repo.clone();
    for line in blocks(page, &["console"])
        .iter()
        .flat_map(|block| block.lines())
        .filter_map(|line| line.strip_prefix("$ "))
    {
        let words = shlex::split(line).unwrap();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cd", ..] => directory = sandbox.sh(&directory, &format!("{line}; pwd")).text().into(),
            ["git", "okstra", ref approve @ ..] if approve[0] == "approve" => {
                sandbox
                    .on_terminal(approve)
                    .sees("Approve this plan")
                    .types(&["y", ENTER])
                    .exits(0);
            }
            ["git", "okstra", "run", ..] => {
                _ = sandbox.sh(&directory, &format!("{{ {line}\n}} || [ $? = 3 ]")).ok()
            }
            _ => _ = sandbox.sh(&directory, line).ok(),
        }
    }
}

#[test]
fn the_readme_takes_a_task_to_its_remote() {
    let sandbox = Sandbox::project();
    let page = read(Path::new(ROOT).join("README.md"))
        .replace("Sessions expire after 5 minutes, not 30", REQUEST);
    type_through(&sandbox, &page);
    assert_eq!(sandbox.status("timeout")["state"], "handed-off");
}

#[test]
fn the_first_task_page_works_with_agents_and_without() {
    let sandbox = Sandbox::project();
    // This project's suite fails until the task is done, and the page says what to add then.
    let page = read(Path::new(ROOT).join("docs/first-task.md"))
        .replace("$ git okstra run --quick", "$ git okstra run --quick --mend-checks");
    sandbox.sh(&sandbox.repo, "git remote set-url origin \"${PWD%/*}/remote.git\"").ok();
    write(sandbox.repo.join("plan.yaml"), blocks(&page, &["yaml"])[0]);
    type_through(&sandbox, &page);
    assert_eq!(sandbox.status("greet")["state"], "handed-off");
    sandbox.git(&["show", "origin/task/usage:README.md"]).ok().says("Usage");
}

/// An example may name a task or a file that is not there, but the program must understand it.
#[test]
fn every_example_is_a_command_that_the_program_takes() {
    let sandbox = Sandbox::with_approved(PLAN);
    // An example that starts a run stops at its first call.
    for role in ["analyser", "writer", "executor", "verifier", "participant"] {
        sandbox.script(&format!("all.{role}"), "echo 'Not logged in' >&2; exit 1");
    }
    let texts = pages().into_iter().map(|page| {
        // The two tests above type the `console` blocks of these pages.
        let is_typed = page.ends_with("README.md") || page.ends_with("first-task.md");
        let kinds = if is_typed { &["sh"][..] } else { &["sh", "console"] };
        blocks(&read(page), kinds).concat().replace("\\\n", " ")
    });
    let text = texts.collect::<String>();
    let lines = text.lines().map(|line| line.trim_start_matches("$ "));
    let examples = lines
        .filter(|line| line.starts_with("git okstra ") && !line.contains("--watch"))
        // `commands/first_steps.rs` runs this very command, which is a whole task.
        .filter(|line| shlex::split(line).is_none_or(|words| words != ["git", "okstra", "demo"]))
        .unique_by(|line| shlex::split(line).ok_or(*line))
        .collect_vec();
    assert!(examples.len() > 20, "only these examples were found: {examples:?}");
    for line in examples {
        let ran = sandbox.sh(&sandbox.repo, line);
        ran.never_says("Usage:").never_says("try '--help'").never_says("panicked");
    }
}

#[test]
fn the_project_file_in_the_manual_is_valid() {
    let sandbox = Sandbox::with_approved(PLAN);
    write(
        sandbox.repo.join(".okstra/project.json"),
        blocks(&read(Path::new(ROOT).join("docs/settings.md")), &["json"])[0],
    );
    sandbox.okstra(&["plan"]).ok().says("npm run e2e").says("final only");
}

#[test]
fn every_link_leads_to_a_file() {
    let link = Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for page in pages() {
        for target in link.captures_iter(&read(&page)).map(|found| found[1].to_owned()) {
            assert!(page.with_file_name(&target).exists(), "{} links to {target}", page.display());
        }
    }
}
