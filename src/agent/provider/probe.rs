//! Asks a CLI about itself, with no model call.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use super::Provider;
use super::adapter::Adapter;
use super::call::GREETING_TIME;
use super::{Fault, FaultKind, Request};
use crate::error::Result;
use crate::model::roster::worker::Role;
use crate::model::text::{excerpt, secret};
use crate::sys::process::{Ending, NOT_FOUND, Stream, Supervised};
use crate::sys::sandbox::Policy;

const OUTPUT_KEPT: usize = 4096;
/// A command that prints more is ended.
const MOST_OUTPUT: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Probe {
    pub found: bool,
    pub version: Option<String>,
    /// The oldest version that works, if this one is older.
    pub needs: Option<String>,
    /// Unknown where only a model call could tell.
    pub logged_in: Option<bool>,
    /// Why it cannot take a call, if there is another cause.
    pub trouble: Option<String>,
    /// What to do about a missing or old program, or a missing login.
    pub fix: Option<String>,
}

impl Probe {
    const FOUND: Self =
        Self { found: true, version: None, needs: None, logged_in: None, trouble: None, fix: None };
}

impl Provider {
    /// A custom command is never started, since that could be a model call.
    pub fn probe(&self) -> Probe {
        let Some(adapter) = self.adapter else { return Probe::FOUND };
        let ask = |arguments: &[&str]| self.ask(adapter.program, arguments);
        let troubled = |how: String| Probe {
            trouble: Some(format!("`{} --version` {how}", adapter.program)),
            fix: Some(format!("install it again: {}", adapter.install)),
            ..Probe::FOUND
        };
        let printed = match ask(&["--version"]) {
            Ok((Ending::Exited(0), printed)) => printed,
            Ok((Ending::Exited(NOT_FOUND), _)) => {
                let fix = Some(format!("install it: {}", adapter.install));
                return Probe { found: false, fix, ..Probe::FOUND };
            }
            Ok((Ending::Exited(code), _)) => return troubled(format!("ended with {code}")),
            Ok(_) => return troubled("gave no answer in time".to_owned()),
            Err(error) => return troubled(format!("cannot run: {error:#}")),
        };
        let version = version_in(&printed);
        if let Some(needs) = version.as_deref().and_then(|version| adapter.needs(version)) {
            return Probe {
                version,
                needs: Some(needs),
                fix: Some(adapter.update()),
                ..Probe::FOUND
            };
        }
        let has_key = adapter.key_variables.iter().any(|name| std::env::var_os(name).is_some());
        let logged_in = has_key.then_some(true).or_else(|| match ask((adapter.login_check)()?) {
            Ok((Ending::Exited(code), _)) => Some(code == 0),
            _ => None,
        });
        Probe {
            version,
            logged_in,
            fix: self.login_fix().filter(|_| logged_in == Some(false)),
            ..Probe::FOUND
        }
    }

    /// Has an agent that speaks ACP open a session in `tree`, as for a call. It gets no prompt.
    pub fn greet(&self, policy: Option<&Policy>, tree: &Path) -> Result<Probe> {
        let scratch = tempfile::tempdir_in(tree)?;
        let request = Request {
            role: Role::Writer,
            model: None,
            prompt: "",
            schema: &Value::Null,
            input: &Value::Null,
            directory: tree,
            scratch: scratch.path(),
            readable: &[],
            env: &[],
            timeout: GREETING_TIME,
            lock: None,
            cancel: None,
            policy,
            servers: &[],
        };
        Ok(match self.call(&request, &|_| {})?.answer {
            Ok(agent) => Probe { version: Some(format!("{agent} over ACP")), ..Probe::FOUND },
            Err(Fault { message, fix, .. }) => {
                Probe { trouble: Some(secret::mask(&message).into_owned()), fix, ..Probe::FOUND }
            }
        })
    }

    /// Starting a CLI takes a moment, so this is asked only once a call has failed.
    pub(super) fn explain_if_too_old(&self, fault: Fault) -> Fault {
        let too_old = || {
            let adapter = self.adapter.filter(|_| fault.kind == FaultKind::Other)?;
            let version = version_in(&self.ask(adapter.program, &["--version"]).ok()?.1)?;
            let message = format!(
                "its version is {version}, and {} or newer is needed",
                adapter.needs(&version)?
            );
            Some(Fault { kind: FaultKind::Outdated, message, fix: Some(adapter.update()) })
        };
        too_old().unwrap_or(fault)
    }

    pub(super) fn login_fix(&self) -> Option<String> {
        Some(format!("log in: {}", self.cli()?.login))
    }

    fn ask(&self, program: &str, arguments: &[&str]) -> Result<(Ending, String)> {
        let words: Vec<_> = [program].iter().chain(arguments).map(OsString::from).collect();
        // Away from any repository, whose agent settings the CLI would load.
        self.run_briefly(&words, tempfile::tempdir()?.path(), None, false)
    }

    /// How the command ended, and the start of what it printed.
    pub(super) fn run_briefly(
        &self,
        words: &[OsString],
        directory: &Path,
        policy: Option<&Policy>,
        with_stderr: bool,
    ) -> Result<(Ending, String)> {
        let child = Supervised {
            words,
            wrapper: self.wrapper.as_deref(),
            policy,
            directory,
            env: &[],
            unset: &[],
            stdin: None,
            merge_outputs: with_stderr,
            timeout: GREETING_TIME,
            lock: None,
            cancel: None,
        };
        let (mut printed, mut length) = (Vec::new(), 0);
        let ending = child.run(&mut |stream, bytes| {
            if stream == Stream::Stdout && printed.len() < OUTPUT_KEPT {
                printed.extend_from_slice(bytes);
            }
            length += bytes.len();
            Ok(if length > MOST_OUTPUT {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        Ok((ending, String::from_utf8_lossy(&printed).into_owned()))
    }
}

impl Adapter {
    /// The oldest version that works, if `version` is older. A build from source may say `0.0.0`.
    fn needs(&self, version: &str) -> Option<String> {
        let numbers =
            version.split(|it: char| !it.is_ascii_digit()).map_while(|it| it.parse().ok());
        let numbers: [u32; 3] = numbers.take(3).collect_array()?;
        (numbers != [0; 3] && numbers < self.oldest).then(|| self.oldest.iter().join("."))
    }

    fn update(&self) -> String {
        format!("update it: {}", self.install)
    }
}

fn version_in(printed: &str) -> Option<String> {
    let mut words = printed.split_whitespace().map(|word| word.trim_start_matches('v'));
    words.find(|word| word.starts_with(|it: char| it.is_ascii_digit())).map(|it| excerpt(it, 40))
}
