//! This binary as the first link of a confined command: it enters the sandbox, and becomes the command.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use fs_err as fs;

use super::program::{program, program_path};
use crate::error::{Context, Result, bad_input};
use crate::sys::sandbox::{self, Policy};

pub const FLAG: &str = "--confine";

/// A wrapper that hides this binary or the policy, as a container does, is the only sandbox.
const IF_IN_SIGHT: &str =
    r#"if [ -x "$1" ] && [ -r "$3" ]; then exec "$@"; fi; shift 3; exec "$@""#;

/// `words` inside the sandbox whose policy is in that file, and that inside the user's wrapper.
/// The other way round, no wrapper could start a container or make a namespace.
pub fn around(
    wrapper: Option<&str>,
    policy: Option<&Path>,
    words: &[OsString],
) -> Result<Vec<OsString>> {
    let mut start: Vec<OsString> = Vec::new();
    if let Some(wrapper) = wrapper {
        let script = format!("{} \"$@\"", wrapper.trim_end());
        start.extend(["sh", "-c", &script, "sh"].map(OsString::from));
    }
    if let Some(policy) = policy {
        if wrapper.is_some() {
            start.extend(["sh", "-c", IF_IN_SIGHT, "sh"].map(OsString::from));
            start.push(program_path()?.into());
        } else {
            start.push(program()?.into());
        }
        start.extend([FLAG.into(), policy.into()]);
    }
    Ok([&start, words].concat())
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
    // A wrapper may have put an empty `/tmp` in place of the one that holds our folder.
    for (_, folder) in policy.variables.iter().filter(|(name, _)| name == "TMPDIR") {
        fs::create_dir_all(folder)?;
    }
    let words = sandbox::enter(&policy, words)?;
    let mut command = super::inheriting(&words[0]);
    for name in &policy.withheld {
        command.env_remove(name);
    }
    let error = command.args(&words[1..]).envs(policy.variables).exec();
    Err(error).with_context(|| format!("cannot start {}", words[0].display()))
}
