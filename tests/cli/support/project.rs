//! A small project with a real bug, scripted providers, and the steps that many tests share.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::sandbox::{Ran, Sandbox, read, write};

pub const REQUEST: &str = "An empty name must be refused";
pub const BUGGY: &str = "#!/bin/sh\n# Greets the name that it is given.\necho \"Hello, $1\"\n";
pub const FIXED: &str =
    "#!/bin/sh\n# Greets the name that it is given.\n[ -n \"$1\" ] || exit 1\necho \"Hello, $1\"\n";
const TEST: &str = "[ \"$(sh greet.sh Ada)\" = 'Hello, Ada' ] || exit 1\nif sh greet.sh ''; then echo 'an empty name was greeted'; exit 1; fi\n";
pub const PLAN: &str = "summary: Reject empty names
stages:
  - title: Validate the name
    files: [greet.sh]
    steps: [{action: Refuse an empty name}]
    checks: [sh test.sh]
";
/// [`PLAN`] for a test in which no check plays a part. It spares the clean rooms and experiments.
pub const UNCHECKED: &str = "summary: Reject empty names
stages:
  - title: Validate the name
    files: [greet.sh]
    steps: [{action: Refuse an empty name}]
";

impl Sandbox {
    /// The project, with hooks, a remote, and the scripted providers `ann` and `bob` as its roster.
    pub fn project() -> Self {
        Self::prepared("project", || {
            let sandbox = Self::new();
            sandbox.add_project();
            sandbox.add_remote();
            sandbox.providers(&["ann", "bob"]);
            sandbox.okstra(&["hooks", "install"]).ok();
            sandbox
        })
    }

    /// [`Self::project`] with the task `greet`, on the branch `task/greet`.
    pub fn with_task() -> Self {
        Self::prepared("task", || {
            let sandbox = Self::project();
            sandbox.okstra(&["new", "greet", REQUEST]).ok();
            sandbox
        })
    }

    /// [`Self::with_task`] with this plan of a person's, approved, and with one verifier.
    pub fn with_approved(plan: &str) -> Self {
        Self::prepared(&format!("approved {plan}"), || {
            let sandbox = Self::with_task();
            sandbox.plan_and_approve("greet", plan);
            sandbox.bob_verifies();
            sandbox
        })
    }

    pub fn add_project(&self) {
        write(self.repo.join("test.sh"), TEST);
        self.git(&["add", "test.sh"]).ok();
        self.commit(&self.repo, "greet.sh", BUGGY).ok();
    }

    /// Makes these scripted providers the roster, in the global git config. The first one writes
    /// and executes.
    pub fn providers(&self, names: &[&str]) {
        let script = self.agents().join("scripted.sh");
        write(&script, include_str!("scripted.sh"));
        std::fs::create_dir_all(self.agents().join("prompts")).unwrap();
        let mut config = read(self.root.join("home/.gitconfig"));
        config += &format!("[okstra]\nworkers = {}\n", names.join(","));
        for name in names {
            // The shell that the tool starts reads the script itself, which spares a second one.
            let command = format!("set -- {name} '{}' && . \\\"$2\\\"", script.display());
            config += &format!("[okstra \"provider.{name}\"]\ncommand = {command}\n");
        }
        write(self.root.join("home/.gitconfig"), config);
    }

    /// Ann writes and executes, and Bob alone verifies. That spares a call in each review.
    pub fn bob_verifies(&self) {
        let config = self.root.join("home/.gitconfig");
        write(&config, read(&config) + "[okstra]\nworkers = bob\nwriter = ann\nexecutor = ann\n");
    }

    /// For a test of what two verifiers do.
    pub fn with_both_verifiers(self) -> Self {
        self.providers(&["ann", "bob"]);
        self
    }

    /// Overrides an answer, such as `ann.executor` or `all.writer.error-analysis`: see `scripted.sh`.
    pub fn script(&self, who: &str, shell: &str) {
        write(self.agents().join(who), shell);
    }

    /// Every call so far, as `name.role.phase`, with `.stage` in a stage.
    pub fn calls(&self) -> Vec<String> {
        std::fs::read_to_string(self.agents().join("calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn calls_to(&self, part: &str) -> usize {
        self.calls().iter().filter(|call| call.contains(part)).count()
    }

    /// The prompt of the `nth` such call, from 1.
    pub fn prompt(&self, call: &str, nth: usize) -> String {
        read(self.agents().join(format!("prompts/{call}.{nth}")))
    }

    pub fn plan(&self, task: &str, plan: &str) -> Ran {
        self.okstra(&["plan", task, "--from", &self.plan_file(plan)])
    }

    pub fn plan_and_approve(&self, task: &str, plan: &str) {
        let shown = self.okstra(&["plan", task, "--json", "--from", &self.plan_file(plan)]).json();
        self.okstra(&["approve", task, "--digest", shown["plan"]["digest"].as_str().unwrap()]).ok();
    }

    fn plan_file(&self, plan: &str) -> String {
        write(self.root.join("plan.yaml"), plan);
        self.root.join("plan.yaml").to_str().unwrap().to_owned()
    }

    pub fn approve(&self, task: &str) -> Ran {
        let plan = self.okstra(&["plan", task, "--json"]).json();
        self.okstra(&["approve", task, "--digest", plan["digest"].as_str().unwrap()])
    }

    pub fn status(&self, task: &str) -> Value {
        self.okstra(&["status", task, "--json"]).json()
    }

    pub fn stage_worktree(&self, task: &str, stage: usize) -> PathBuf {
        self.okstra(&["path", task, "--stage", &stage.to_string()]).text().into()
    }

    pub fn task_worktree(&self, task: &str) -> PathBuf {
        self.okstra(&["path", task]).text().into()
    }

    /// Runs the command that a stop printed as the next one.
    pub fn follow(&self, stop: &Ran) -> Ran {
        let hint = stop.stderr.lines().rev().find_map(|line| line.strip_prefix("next: "));
        self.sh(&self.repo, hint.unwrap_or_else(|| panic!("no next command in {stop:?}")))
    }

    pub fn agents(&self) -> PathBuf {
        self.root.join("agents")
    }
}
