//! From a request to an approved plan, with scripted workers that misbehave.

mod approval;
mod attachments;
mod briefings;
mod confinement;
mod examination;
mod faults;
mod forecast;
mod investigation;
mod knowledge;
mod model_written;
mod options;
mod phases;
mod planning;
mod questions;
mod quick;
mod refusals;
mod responses;
mod schemas;
mod splits;

use std::ops::Deref;

use git_okstra::internals::{Analysis, Call, Phase, Repo, Report, RunStatus, Store, Task};

use crate::support::sandbox::{Ran, Sandbox, write};

const DISCOVERY: Phase = Phase::RequirementsDiscovery;
const DIAGNOSIS: Phase = Phase::ErrorAnalysis;
const OPTIONS: Phase = Phase::OptionSelection;
const PLANNING: Phase = Phase::Planning;

/// The project with the task `greet`.
pub struct Case(Sandbox);

impl Deref for Case {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Case {
    fn new() -> Self {
        Self(Sandbox::with_task())
    }

    fn with_roster(names: &[&str]) -> Self {
        let case = Self::new();
        case.providers(names);
        case
    }

    /// The fewest providers with which a majority of reviewers can reject a plan.
    fn with_three() -> Self {
        Self::with_roster(&["ann", "bob", "cyd"])
    }

    /// With the directions ranked by the scripted providers' usual answers.
    fn ranked() -> Self {
        Self::prepared("ranked", || Self::new().analysed())
    }

    fn ranked_by_three() -> Self {
        Self::prepared("ranked by three", || Self::with_three().analysed())
    }

    /// [`Self::ranked`], and then [`Self::planned`].
    fn with_plan() -> Self {
        Self::prepared("planned", || Self::ranked().planned())
    }

    fn prepared(name: &str, make: impl FnOnce() -> Self) -> Self {
        Self(Sandbox::prepared(&format!("case {name}"), || make().0))
    }

    /// After a run that has stopped for the person.
    fn analysed(self) -> Self {
        self.go(&[]).exits(3);
        self
    }

    /// With a brief that lists its requirement, so that any analysis may run at once.
    fn specified(self) -> Self {
        self.rebrief("# Names\n\n## Expected Behavior\n\n- An empty name is refused\n").ok();
        self
    }

    /// With the directions ranked, and the first one selected.
    fn selected(self) -> Self {
        self.follow(self.go(&[]).exits(3).says("needs-direction")).ok();
        self
    }

    /// With a plan that waits for approval, by the full route.
    fn planned(self) -> Self {
        let case = self.selected();
        case.go(&[]).exits(3).says("needs-approval");
        case
    }

    fn go(&self, flags: &[&str]) -> Ran {
        self.okstra(&[&["run"], flags].concat())
    }

    fn only(&self, phase: Phase, flags: &[&str]) -> Ran {
        self.go(&[&["--task-type", &phase.to_string()], flags].concat())
    }

    /// The outcome of a run, and the calls that it made: `name.role`, sorted.
    fn counted(&self, flags: &[&str]) -> (Ran, Vec<String>) {
        let before = self.calls().len();
        let ran = self.go(flags);
        let short = |call: &String| call.split('.').take(2).collect::<Vec<_>>().join(".");
        let mut made: Vec<_> = self.calls()[before..].iter().map(short).collect();
        made.sort();
        (ran, made)
    }

    fn rebrief(&self, text: &str) -> Ran {
        self.okstra(&["brief", "--from", &self.file("brief.md", text)])
    }

    /// Writes a file outside the repository, and returns its path.
    fn file(&self, name: &str, text: &str) -> String {
        write(self.root.join(name), text);
        self.root.join(name).to_str().unwrap().to_owned()
    }

    fn config(&self, key: &str, value: &str) {
        self.git(&["config", key, value]).ok();
    }

    fn record(&self) -> Task {
        greet(self).1
    }

    /// Runs a command that must be refused, and must leave the records as they were.
    fn refused(&self, command: impl FnOnce() -> Ran) -> Ran {
        let before = self.git(&["for-each-ref", "refs/okstra/tasks"]).text();
        let ran = command();
        ran.fails();
        assert_eq!(self.git(&["for-each-ref", "refs/okstra/tasks"]).text(), before, "{ran:?}");
        ran
    }

    fn last_status(&self) -> RunStatus {
        self.record().runs().ends().next_back().unwrap().manifest.status
    }

    fn report_on(&self, phase: Phase) -> Report {
        let (store, task) = greet(self);
        store
            .json(&task.name, task.runs().last_report(phase).unwrap().report.as_ref().unwrap())
            .unwrap()
    }

    fn analysis(&self, phase: Phase) -> Analysis {
        self.report_on(phase).analysis.unwrap()
    }
}

/// Every call in the manifests of the task `greet`.
pub fn recorded_calls(sandbox: &Sandbox) -> Vec<Call> {
    greet(sandbox).1.runs().calls().cloned().collect()
}

fn greet(sandbox: &Sandbox) -> (Store, Task) {
    let store = Store::new(Repo::open(&sandbox.repo).unwrap().into());
    let task = store.load(&"greet".parse().unwrap()).unwrap();
    (store, task)
}
