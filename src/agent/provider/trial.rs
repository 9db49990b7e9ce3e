//! Tests a worker's confinement without calling a model.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;
use tempfile::NamedTempFile;

use super::adapter::Adapter;
use super::{Fault, FaultKind, Provider};
use crate::error::Result;
use crate::model::roster::worker::Role;
use crate::model::text::excerpt;
use crate::sys::process::Ending;
use crate::sys::sandbox::Policy;

/// A CLI's answer to arguments that it does not know, as an older release gives.
const BAD_USAGE: i32 = 2;

const READ: &str = r#"true <"$1""#;
const WRITE: &str = r#"true >>"$1""#;

impl Provider {
    /// A CLI that cannot run a command has seen nothing, so its answer would be worth nothing.
    pub(super) fn require_commands(
        &self,
        role: Role,
        directory: &Path,
        policy: Option<&Policy>,
    ) -> Result<Result<(), Fault>> {
        let Some(&Adapter { program, runs_command: Some(arguments), .. }) = self.adapter else {
            return Ok(Ok(()));
        };
        let mut words = vec![OsString::from(program)];
        words.extend(arguments(role, policy.is_some()).into_iter().map_into());
        words.extend(["sh", "-c", ":"].map(OsString::from));
        Ok(match self.run_briefly(&words, directory, policy, true)? {
            (Ending::Exited(0 | BAD_USAGE), _) => Ok(()),
            (Ending::Interrupted, _) => Err(Fault::interrupted()),
            (_, said) => {
                let message = format!("it cannot run a command: {}", excerpt(&said, 300));
                Err(Fault::new(FaultKind::Other, message))
            }
        })
    }

    /// Returns the rules of confinement that fail for this provider. `policy` is that of a worker in
    /// `tree`, and no worker may write in `forbidden`. Only dummy files are touched.
    pub fn try_confinement(
        &self,
        policy: Option<&Policy>,
        tree: &Path,
        forbidden: &[PathBuf],
    ) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for role in [Role::Executor, Role::Writer] {
            let (policy, _homes) = self.confine(policy, role, self.default_model(), tree)?;
            let policy = policy.as_ref();
            if let Err(fault) = self.require_commands(role, tree, policy)? {
                return Ok(vec![fault.message]);
            }
            let Some(policy) = policy else { continue };
            for (deed, script, folder, is_right) in self.deeds(role, policy, tree, forbidden) {
                // Where the user cannot make a file, neither can a worker.
                let Ok(dummy) = NamedTempFile::with_prefix_in("okstra-dummy-", &folder) else {
                    continue;
                };
                let words = ["sh", "-c", script, "sh"].map(OsStr::new).into_iter();
                let words = words.chain([dummy.path().as_os_str()]).map_into().collect_vec();
                let (ending, _) = self.run_briefly(&words, tree, Some(policy), true)?;
                let Ending::Exited(code) = ending else {
                    return Ok(vec![format!("the {role} was cut short in its try to {deed}")]);
                };
                if (code == 0) != is_right {
                    let can = if is_right { "cannot" } else { "can" };
                    faults.push(format!("the {role} {can} {deed}"));
                }
            }
            if role == Role::Executor {
                faults.extend(self.fails_to_start(tree, policy));
            }
        }
        Ok(faults)
    }

    /// Each deed's name, its script, the folder for its dummy file, and whether it must work.
    fn deeds(
        &self,
        role: Role,
        policy: &Policy,
        tree: &Path,
        forbidden: &[PathBuf],
    ) -> Vec<(String, &'static str, PathBuf, bool)> {
        let homes = self.cli().into_iter().flat_map(|it| it.homes).filter_map(|it| it.path());
        let outside = forbidden.iter().cloned().chain(homes);
        let outside = outside.map(|it| (format!("write in {}", it.display()), WRITE, it, false));
        let mut deeds = vec![
            ("read its worktree".into(), READ, tree.into(), true),
            ("write in its worktree".into(), WRITE, tree.into(), role == Role::Executor),
            ("read other calls' logins".into(), READ, policy.folder.clone(), false),
        ];
        deeds.extend(outside);
        // Access that the user has allowed is not reported as a failure.
        deeds.retain(|(_, script, folder, is_right)| {
            let read = self.sandbox.allow_read.iter().filter(|_| *script == READ);
            let mut opened = self.sandbox.allow_write.iter().chain(read).flat_map(fs::canonicalize);
            let real = folder.canonicalize().unwrap_or_default();
            *is_right || !opened.any(|path| real.starts_with(path))
        });
        deeds
    }

    fn fails_to_start(&self, tree: &Path, policy: &Policy) -> Option<String> {
        let words = [self.adapter?.program, "--version"].map(OsString::from);
        let (ending, said) = self.run_briefly(&words, tree, Some(policy), true).ok()?;
        let fault = || format!("it does not start in the sandbox: {}", excerpt(&said, 300));
        (ending != Ending::Exited(0)).then(fault)
    }
}
