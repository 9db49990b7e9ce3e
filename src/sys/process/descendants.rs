//! Finds the processes below and above this one, whatever group or session they have moved to.

use std::collections::HashSet;
use std::ffi::OsString;

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// Every descendant of this process, of those already `known` and of the members of `group`. The
/// last two are included. Where orphans are not adopted, only their group leads to them.
pub fn find(known: &HashSet<Pid>, group: Pid) -> HashSet<Pid> {
    let table = table();
    let is_root = |pid: &Pid| known.contains(pid) || getpgid(Some(*pid)) == Ok(group);
    let mut roots: Vec<Pid> = table.iter().map(|(_, child)| *child).filter(is_root).collect();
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

/// Pairs of parent and child.
fn table() -> Vec<(Pid, Pid)> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let only_ids = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, only_ids);
    let pid = |id: sysinfo::Pid| Pid::from_raw(id.as_u32().cast_signed());
    let processes = system.processes().values();
    processes.filter_map(|process| Some((pid(process.parent()?), pid(process.pid())))).collect()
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

/// The command line of each ancestor.
pub fn command_lines_above() -> Vec<Vec<OsString>> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let words = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    let mut next = Some(sysinfo::Pid::from_u32(std::os::unix::process::parent_id()));
    let line = || {
        let id = next?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, words);
        let process = system.process(id)?;
        next = process.parent().filter(|parent| *parent != id);
        Some(process.cmd().to_vec())
    };
    std::iter::from_fn(line).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn an_orphan_that_nobody_adopted_is_found_by_its_group() {
        let mut shell = crate::sys::process::command("sh");
        shell.args(["-c", "sleep 30 >/dev/null & echo $!"]).process_group(0);
        let shell = shell.stdout(Stdio::piped()).spawn().unwrap();
        let group = Pid::from_raw(shell.id().cast_signed());
        let said = String::from_utf8(shell.wait_with_output().unwrap().stdout).unwrap();
        let orphan = Pid::from_raw(said.trim().parse().unwrap());
        let (found, related) = (find(&HashSet::new(), group), below(Pid::this()));
        signal(&[orphan], Signal::SIGKILL);
        assert!(found.contains(&orphan) && !related.contains(&orphan));
    }
}
