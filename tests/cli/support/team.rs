//! Several clones of one project, and records written as no command would write them.

use std::path::{Path, PathBuf};

use git_okstra::internals::Digest;
use serde_json::{Value, json};

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Ran, Sandbox, write, write_script};

pub const GREET: &str = "refs/okstra/tasks/general/greet";

/// Each stage writes `part<N>`, with the name of the clone that did it.
pub const PARTS: &str = "git config user.name >part$OKSTRA_STAGE; finished";

/// One stage for each entry, which lists its dependencies.
pub fn plan_of_parts(dependencies: &[&str]) -> String {
    parts(dependencies, |number| format!("test -s part{number}"))
}

/// [`plan_of_parts`] for a test in which no check plays a part.
pub fn unchecked_parts(dependencies: &[&str]) -> String {
    parts(dependencies, |_| String::new())
}

fn parts(dependencies: &[&str], check: fn(usize) -> String) -> String {
    let stage = |(number, after)| {
        format!(
            "  - {{title: Part {number}, dependsOn: [{after}], files: [part{number}], \
             steps: [{{action: Write it}}], checks: [{}]}}\n",
            check(number)
        )
    };
    format!(
        "summary: Write parts\nstages:\n{}",
        (1..).zip(dependencies).map(stage).collect::<String>()
    )
}

pub struct Member<'a> {
    pub sandbox: &'a Sandbox,
    pub path: PathBuf,
}

impl Sandbox {
    /// The verified task `greet`, in a project that shares its records.
    pub fn with_verified_and_shared() -> Self {
        Self::prepared("verified and shared", || {
            let sandbox = Self::project();
            sandbox.set_policy(json!({"share": true}));
            sandbox.first_member().verify_greet();
            sandbox
        })
    }

    /// The sandbox's own repository.
    pub fn first_member(&self) -> Member<'_> {
        Member { sandbox: self, path: self.repo.clone() }
    }

    /// A new clone of the remote, with hooks.
    pub fn member(&self, name: &str) -> Member<'_> {
        self.git_in(&self.root, &["clone", "-q", "remote.git", name]).ok();
        let member = self.clone_named(name);
        member.sh(&format!("git config user.name {name}; git okstra hooks install")).ok();
        member
    }

    /// A clone that is there already.
    pub fn clone_named(&self, name: &str) -> Member<'_> {
        Member { sandbox: self, path: self.root.join(name) }
    }

    pub fn server(&self) -> Member<'_> {
        self.clone_named("remote.git")
    }

    pub fn guard_remote(&self) {
        let hook = self.root.join("remote.git/hooks/pre-receive");
        write_script(hook, "exec git okstra hook pre-receive");
    }

    /// Commits and pushes this project file, with whatever else is in `.okstra`.
    pub fn set_policy(&self, project: Value) {
        write(self.repo.join(".okstra/project.json"), project.to_string());
        self.sh(&self.repo, "git add .okstra; git commit -qm Policy; git push -q origin main").ok();
    }
}

impl Member<'_> {
    pub fn sh(&self, script: &str) -> Ran {
        self.sandbox.sh(&self.path, script)
    }

    pub fn okstra(&self, arguments: &str) -> Ran {
        self.sh(&format!("exec git-okstra {arguments}"))
    }

    pub fn plan(&self, task: &str, plan: &str) {
        write(self.sandbox.root.join("plan.yaml"), plan);
        self.okstra(&format!("plan {task} --from ../plan.yaml")).ok();
    }

    pub fn start(&self, task: &str, plan: &str) {
        self.sandbox.bob_verifies();
        self.okstra(&format!("new {task} '{REQUEST}'")).ok();
        self.plan(task, plan);
    }

    pub fn approve(&self, task: &str, flags: &str) -> Ran {
        let status = self.status(task);
        self.okstra(&format!("approve {task} {flags} --digest {}", status["plan"]["digest"]))
    }

    pub fn status(&self, task: &str) -> Value {
        self.okstra(&format!("status {task} --json")).json()
    }

    pub fn state(&self, task: &str) -> String {
        self.status(task)["state"].as_str().unwrap().to_owned()
    }

    pub fn sync(&self) -> Ran {
        self.okstra("sync")
    }

    pub fn tip(&self, revision: &str) -> String {
        self.sandbox.git_in(&self.path, &["rev-parse", "--verify", revision]).text()
    }

    /// Takes `greet` to an accepted verdict.
    pub fn verify_greet(&self) {
        self.start("greet", PLAN);
        self.approve("greet", "").ok();
        self.okstra("run greet").ok().says("verified");
    }

    /// An approved `greet` whose branch has the fix, which nothing has verified.
    pub fn unverified_greet(&self) -> PathBuf {
        self.start("greet", PLAN);
        self.approve("greet", "").ok();
        let worktree = PathBuf::from(self.okstra("path greet").text());
        self.sandbox.commit(&worktree, "greet.sh", FIXED).ok();
        worktree
    }

    /// Each record under `reference`, with its digest.
    pub fn records(&self, reference: &str) -> Vec<(String, Value)> {
        let all = self.sh(&format!("git grep -h '' {reference} -- records")).text();
        let read = |line: &str| (Digest::of(line).to_string(), serde_json::from_str(line).unwrap());
        all.lines().map(read).collect()
    }

    /// The first event of this kind, as `{kind: …}`.
    pub fn event(&self, reference: &str, kind: &str) -> Value {
        let mut events =
            self.records(reference).into_iter().map(|(_, record)| record["event"].clone());
        events.find(|event| event.get(kind).is_some()).unwrap()
    }

    /// Adds an unsigned record to `greet` that has seen all others, and returns its digest.
    pub fn write_event(&self, event: Value) -> String {
        let records = self.records(GREET);
        let mut record = records[0].1.clone();
        record["seen"] = json!(Vec::from_iter(records.iter().map(|(digest, _)| digest)));
        record["event"] = event;
        self.write_record(GREET, &record.to_string())
    }

    pub fn write_record(&self, reference: &str, bytes: &str) -> String {
        let digest = Digest::of(bytes).to_string();
        self.write_file(reference, &record_path(&digest), bytes);
        digest
    }

    pub fn write_file(&self, reference: &str, path: &str, bytes: &str) {
        let file = self.sandbox.root.join("blob");
        write(&file, bytes);
        let blob = self.sandbox.git_in(&self.path, &["hash-object", "-w", text(&file)]).text();
        self.rewrite(
            reference,
            &format!("git update-index --add --cacheinfo 100644,{blob},{path}"),
        );
    }

    pub fn drop_file(&self, reference: &str, path: &str) {
        self.rewrite(reference, &format!("git update-index --force-remove {path}"));
    }

    fn rewrite(&self, reference: &str, edit: &str) {
        self.sh(&format!(
            "export GIT_INDEX_FILE=$TMPDIR/index; git read-tree {reference}; {edit}
            git update-ref {reference} $(git commit-tree -m Edit -p {reference} $(git write-tree))"
        ))
        .ok();
    }
}

pub fn record_path(digest: &str) -> String {
    format!("records/{}/{digest}", &digest[..1])
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Starts all at once, and waits for all.
pub fn together<T: Sync>(items: &[T], work: impl Fn(&T) -> Ran + Sync) -> Vec<Ran> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(items.iter().map(|item| scope.spawn(|| work(item))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
