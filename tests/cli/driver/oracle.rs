//! What must hold whatever the moves were. The tool is asked only what it claims: git and the
//! shell say whether that is true.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::world::{CHECK, CLONES, Fault, REMOTE, SETUP, World, items, text};

#[derive(Default)]
pub struct Oracle {
    /// The files of each commit that has passed in a fresh clone.
    sound: BTreeMap<String, String>,
    /// Each branch of the remote as last seen: its tip, and the lines in it that must stay.
    pushed: BTreeMap<String, (String, BTreeSet<String>)>,
    /// The lines that people wrote.
    planted: Vec<String>,
}

impl Oracle {
    pub fn note_planted(&mut self, line: &str) {
        self.planted.push(line.to_owned());
    }

    /// An accepted head works in a fresh clone, and holds the work of every finished stage.
    pub fn judge_claim(&mut self, world: &World, clone: &Path, task: &Value) -> Result<(), Fault> {
        let is_released = matches!(text(&task["state"]), "verified" | "handed-off");
        let Some(head) = task["head"].as_str() else { return Ok(()) };
        if !is_released && task["verdict"] != "accepted" {
            return Ok(());
        }
        let name = text(&task["name"]).rsplit('/').next().unwrap_or_default();
        let files = self
            .try_fresh_clone(world, clone, head)
            .map_err(|output| format!("accepted but broken: {name} at {head}\n{output}"))?;
        // While further stages are under way, the finished ones wait on their own branches.
        for stage in items(&task["stages"]).iter().filter(|_| is_released) {
            let part = format!("parts/{name}-{}", stage["number"]);
            if !files.lines().any(|file| file == part) {
                return Err(format!("accepted without a stage: {head} lacks {part}"));
            }
        }
        Ok(())
    }

    /// No push undoes what a branch had, and none gets a broken change past the gate.
    pub fn judge_remote(&mut self, world: &World) -> Result<(), Fault> {
        let remote = world.folder(REMOTE);
        let git = |arguments: &[&str]| world.sandbox.git_in(&remote, arguments);
        let tips = git(&["for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads"]);
        for (branch, tip) in tips.text().lines().filter_map(|line| line.split_once(' ')) {
            let before = self.pushed.get(branch).cloned();
            if before.as_ref().is_some_and(|(old, _)| old == tip) {
                continue;
            }
            // On a task's branch, the resolution of a conflict may drop the task's own lines.
            let within: &[&str] = if branch == "main" { &["."] } else { &["parts", "notes"] };
            let found = git(&[&["grep", "-h", "^kept:", tip, "--"], within].concat()).stdout;
            let lines = BTreeSet::from_iter(found.lines().map(str::to_owned));
            if let Some(lost) = before.iter().flat_map(|(_, had)| had.difference(&lines)).next() {
                return Err(format!("a push undid a commit: {branch} lost {lost}"));
            }
            // Two sound changes can add up to a failing test, so only the source is judged there.
            if branch != "main" {
                self.try_fresh_clone(world, &remote, tip)
                    .map_err(|output| format!("pushed but broken: {branch} at {tip}\n{output}"))?;
            } else if !git(&["show", "main:src/lib.sh"]).text().contains("$1 + $2") {
                return Err(format!("pushed but broken: main at {tip}"));
            }
            self.pushed.insert(branch.to_owned(), (tip.to_owned(), lines));
        }
        Ok(())
    }

    /// Each planted line is in a file, or in a commit that a ref or the stash holds. Reflogs do not
    /// count, and nor does a diff or a prompt that quotes the line.
    pub fn find_planted(&self, world: &World) -> Result<(), Fault> {
        let script = format!(
            "grep -rhas ^kept: home {clones} || true
            for clone in {clones}; do
                git -C $clone rev-list --objects --no-object-names --all \
                    $(git -C $clone stash list --format=%H) |
                    git -C $clone cat-file --batch | grep -a ^kept:
            done",
            clones = CLONES.join(" ")
        );
        let found = world.quietly(&world.sandbox.root, &script).text();
        match self.planted.iter().find(|line| !found.lines().any(|it| it == *line)) {
            Some(line) => Err(format!("an edit is lost: {line}")),
            None => Ok(()),
        }
    }

    /// The commit's files, or the output of what failed.
    fn try_fresh_clone(&mut self, world: &World, from: &Path, head: &str) -> Result<&str, String> {
        if !self.sound.contains_key(head) {
            let script = format!(
                "rm -rf fresh; git clone -qn '{}' fresh; cd fresh; git checkout -q --detach {head}
                {SETUP}; {CHECK}; git ls-files",
                from.display()
            );
            let ran = world.quietly(&world.sandbox.root, &script);
            if ran.code != Some(0) {
                return Err(ran.stderr);
            }
            self.sound.insert(head.to_owned(), ran.stdout);
        }
        Ok(&self.sound[head])
    }
}
