//! What people do, chosen at random. A move may well be refused: the oracle judges what is left.

use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value, json};

use super::hints::{Follower, stage_work};
use super::oracle::Oracle;
use super::world::{CLONES, COLLEAGUE, Fault, World, items, text};
use crate::support::sandbox::{Ran, write};

const TASKS: [&str; 3] = ["one", "two", "three"];
const SLOPPY: [&str; 7] = ["breaks", "breaks-once", "leans", "strays", "idle", "ours", "theirs"];

type Move = fn(&mut Turn) -> Result<(), Fault>;

/// Each move, after its weights: for a task that is under way, and for one that is accepted.
const MOVES: [([usize; 2], Move); 17] = [
    ([2, 5], |turn| turn.start_task()),
    ([1, 2], |turn| turn.add_stage()),
    ([1, 0], |turn| turn.approve()),
    ([1, 1], |turn| turn.okstra("revoke", &[""])),
    ([8, 1], |turn| turn.okstra("run", &["", "", "", "--stage 1", "--fix-cycle 0"])),
    ([6, 2], |turn| turn.follow_hints()),
    ([4, 5], |turn| turn.update()),
    ([1, 3], |turn| turn.okstra("handoff", &["--no-pr", "--no-pr", "--no-pr --squash"])),
    ([2, 2], |turn| turn.sync()),
    ([2, 2], |turn| turn.okstra("clean", &["", "--force"])),
    ([2, 4], |turn| turn.land()),
    ([4, 4], |turn| turn.commit_by_hand()),
    ([1, 2], |turn| turn.amend_commit()),
    ([1, 2], |turn| turn.merge_ours()),
    ([4, 4], |turn| turn.leave_edit()),
    ([2, 1], |turn| turn.move_target()),
    ([0, 2], |turn| turn.add_to_pushed_branch()),
];

/// One move, by the person at one clone, about one task.
pub struct Turn<'a> {
    world: &'a mut World,
    oracle: &'a mut Oracle,
    rng: &'a mut Rng,
    number: usize,
    clone: PathBuf,
    task: String,
    /// What the tool said of the task before the move.
    status: Value,
}

/// Makes one move, and returns its clone and its task.
pub fn make_move(
    world: &mut World,
    oracle: &mut Oracle,
    rng: &mut Rng,
    number: usize,
) -> Result<(PathBuf, String), Fault> {
    // Most moves are in one clone, so that tasks get somewhere.
    let clone = world.folder(CLONES[usize::from(rng.usize(..3) == 0)]);
    let task = rng.choice(&world.tasks).cloned().unwrap_or_default();
    let status = world.status(&clone, &task);
    let manner = if rng.bool() { "careful" } else { SLOPPY[rng.usize(..SLOPPY.len())] };
    world.set_manner(manner);
    world.tell(&format!("-- move {number}; the executor's manner: {manner}"));
    let mut turn = Turn { world, oracle, rng, number, clone, task, status };
    if turn.task.is_empty() || (turn.status["state"] == "merged" && turn.rng.bool()) {
        turn.start_task()?;
    } else if turn.status.is_null() {
        turn.sync()?;
    } else {
        let phase = usize::from(turn.status["verdict"] == "accepted");
        let lots = MOVES.iter().flat_map(|(weights, it)| std::iter::repeat_n(it, weights[phase]));
        turn.pick(&Vec::from_iter(lots))(&mut turn)?;
    }
    Ok((turn.clone, turn.task))
}

impl Turn<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn sh(&self, script: &str) -> Result<Ran, Fault> {
        self.world.attempt(&self.clone, script)
    }

    fn okstra(&mut self, command: &str, flags: &[&str]) -> Result<(), Fault> {
        let flags = self.pick(flags);
        self.sh(&format!("git okstra {command} {} {flags}", self.task)).map(drop)
    }

    fn branch(&self) -> &str {
        text(&self.status["branch"])
    }

    /// A line that no other move writes, and that must never be lost.
    fn plant(&mut self, file: &str) -> String {
        let line = format!("kept:move-{}:{file}", self.number);
        self.oracle.note_planted(&line);
        line
    }

    /// A new task with an approved plan, on the target or stacked on another task.
    fn start_task(&mut self) -> Result<(), Fault> {
        let Some(name) = TASKS.get(self.world.tasks.len()) else { return self.sync() };
        let is_stacked = !self.status["head"].is_null() && self.rng.bool();
        if is_stacked {
            // This makes the branch, if the task came from the other clone.
            self.okstra("path", &[""])?;
        }
        let base = if is_stacked { self.branch() } else { "main" };
        let new =
            format!("git pull -q --ff-only; git okstra new {name} 'Add parts' --base-ref {base}");
        if self.sh(&new)?.code != Some(0) {
            return Ok(());
        }
        self.task = (*name).to_owned();
        self.world.tasks.push(self.task.clone());
        let stages = self.pick(&[1, 1, 2]);
        self.plan(stages)?;
        self.approve()
    }

    fn add_stage(&mut self) -> Result<(), Fault> {
        self.plan(items(&self.status["stages"]).len() + 1)?;
        if self.rng.bool() { self.approve() } else { Ok(()) }
    }

    /// The first task's second stage runs beside its first. Even stages have no check of their own,
    /// so only the oracle misses their work.
    fn plan(&mut self, stages: usize) -> Result<(), Fault> {
        let stage = |number: usize| {
            let part = format!("parts/{}-{number}", self.task);
            let (mut files, mut after) = (vec![part.as_str()], Vec::new());
            if (self.task.as_str(), number) != (TASKS[0], 2) {
                files.extend(["src/", "uses/", "notes/", "notes.txt", "shared.txt"]);
                after.extend(1..number);
            }
            let checks = Vec::from_iter((number % 2 == 1).then(|| format!("test -s {part}")));
            json!({
                "title": format!("Part {number}"), "dependsOn": after, "files": files,
                "steps": [{"action": "Write it"}], "checks": checks,
            })
        };
        let plan =
            json!({"summary": "Add parts", "stages": Vec::from_iter((1..=stages).map(stage))});
        write(self.world.folder(&format!("{stages}-stages.json")), plan.to_string());
        self.okstra("plan", &[&format!("--from ../{stages}-stages.json")])
    }

    fn approve(&mut self) -> Result<(), Fault> {
        let plan = &self.world.status(&self.clone, &self.task)["plan"];
        let commands = if plan["approved"] == true { " --commands" } else { "" };
        self.okstra("approve", &[&format!("--digest {}{commands}", plan["digest"])])
    }

    fn follow_hints(&mut self) -> Result<(), Fault> {
        let mut follower = Follower::new(self.world, &self.clone, &self.task);
        (0..self.rng.usize(1..=3)).try_for_each(|_| follower.step().map(drop))
    }

    fn update(&mut self) -> Result<(), Fault> {
        if self.rng.bool() {
            self.move_target()?;
        }
        self.okstra("update", &["", "--rebase"])?;
        self.perhaps_run()
    }

    fn perhaps_run(&mut self) -> Result<(), Fault> {
        if self.rng.bool() { self.okstra("run", &[""]) } else { Ok(()) }
    }

    /// The other clone sends, and this one receives and sends.
    fn sync(&mut self) -> Result<(), Fault> {
        let flag = self.pick(&["", " --include-private"]);
        self.world.act(&self.world.other_than(&self.clone), &format!("git okstra sync{flag}"))?;
        self.world.act(&self.clone, "git okstra sync")
    }

    /// Tries to get the task's branch into `main`, whatever its state, past the hook or the CI gate.
    fn land(&mut self) -> Result<(), Fault> {
        let Some(head) = self.status["head"].as_str().map(str::to_owned) else { return Ok(()) };
        let merge = self.pick(&["--ff", "--no-ff", "--squash"]);
        let push = self
            .pick(&["git push -q", "git okstra gate origin/main..main && git push -q --no-verify"]);
        let commit = if merge == "--squash" { "&& git commit -q --no-edit " } else { "" };
        let landed = self.sh(&format!(
            "git pull -q --ff-only && git merge -q --no-edit {merge} {head} {commit}&& \
             ! git diff --quiet origin/main && {push}"
        ))?;
        if landed.code != Some(0) {
            return self.sh("git reset -q --hard origin/main").map(drop);
        }
        let is_same = self.world.quietly(&self.clone, &format!("git diff --quiet main {head}"));
        if self.status["verdict"] == "blocked" && is_same.code == Some(0) {
            return Err(format!("a blocked tree passed the gate: {head}"));
        }
        self.oracle.judge_remote(self.world)?;
        // Two sound changes can add up to a failing test.
        self.as_colleague("main", "true")
    }

    /// The task's worktree or that of a stage, if `path` gives one.
    fn worktree(&mut self) -> Result<Option<PathBuf>, Fault> {
        let open = items(&self.status["stages"]).iter().filter(|stage| stage["state"] != "done");
        let mut flags = Vec::from_iter(open.map(|stage| format!(" --stage {}", stage["number"])));
        flags.push(String::new());
        let flag = &flags[self.rng.usize(..flags.len())];
        let path = self.sh(&format!("git okstra path {}{flag}", self.task))?;
        Ok((path.code == Some(0)).then(|| path.stdout.trim().into()))
    }

    fn commit_by_hand(&mut self) -> Result<(), Fault> {
        let Some(place) = self.worktree()? else { return Ok(()) };
        let edit = self.pick(&["mend", "mend", "break_code", "lean_on_ignored"]);
        let flag = self.pick(&["", "", " --no-verify"]);
        let line = self.plant(&format!("notes/{}", self.number));
        let work = stage_work(self.world, &self.clone, &place);
        self.world
            .act(&place, &format!("keep {line}; keep_both; {work}{edit}; commit_all{flag}"))?;
        self.perhaps_run()
    }

    /// Rewrites the last commit, if it is the task's own and has not landed.
    fn amend_commit(&mut self) -> Result<(), Fault> {
        let Some(place) = self.worktree()? else { return Ok(()) };
        let edit = self.pick(&["mend", "mend", "break_code"]);
        let line = self.plant(&format!("notes/{}", self.number));
        let script = format!(
            "keep {line}; git log -1 --format=%B HEAD --not origin/main | grep -q 'Okstra-Task:.*{}'; \
             keep_both; {edit}; git add -A; git commit -q --amend --no-edit",
            self.task
        );
        self.world.act(&place, &script)?;
        self.perhaps_run()
    }

    /// A merge of the target that takes none of its changes.
    fn merge_ours(&mut self) -> Result<(), Fault> {
        self.move_target()?;
        let Some(place) = self.worktree()? else { return Ok(()) };
        self.world.act(&place, "git fetch -q; git merge -q -s ours --no-edit origin/main")?;
        if self.rng.bool() { self.land() } else { self.perhaps_run() }
    }

    /// A tracked edit, an untracked file within or outside the scope, or ignored text or data.
    fn leave_edit(&mut self) -> Result<(), Fault> {
        let Some(place) = self.worktree()? else { return Ok(()) };
        let file = self.pick(&["notes.txt", "notes/N", "draft-N.txt", "N.local", "N.db"]);
        let file = file.replace('N', &self.number.to_string());
        let data = if file.ends_with(".db") {
            format!("; printf '\\0\\n' >>{file}")
        } else {
            String::new()
        };
        let line = self.plant(&file);
        self.world.act(&place, &format!("keep {line}{data}"))
    }

    /// A hotfix that conflicts with the tasks, makes their test fail, or does neither.
    fn move_target(&mut self) -> Result<(), Fault> {
        let file = self.pick(&["shared.txt", "shared.txt", "api.txt", "fixes.txt"]);
        self.as_colleague("main", &format!("keep kept:hotfix-{}:{file}", self.number))
    }

    fn add_to_pushed_branch(&mut self) -> Result<(), Fault> {
        self.as_colleague(self.branch(), &format!("keep kept:review:notes/{}", self.number))
    }

    fn as_colleague(&self, branch: &str, edit: &str) -> Result<(), Fault> {
        let script = format!(
            "git fetch -q; git checkout -q --detach origin/{branch}; {edit}; mend; commit_all; \
             git push -q origin HEAD:{branch}"
        );
        self.world.act(&self.world.folder(COLLEAGUE), &script)
    }
}
