//! Builds a task's records in memory, for tests of the rules.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::id::{Digest, ObjectId};
use super::next::{Facts, Next, State, next};
use super::record::ledger::{Entry, Ledger};
use super::task::Task;
use super::verdict::Outcome;
use super::verdict::attempt::Assessment;

const TIME: &str = "2026-01-01T00:00:00Z";

/// Each step adds the records that its command would add, in their stored form.
#[derive(Debug, Clone)]
pub struct Builder {
    pub entries: Vec<Arc<Entry>>,
    writer: &'static str,
}

/// A test's commit and its tree share one id. The base is 0.
pub fn content(number: u8) -> ObjectId {
    ObjectId::from_bytes(&[number; 20])
}

pub fn stored<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// An assessment with a problem that the executor can fix.
pub fn faulty() -> Assessment {
    let problems = vec![stored(json!({"kind": "out-of-scope", "paths": ["other"]}))];
    Assessment { problems, ..Assessment::default() }
}

impl Builder {
    pub fn new() -> Self {
        let origin = json!({"project": "shop", "base": content(0), "target": "main",
            "branch": "task/greet", "category": "bugfix", "related": []});
        Self { entries: Vec::new(), writer: "here" }.record("created", origin).briefed("Greet")
    }

    /// A task whose one stage is finished and merged, and which has no verdict yet.
    pub fn implemented() -> Self {
        let finished = Self::new().planned(&[&[]]).approved().attempted(1, Assessment::default());
        finished.record("integrated", json!({"stages": [1], "head": content(1)}))
    }

    pub fn record(mut self, kind: &str, fields: Value) -> Self {
        let seen = Ledger::new(self.entries.clone()).unwrap().heads();
        let record = stored(json!({"task": "general/greet", "seen": seen, "at": TIME, "by": "Ann",
            "clone": self.writer, "event": {kind: fields}}));
        self.entries.push(Arc::new(Entry { id: Digest::of_value(&record), record }));
        self
    }

    /// A decision that needs no details: `revoked`, `closed` or `reopened`.
    pub fn decided(self, kind: &str) -> Self {
        self.record(kind, json!({"channel": "terminal"}))
    }

    /// Two clones go on without knowing of each other, and then share their records.
    pub fn apart(self, here: impl FnOnce(Self) -> Self, there: impl FnOnce(Self) -> Self) -> Self {
        let theirs = there(Self { writer: "there", ..self.clone() }).entries;
        let all = here(self).entries.into_iter().chain(theirs);
        Self { entries: all.unique_by(|entry| entry.id.clone()).collect(), writer: "here" }
    }

    pub fn briefed(self, text: &str) -> Self {
        let set =
            json!({"source": Digest::of(text), "brief": {}, "request": text, "questions": []});
        self.record("brief-set", set)
    }

    /// A person's plan, with one stage for each list of dependencies. Stage 1 may touch `part1`.
    pub fn planned(self, dependencies: &[&[usize]]) -> Self {
        let stages = (1..).zip(dependencies).map(|(number, after)| {
            json!({"title": format!("Write part {number}"), "covers": ["EB-001"],
                "dependsOn": after, "files": [format!("part{number}")],
                "steps": [{"action": "Write it"}], "checks": ["make test"]})
        });
        let plan = json!({"summary": "Write the parts", "stages": stages.collect_vec()});
        let proposal = json!({"plan": plan, "route": "own-plan", "byPerson": true, "dissent": []});
        self.record("plan-set", proposal)
    }

    pub fn approved(self) -> Self {
        let terms = self.task().terms(Default::default(), &[]);
        self.record("approved", json!({"terms": terms, "channel": "terminal"}))
    }

    /// A run of a stage that has begun and has no end.
    pub fn started(self, stage: usize) -> Self {
        let after = self.task().stage(stage).unwrap().stage.depends_on.clone();
        let branch = format!("task/greet-s{stage}");
        let opening =
            json!({"stage": stage, "branch": branch, "dependsOn": after, "start": content(0)});
        self.record("stage-opened", opening).run_started("implementation", Some(stage))
    }

    pub fn attempted(self, stage: usize, assessment: Assessment) -> Self {
        let attempt = json!({"stage": stage, "by": "executor", "start": content(0),
            "head": content(1), "left": content(1), "ownCommit": true, "summary": ""});
        let conclusion = json!({"attempted": joined(attempt, json!(assessment))});
        self.started(stage).run_finished(conclusion, json!([]))
    }

    /// A final verification of this content, in which the checks and verifiers found `assessment`.
    pub fn verified(self, number: u8, mut assessment: Assessment) -> Self {
        let (task, id) = (self.task(), content(number));
        let open = task.delivery().open_conditions(&id, &[1], Vec::new(), &mut assessment);
        let verdict = json!({"result": Outcome::of(&assessment.problems, &open), "head": id,
            "tree": id, "base": content(0), "approval": task.approval().unwrap().terms.digest,
            "requirements": []});
        self.run_started("final-verification", None)
            .record("verdict", joined(verdict, json!(assessment)))
            .run_finished(json!("reported"), json!(task.number_questions(open)))
    }

    pub fn accepted(self, number: u8) -> Self {
        self.verified(number, Assessment::default())
    }

    pub fn answered(self, id: &str, text: &str) -> Self {
        let task = self.task();
        let asked = task.questions().into_iter().find(|asked| asked.question.id == id).unwrap();
        let answer = json!({"question": id, "saw": Digest::of(&asked.question.text), "text": text,
            "reframe": false, "channel": "terminal"});
        self.record("answered", answer)
    }

    pub fn waived(self, number: u8) -> Self {
        let id = content(number);
        let subject = json!({"content": {"base": content(0), "head": id, "tree": id}});
        self.record(
            "waived",
            json!({"subject": subject, "reason": "Urgent", "channel": "terminal"}),
        )
    }

    /// Takes each step that is possible at its turn.
    pub fn after(self, steps: &[Step]) -> Self {
        steps.iter().fold(self, |builder, step| match *step {
            Step::Brief => builder.briefed("Greet a stranger"),
            Step::Plan => builder.planned(&[&[]]),
            Step::Approve => builder.approved(),
            Step::Decide(kind) => builder.decided(kind),
            Step::Waive(number) => builder.waived(number),
            _ if builder.task().approval().is_none() => builder,
            Step::Accept(number) => builder.accepted(number),
            Step::Block(number) => builder.verified(number, faulty()),
        })
    }

    pub fn task(&self) -> Task {
        let ledger = Ledger::new(self.entries.clone()).unwrap();
        Task::new(self.entries[0].record.task.clone(), ledger).unwrap()
    }

    /// What comes next while the task's branch has the content 1.
    pub fn next(&self) -> Next {
        next(&self.task(), &facts())
    }

    pub fn state(&self) -> State {
        self.next().state
    }

    /// Whether the push gate is told that this content may pass.
    pub fn covers(&self, number: u8) -> bool {
        let covers = self.task().delivery().known_to_gate().covers;
        covers.iter().any(|cover| cover.head == content(number))
    }

    fn run_started(self, phase: &str, stage: Option<usize>) -> Self {
        let start = json!({"number": 1, "phase": phase, "stage": stage, "head": content(0)});
        self.record("run-started", start)
    }

    fn run_finished(self, conclusion: Value, questions: Value) -> Self {
        let mut starts = self.entries.iter().rev().map(|it| (&it.id, json!(it.record.event)));
        let (id, start) = starts.find(|(_, event)| event["run-started"].is_object()).unwrap();
        let manifest = json!({"task": "", "status": "completed", "base": content(0), "worktree": "",
            "branch": "", "inputs": {}, "settings": {}, "workers": [], "started": TIME,
            "finished": TIME});
        let end = json!({"start": id, "manifest": joined(manifest, start["run-started"].clone()),
            "summary": "", "conclusion": conclusion, "questions": questions, "tookIn": []});
        self.record("run-finished", end)
    }
}

fn joined(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

/// An idle clone, in which the task's branch has the content 1.
pub fn facts() -> Facts {
    Facts {
        clone: "here".to_owned(),
        tree: Some(content(1)),
        base: Some(content(0)),
        landed: false,
        runner: None,
        running_stages: Default::default(),
        commands: Default::default(),
        commands_read: true,
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Step {
    Brief,
    Plan,
    Approve,
    Decide(&'static str),
    Accept(u8),
    Block(u8),
    Waive(u8),
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let decisions = ["revoked", "closed", "reopened"].map(Step::Decide);
    let on_content = [1, 1, 2].map(|it| [Step::Accept(it), Step::Block(it), Step::Waive(it)]);
    let on_plan = [Step::Brief, Step::Plan, Step::Approve, Step::Approve];
    let all = [&decisions[..], &on_content.concat()[..], &on_plan[..]].concat();
    prop::collection::vec(prop::sample::select(all), 0..5)
}

/// An implemented task, after random steps in one clone and then in two.
pub fn histories() -> impl Strategy<Value = Builder> {
    (steps(), steps(), steps()).prop_map(|(shared, here, there)| {
        Builder::implemented().after(&shared).apart(|it| it.after(&here), |it| it.after(&there))
    })
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::with_cases(64) }
}
