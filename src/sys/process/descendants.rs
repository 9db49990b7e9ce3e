//! Finds the processes below and above this one, whatever group or session they have moved to.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use fs_err as fs;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Every descendant of this process and of those already `known`, which are included.
pub fn find(known: &HashSet<Pid>) -> HashSet<Pid> {
    let table = table();
    let mut roots: Vec<Pid> =
        table.iter().map(|(_, child)| *child).filter(|pid| known.contains(pid)).collect();
    roots.push(Pid::this());
    families(table, roots)
}

/// Every descendant of `root`.
pub fn below(root: Pid) -> Vec<Pid> {
    families(table(), vec![root]).into_iter().filter(|pid| *pid != root).collect()
}

/// One that has ended meanwhile is passed over.
pub fn signal(processes: &[Pid], signal: Signal) {
    for &process in processes {
        kill(process, signal).ok();
    }
}

fn table() -> Vec<(Pid, Pid)> {
    if cfg!(target_os = "linux") { from_proc() } else { from_ps() }
}

/// `pending` and all below them, but never this process.
fn families(table: Vec<(Pid, Pid)>, mut pending: Vec<Pid>) -> HashSet<Pid> {
    let mut children = table.into_iter().into_group_map();
    let mut found = HashSet::new();
    while let Some(pid) = pending.pop() {
        pending.extend(children.remove(&pid).unwrap_or_default());
        found.insert(pid);
    }
    found.remove(&Pid::this());
    found
}

/// Pairs of parent and child.
fn from_proc() -> Vec<(Pid, Pid)> {
    let pair = |entry: fs::DirEntry| {
        let child = pid(entry.file_name().to_str()?)?;
        Some((parent_in_proc(child)?, child))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(pair).collect()
}

fn parent_in_proc(child: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{child}/stat")).ok()?;
    // The program's name comes first, in brackets, and may hold any byte.
    pid(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?)
}

fn from_ps() -> Vec<(Pid, Pid)> {
    ps(&["-ax", "-o", "ppid=", "-o", "pid="]).split_whitespace().filter_map(pid).tuples().collect()
}

/// The command line of each ancestor, with spaces between its words.
pub fn command_lines_above() -> Vec<String> {
    let first = Some(Pid::parent());
    if cfg!(target_os = "linux") {
        let line = |pid| fs::read(format!("/proc/{pid}/cmdline")).ok();
        let lines = successors(first, |&child| parent_in_proc(child)).filter_map(line);
        return lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " ")).collect();
    }
    let mut parents: HashMap<_, _> =
        from_ps().into_iter().map(|(parent, child)| (child, parent)).collect();
    let above = successors(first, |child| parents.remove(child)).join(",");
    ps(&["-ww", "-o", "args=", "-p", &above]).lines().map(str::to_owned).collect()
}

fn ps(arguments: &[&str]) -> String {
    let output = super::command("/bin/ps").args(arguments).output();
    String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).into_owned()
}

fn pid(text: &str) -> Option<Pid> {
    text.parse().ok().map(Pid::from_raw)
}
