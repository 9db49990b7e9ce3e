//! Real repositories and real pushes for the push gate, with the records held in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use git_okstra::internals::{
    Cover, Ground, Known, Lookup, ObjectId, Push, Refusal, Repo, Result, TaskBranch, TaskName,
    Tasks, judge,
};

use crate::support::sandbox::{Ran, Sandbox, read, write_script};

/// `edit FILE LINE [TASK]` changes one line of twenty and commits it.
const EDIT: &str = r#"edit() {
    [ -f "$1" ] || seq 20 | sed "s/^/$1 /" >"$1"
    sed "$2s/$/ edited on $(git rev-parse --short HEAD)/" "$1" >.new; mv .new "$1"; git add "$1"
    git commit -qm "Edit $1:$2" ${3:+-m "Okstra-Task: p:general:$3"}
}
"#;

/// Runs the calling test again in a process that sees none of this machine's git config.
pub fn sealed(test: impl FnOnce()) {
    if std::env::var_os("OKSTRA_TEST_SEALED").is_some() {
        return test();
    }
    let sandbox = Sandbox::empty();
    let mut command = sandbox.command(&sandbox.root, std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .env("OKSTRA_TEST_SEALED", "1");
    Ran::of(&mut command).ok().says("1 passed");
}

/// A clone of `origin`, whose `main` has the file `shared`.
pub struct World {
    pub sandbox: Sandbox,
    /// Where commands run.
    pub clone: PathBuf,
    pub records: Records,
}

#[derive(Default)]
pub struct Records {
    pub branches: Vec<TaskBranch>,
    pub tasks: BTreeMap<TaskName, Lookup>,
    pub waived: Vec<ObjectId>,
    pub loads: RefCell<Vec<TaskName>>,
}

impl Tasks for Records {
    fn branches(&self) -> Result<Vec<TaskBranch>> {
        Ok(self.branches.clone())
    }

    fn load(&self, task: &TaskName) -> Lookup {
        self.loads.borrow_mut().push(task.clone());
        self.tasks.get(task).cloned().unwrap_or(Lookup::Missing)
    }

    fn waived_commits(&self) -> Result<Vec<ObjectId>> {
        Ok(self.waived.clone())
    }
}

impl World {
    pub fn new() -> Self {
        Self::with_init("")
    }

    pub fn with_init(options: &str) -> Self {
        let sandbox = Sandbox::empty();
        let recorder = r#"printf %s "$1" >~/remote; cat >~/input; exit 1"#;
        write_script(sandbox.root.join("home/recorder/pre-push"), recorder);
        let world = Self { clone: sandbox.repo.clone(), sandbox, records: Records::default() };
        world.sh(&format!(
            "git init -q {options}; git init -q --bare {options} ../remote.git; git remote add origin ../remote.git
            seq 20 >shared; git add shared; git commit -qm Start; git push -qu origin main"
        ));
        world
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sandbox.sh(&self.clone, &format!("{EDIT}{script}")).text()
    }

    pub fn repo(&self) -> Repo {
        Repo::open(&self.clone).unwrap()
    }

    pub fn id(&self, revision: &str) -> ObjectId {
        self.repo().resolve_commit(revision).unwrap()
    }

    /// Records a task on `fix/<id>` from `base`, and runs `work` there.
    pub fn task(&mut self, id: &str, base: &str, work: &str) {
        let (task, branch): (TaskName, _) = (id.parse().unwrap(), format!("fix/{id}"));
        self.records.tasks.insert(task.clone(), Lookup::Known(Known::default()));
        self.records.branches.push(TaskBranch { task, branch, base: self.id(base) });
        self.sh(&format!("git checkout -q --no-track -b fix/{id} {base}; {work}"));
    }

    /// Records a verdict for the task's branch as it is now.
    pub fn verify(&mut self, id: &str) {
        let branch = format!("fix/{id}");
        let base =
            self.records.branches.iter().find(|own| own.branch == branch).unwrap().base.clone();
        let head = self.id(&branch);
        self.known(id).covers.push(Cover { base, head });
    }

    pub fn known(&mut self, id: &str) -> &mut Known {
        match self.records.tasks.get_mut(&id.parse().unwrap()) {
            Some(Lookup::Known(known)) => known,
            _ => panic!("{id} is not known"),
        }
    }

    /// What git hands to `pre-push` for `git push <arguments>`. Nothing is pushed.
    #[track_caller]
    pub fn push(&self, arguments: &str) -> Push {
        self.sh(&format!(
            "rm -f ~/input; git -c core.hooksPath=$HOME/recorder push {arguments} || true"
        ));
        let home = self.sandbox.root.join("home");
        let (remote, input) = (read(home.join("remote")), read(home.join("input")));
        assert!(!input.is_empty(), "git push {arguments} has nothing to push");
        self.repo().pushes().outgoing(&remote, input.as_bytes(), false).unwrap()
    }

    pub fn judge(&self, push: &Push) -> Vec<Refusal> {
        judge(push, &self.repo(), &self.records).unwrap()
    }

    #[track_caller]
    pub fn passes(&self, arguments: &str) {
        assert_eq!(self.judge(&self.push(arguments)), [], "git push {arguments}");
    }

    /// Asserts that there is one refusal, with this cause.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: Ground) -> Refusal {
        let mut refusals = self.judge(&self.push(arguments));
        let causes: Vec<_> = refusals.iter().map(|refusal| refusal.cause.clone()).collect();
        assert_eq!(causes, [cause], "git push {arguments}: {refusals:?}");
        refusals.remove(0)
    }

    pub fn protect(&self, branches: &str) {
        self.sh(&format!(
            r#"git checkout -q main; mkdir .okstra; echo '{{"protectedBranches": [{branches}]}}' >.okstra/project.json
            git add .; git commit -qm Protect; git push -q"#
        ));
    }
}
