//! Input past a limit is refused by name, before it can take much memory.

use itertools::Itertools;

use crate::support::project::PLAN;
use crate::support::sandbox::{Ran, Sandbox, write};

impl Sandbox {
    /// Runs a shell command whose processes get 150 MB of heap each, where the system enforces it.
    fn in_little_memory(&self, script: &str) -> Ran {
        self.sh(&self.repo, &format!("ulimit -d 150000 || :; {script}"))
    }
}

fn alias_bomb() -> String {
    let levels =
        (1..12).map(|at| format!("k{at}: &k{at} [{}]\n", format!("*k{}, ", at - 1).repeat(9)));
    format!("k0: &k0 [a, a]\n{}", levels.format(""))
}

#[test]
fn an_endless_stream_is_refused_wherever_it_comes_in() {
    let sandbox = Sandbox::with_task();
    for (command, limit) in [
        ("new other --task-brief -", "1 MiB"),
        ("plan greet --from -", "1 MiB"),
        ("answer greet --from -", "1 MiB"),
        ("hook pre-push origin", "64 MiB"),
        ("hook pre-receive", "64 MiB"),
    ] {
        sandbox.in_little_memory(&format!("yes | git okstra {command}")).exits(2).says(limit);
    }
    let project = "mkdir -p .okstra; ln -s /dev/zero .okstra/project.json; git okstra new other x";
    sandbox.in_little_memory(project).exits(2).says("1 MiB");
}

#[test]
fn nesting_aliases_and_tables_cannot_make_a_small_file_huge() {
    let sandbox = Sandbox::with_task();
    let refuses = |path: &str, text: &str, command: &str, limit: &str| {
        write(sandbox.repo.join(path), text);
        sandbox.in_little_memory(&format!("git okstra {command}")).exits(2).says(limit);
    };
    let table = format!("{}\n{}\n{}\n", "|a".repeat(2000), "|-".repeat(2000), "a\n".repeat(240));
    for (text, limit) in [
        (">".repeat(1_000_000), "levels deep"),
        ("[".repeat(1_000_000), "levels deep"),
        (table.repeat(100), "cells"),
        (format!("---\nscope: codebase\n{}---\n", alias_bomb()), "aliases"),
    ] {
        refuses("given", &text, "brief greet --from given", limit);
    }
    for (text, limit) in [
        ("[".repeat(1_000_000), "levels deep"),
        (r#"{"a":"#.repeat(200_000), "levels deep"),
        (alias_bomb(), "aliases"),
    ] {
        refuses("given", &text, "plan greet --from given", limit);
        refuses(".okstra/project.json", &text, "new other x", limit);
        std::fs::remove_file(sandbox.repo.join(".okstra/project.json")).unwrap();
    }
}

#[test]
fn a_plan_is_refused_for_too_many_stages_or_wildcards() {
    let sandbox = Sandbox::with_task();
    let plan = |stages: usize, files: &dyn Fn(usize) -> String| {
        let stage = |at| format!("- {{title: t, steps: a, files: [{}]}}\n", files(at));
        sandbox.plan("greet", &format!("summary: s\nstages:\n{}", (0..stages).map(stage).join("")))
    };
    let wildcards =
        |folder: &str, at| (0..20).map(|each| format!("'{folder}**/*.a{at}x{each}'")).join(",");
    plan(201, &|at| format!("f{at}")).exits(2).says("the limit is 200");
    plan(200, &|at| wildcards("", at)).exits(2).says("too many wildcard");
    plan(200, &|at| wildcards(&format!("d{at}/"), at)).ok();
}

#[test]
fn thousands_of_requirements_are_kept_and_as_many_questions_refused() {
    let sandbox = Sandbox::new();
    let items = |count, tag: &str| (1..=count).map(|at| format!("- {tag}item {at}\n")).join("");
    let new = |questions| {
        let (wanted, asked) = (items(3000, ""), items(questions, "intent-check: "));
        let brief = format!("Expected behavior:\n{wanted}\nOpen questions:\n{asked}");
        sandbox.given(&["new", "greet", "--task-brief"], brief)
    };
    new(3000).exits(2).says("line 3204: the open questions are past the limit of 200");
    new(200).ok();
    let answers = (1..200).map(|at| format!("## C-{at}\n- Value: yes\n")).join("");
    sandbox.given(&["answer", "greet", "--from"], answers).ok().says("C-200");
    let refusal = sandbox.plan("greet", &PLAN.replace("    files", "    covers: EB-1\n    files"));
    refusal.exits(2).says("no stage covers EB-002").says("and 2949 more");
}

#[test]
fn thousands_of_citations_are_checked_and_an_answer_of_countless_values_is_refused() {
    let sandbox = Sandbox::with_task();
    let run = ["run", "--task-type", "requirements-discovery"];
    sandbox
        .script("ann.analyser", r#"printf '{"findings":['; yes 0, | head -n 200000; echo '0]}'"#);
    sandbox.okstra(&run).exits(1).says("limit of 100000 values");
    let many = r#"$(yes "$CITATION," | head -n 2000)$CITATION"#;
    sandbox
        .script("ann.analyser", &format!(r#"echo "{{\"findings\":[$(finding Seen "{many}")]}}""#));
    sandbox.okstra(&run).ok();
}
