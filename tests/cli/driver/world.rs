//! A bare remote, two clones that use the tool, and a colleague's clone that does not.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::sandbox::{Ran, Sandbox, write};

pub const CLONES: [&str; 2] = ["repo", "other"];
pub const COLLEAGUE: &str = "colleague";
pub const REMOTE: &str = "remote.git";

/// It builds from the sources, so an old build hides a break.
pub const SETUP: &str = "mkdir -p dist && cp src/lib.sh dist/";
pub const CHECK: &str = "sh test.sh";
const TEST: &str = r#"set -e
. ./dist/lib.sh
test "$(add 2 2)" = 4
for use in uses/*; do [ ! -f "$use" ] || test "$(cat "$use")" = "$(wc -l <api.txt)"; done
"#;

/// What went wrong. The words before the first colon name its kind.
pub type Fault = String;

pub struct World {
    pub sandbox: Sandbox,
    /// The names of the tasks, oldest first.
    pub tasks: Vec<String>,
    /// Every move so far, with what it printed.
    pub story: RefCell<String>,
}

impl World {
    /// With `share`, `run` and `handoff` exchange records without being asked.
    pub fn new(share: bool) -> Self {
        let sandbox = Sandbox::empty();
        let agents = sandbox.root.join("agents");
        write(agents.join("edits.sh"), include_str!("edits.sh"));
        write(agents.join("agent.sh"), include_str!("agent.sh"));
        let project = json!({
            "projectId": "p", "setup": [SETUP], "qaCommands": {"test": CHECK},
            "protectedBranches": ["main"], "share": share,
        });
        write(sandbox.repo.join(".okstra/project.json"), project.to_string());
        write(sandbox.repo.join(".gitignore"), "dist/\n*.local\n*.db\n");
        write(sandbox.repo.join("test.sh"), TEST);
        let story = RefCell::new(format!("share is {share}\n"));
        let world = Self { sandbox, tasks: Vec::new(), story };
        world.set_manner("careful");
        let script = r#"
            for name in doer judge; do
                git config --global okstra.provider.$name.command "sh '$HOME/../agents/agent.sh'"
            done
            git config --global okstra.executor doer; git config --global okstra.workers judge
            git config --global maintenance.auto false
            mend; for file in api.txt fixes.txt notes.txt shared.txt; do keep kept:first:$file; done
            git init -q; commit_all; git init -q --bare ../remote.git
            git remote add origin "${PWD%/*}/remote.git"; git push -qu origin main; git okstra hooks install
            cd ..; git clone -q remote.git colleague; git clone -q remote.git other
            cd other; git okstra hooks install"#;
        world.quietly(&world.sandbox.repo, script).ok();
        world
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.sandbox.root.join(name)
    }

    pub fn other_than(&self, clone: &Path) -> PathBuf {
        self.folder(CLONES[usize::from(clone.ends_with(CLONES[0]))])
    }

    /// How the executor works from now on: see `agent.sh`.
    pub fn set_manner(&self, manner: &str) {
        write(self.folder("agents/manner"), format!("{manner}\n"));
    }

    /// Runs a script that may use the functions of `edits.sh`.
    pub fn quietly(&self, place: &Path, script: &str) -> Ran {
        self.sandbox.sh(place, &format!(". \"$HOME/../agents/edits.sh\"; {script}"))
    }

    /// The same, as part of the story. The tool may refuse anything, but it must not crash.
    pub fn attempt(&self, place: &Path, script: &str) -> Result<Ran, Fault> {
        let ran = self.quietly(place, script);
        self.tell(&format!("{}$ {script}  # exit {}", place.display(), ran.code.unwrap_or(-1)));
        for line in ran.stdout.lines().take(5).chain(ran.stderr.lines()) {
            self.tell(&format!("    {line}"));
        }
        match ran.code.is_none() || ran.stderr.contains("panicked at") {
            true => Err(format!("crash: {script}")),
            false => Ok(ran),
        }
    }

    /// The same, where the outcome does not matter to the move.
    pub fn act(&self, place: &Path, script: &str) -> Result<(), Fault> {
        self.attempt(place, script).map(drop)
    }

    pub fn tell(&self, line: &str) {
        let root = format!("{}/", self.sandbox.root.display());
        *self.story.borrow_mut() += &format!("{}\n", line.replace(&root, ""));
    }

    /// What the tool says of a task, or null if this clone has not heard of it.
    pub fn status(&self, clone: &Path, task: &str) -> Value {
        let mut command = self.sandbox.command(clone, "git-okstra");
        let ran = Ran::of(command.args(["status", task, "--json"]));
        serde_json::from_str(&ran.stdout).unwrap_or_default()
    }
}

/// The items of a JSON list, and none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
