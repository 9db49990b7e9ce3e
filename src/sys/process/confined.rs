//! Puts a command inside the sandbox, and that inside the user's wrapper.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use fs_err as fs;

use super::program::program_path;
use crate::error::{Context, Result, bad_input};
use crate::sys::sandbox::{self, Policy};

pub const FLAG: &str = "--confine";

/// A wrapper that hides this binary or the policy, as a container does, is the only sandbox.
const IF_IN_SIGHT: &str =
    r#"if [ -x "$1" ] && [ -r "$3" ]; then exec "$@"; fi; shift 3; exec "$@""#;

/// The supervisor's child. `wrapper` may be empty, and a policy comes with the file that holds it.
///
/// Inside the sandbox no wrapper could start a container or make a namespace. So the wrapper goes
/// first and starts this binary, which [enters the sandbox](serve) and becomes the command.
pub fn command(
    wrapper: &str,
    policy: Option<(&Policy, &Path)>,
    words: &[OsString],
) -> Result<Command> {
    let new = |program: &OsStr| {
        let mut command = super::command(program);
        // What `git -c` set was meant for this repository, not for each that a test makes.
        command.env_remove("GIT_CONFIG_PARAMETERS");
        command
    };
    if wrapper.is_empty() {
        let mut command = match policy {
            Some((policy, _)) => inside(policy, &words[0], new)?,
            None => new(&words[0]),
        };
        command.args(&words[1..]);
        return Ok(command);
    }
    let mut command = new("sh".as_ref());
    command.args(["-c", &format!("{} \"$@\"", wrapper.trim_end()), "sh"]);
    if let Some((_, file)) = policy {
        command.args(["sh", "-c", IF_IN_SIGHT, "sh"]).arg(program_path()?).arg(FLAG).arg(file);
    }
    command.args(words);
    Ok(command)
}

fn inside(policy: &Policy, program: &OsStr, new: fn(&OsStr) -> Command) -> Result<Command> {
    // A wrapper may have put an empty `/tmp` in place of the one that holds our folder.
    for (_, folder) in policy.variables.iter().filter(|(name, _)| name == "TMPDIR") {
        fs::create_dir_all(folder)?;
    }
    let mut command = sandbox::command(policy, program, new)?;
    for name in &policy.withheld {
        command.env_remove(name);
    }
    command.envs(policy.variables.iter().cloned());
    Ok(command)
}

pub fn read(policy: &Path) -> Result<Policy> {
    let bytes = fs::read(policy)?;
    Ok(serde_json::from_slice(&bytes)?)
}

pub fn serve(arguments: &[OsString]) -> Result<Infallible> {
    let Some((policy, words @ [_, ..])) = arguments.split_first() else {
        return Err(bad_input!("{FLAG} is for the tool's own use"));
    };
    let policy = read(Path::new(policy))?;
    let mut command = inside(&policy, &words[0], |program| super::inheriting(program))?;
    let error = command.args(&words[1..]).exec();
    Err(error).with_context(|| format!("cannot start {}", words[0].display()))
}
