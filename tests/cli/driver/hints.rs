//! A person who does what the tool prints. They mend code and resolve conflicts where they are sent,
//! but they waive nothing and throw nothing away.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use super::world::{Fault, World, items, text};
use crate::support::sandbox::Ran;

/// Hints that give up a safeguard, need a planner or the person's own words, or only show something.
const DECLINED: [&str; 11] = [
    "okstra fix",
    "okstra waive",
    "okstra revise",
    "--force",
    "--edit",
    "<",
    "okstra status",
    "okstra show",
    "okstra plan",
    "okstra clean",
    "git log",
];

pub struct Follower<'a> {
    world: &'a World,
    clone: &'a Path,
    task: &'a str,
    /// What the last command printed.
    printed: String,
    /// How often each command was taken. Of those on offer, the least tried comes first.
    taken: BTreeMap<String, usize>,
}

impl<'a> Follower<'a> {
    pub fn new(world: &'a World, clone: &'a Path, task: &'a str) -> Self {
        Self { world, clone, task, printed: String::new(), taken: BTreeMap::new() }
    }

    /// Takes one hint: of the last command, or of `status` if that gave none. Returns `false` once
    /// the task is handed off or merged.
    pub fn step(&mut self) -> Result<bool, Fault> {
        let status = self.world.status(self.clone, self.task);
        if matches!(text(&status["state"]), "handed-off" | "merged") {
            return Ok(false);
        }
        if let Some(id) = harmless_condition(&status) {
            let answer = format!("git okstra answer {} {id} yes", self.task);
            self.printed = self.world.attempt(self.clone, &answer)?.stderr;
            return Ok(true);
        }
        let mut hints = hints_in(&self.printed);
        if commands_in(&hints).is_empty() {
            hints = items(&status["hints"]).iter().map(text).collect();
        }
        let tries = |command: &String| self.taken.get(command).map_or(0, |count| count / 2);
        let Some(command) = commands_in(&hints).into_iter().min_by_key(tries) else {
            return Err(format!("dead end: {} offers only {}", self.task, status["hints"]));
        };
        *self.taken.entry(command.clone()).or_default() += 1;
        let is_for_other = |hint: &str| hint.starts_with("ask ") && hint.ends_with(&command);
        let ran = match self.place_named_by(&command)? {
            None if hints.iter().any(|hint| is_for_other(hint)) => {
                self.world.act(&self.world.other_than(self.clone), &command)?;
                self.world.attempt(self.clone, &then(&hints, self.task))?
            }
            Some(place) => self.put_right(&place, text(&status["reason"]), &hints)?,
            None => {
                self.world.attempt(self.clone, &format!("export GIT_EDITOR=true; {command}"))?
            }
        };
        self.printed = ran.stderr;
        Ok(true)
    }

    /// The worktree, if the command sends the person to one.
    fn place_named_by(&self, command: &str) -> Result<Option<PathBuf>, Fault> {
        let script = match command.strip_prefix("git -C ").and_then(|it| it.strip_suffix(" status"))
        {
            Some(place) => format!("cd {place}; pwd"),
            None if command.starts_with("cd ") => format!("{command}; pwd"),
            None => return Ok(None),
        };
        let place = PathBuf::from(self.world.attempt(self.clone, &script)?.stdout.trim());
        Ok(Some(place).filter(|place| place.is_dir() && place != self.clone))
    }

    /// Does all that a stop can ask for there, commits, and goes on as the stop said.
    fn put_right(&self, place: &Path, reason: &str, hints: &[&str]) -> Result<Ran, Fault> {
        let mut script = "keep_both; ".to_owned();
        let dropped = Regex::new(r"It drops (kept:[a-z0-9:/.-]+)").unwrap();
        for line in dropped.captures_iter(&format!("{reason} {}", self.printed)) {
            script += &format!("keep {}; ", &line[1]);
        }
        script += &format!("{}mend; commit_all", stage_work(self.world, self.clone, place));
        let committed = self.world.attempt(place, &script)?;
        if committed.code != Some(0) && !commands_in(&hints_in(&committed.stderr)).is_empty() {
            return Ok(committed);
        }
        self.world.attempt(self.clone, &then(hints, self.task))
    }
}

/// An open condition that is not a verifier's complaint. Mending undoes earlier edits, and the tool
/// asks whether that was meant.
fn harmless_condition(status: &Value) -> Option<&str> {
    let questions =
        items(&status["questions"]).iter().filter(|_| status["state"] == "needs-answer");
    let mut open = questions.filter(|question| question["state"] == "open");
    open.find(|question| !text(&question["text"]).contains("It drops"))?["id"].as_str()
}

/// Whoever commits in a stage's worktree takes the stage over, and so does its work too.
pub fn stage_work(world: &World, clone: &Path, place: &Path) -> String {
    let work = world.tasks.iter().find_map(|task| {
        let status = world.status(clone, task);
        let here = items(&status["worktrees"]).iter().find(|it| place == text(&it["path"]))?;
        Some(format!("part {task} {}; ", here["stage"].as_u64()?))
    });
    work.unwrap_or_default()
}

/// The last line that starts with `next:`, and those that are lined up below it.
fn hints_in(printed: &str) -> Vec<&str> {
    let start = printed.rfind("next: ").unwrap_or(printed.len());
    let lines = printed[start..].lines();
    lines.map_while(|line| line.strip_prefix("next: ").or(line.strip_prefix("      "))).collect()
}

/// The tool's command that the hints name for afterwards.
fn then(hints: &[&str], task: &str) -> String {
    let later = hints.iter().copied().filter(|it| it.contains("then") && !it.starts_with("or "));
    let command =
        commands_in(&Vec::from_iter(later)).into_iter().rfind(|it| it.starts_with("git okstra"));
    command.unwrap_or(format!("git okstra run {task}"))
}

/// The command with which each hint ends.
fn commands_in<'a>(hints: &[&'a str]) -> Vec<String> {
    let command = |hint: &'a str| {
        let starts = std::iter::once(0).chain(hint.match_indices(": ").map(|(at, _)| at + 2));
        starts.map(|at| &hint[at..]).find(|it| it.starts_with("git ") || it.starts_with("cd "))
    };
    let is_taken = |command: &&str| !DECLINED.iter().any(|words| command.contains(words));
    hints.iter().copied().filter_map(command).filter(is_taken).map(str::to_owned).collect()
}
