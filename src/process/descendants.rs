//! Finds the processes below this one, whatever group or session they have moved to.

use std::collections::HashSet;
use std::fs;

use itertools::Itertools;
use nix::unistd::Pid;

/// Every descendant of this process and of those already `known`, which are included.
pub fn find(known: &HashSet<Pid>) -> HashSet<Pid> {
    let table = if cfg!(target_os = "linux") { from_proc() } else { from_ps() };
    let mut pending: Vec<Pid> =
        table.iter().map(|(_, child)| *child).filter(|pid| known.contains(pid)).collect();
    pending.push(Pid::this());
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
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The program's name comes first, in brackets, and may hold any byte.
        let stat = String::from_utf8_lossy(&stat);
        Some((pid(stat.rsplit_once(')')?.1.split_whitespace().nth(1)?)?, child))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(pair).collect()
}

fn from_ps() -> Vec<(Pid, Pid)> {
    let mut ps = super::command("/bin/ps");
    ps.args(["-ax", "-o", "ppid=", "-o", "pid="]);
    let listing = super::output(&mut ps, &[]).map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).split_whitespace().filter_map(pid).tuples().collect()
}

fn pid(text: &str) -> Option<Pid> {
    text.parse().ok().map(Pid::from_raw)
}
