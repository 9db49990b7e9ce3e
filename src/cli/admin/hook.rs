use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;

use crate::cli::terminal;
use crate::commands::confined_hook;
use crate::error::{Explain, Result, bad_input};
use crate::gate::commit::{self, editor};
use crate::gate::push;
use crate::sys::git::Repo;

/// Room for about half a million refs.
const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Run one gate, as git calls it
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    hook: Hook,
}

#[derive(clap::Subcommand)]
enum Hook {
    /// Refuse a task's commit without an approval, or outside its scope
    PreCommit,
    /// Add the task's trailers to a commit message
    PrepareCommitMsg {
        /// The file that holds the message
        file: PathBuf,
        /// Where the message comes from
        source: Vec<String>,
    },
    /// Add the task's trailers to a message that was typed in an editor
    CommitMsg {
        /// The file that holds the message
        file: PathBuf,
    },
    /// Refuse to push a task's commits that no verdict or waiver covers
    PrePush {
        /// The remote's name, or its URL
        remote: String,
        /// The remote's URL
        url: Option<String>,
    },
    /// Stand in for a pre-push hook that another tool has displaced
    Guard {
        /// The remote's name, or its URL
        remote: String,
        /// The remote's URL
        url: Option<String>,
    },
    /// On a server: apply the push gate, and refuse to drop or damage a record
    PreReceive,
    /// Run one of the project's hooks in the sandbox
    #[command(hide = true)]
    Confined {
        /// The hook's name
        name: String,
        /// What git passes to it
        arguments: Vec<OsString>,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.hook {
        Hook::PreCommit => commit::pre_commit(),
        Hook::PrepareCommitMsg { file, source } => {
            commit::add_trailers(&file, || editor::defer(&file, source.first().map(String::as_str)))
        }
        Hook::CommitMsg { file } => match editor::was_written(&file)? {
            true => commit::add_trailers(&file, || Ok(false)),
            false => Ok(()),
        },
        Hook::Confined { name, arguments } => {
            let (input, show) = (standard_input, terminal::out_bytes);
            let call =
                confined_hook::HookInvocation { name: &name, arguments: &arguments, input, show };
            if !confined_hook::run(&call)? {
                // The hook has said why, and an executor gets to read just that.
                std::process::exit(1);
            }
            Ok(())
        }
        // A stand-in has no records, and `handoff` has applied the gate itself.
        Hook::PrePush { .. } if Repo::discover()?.is_stand_in() => Ok(()),
        Hook::Guard { remote, .. } => push::guard(&remote, &standard_input()?),
        Hook::PrePush { remote, .. } => push::pre_push(&remote, &standard_input()?),
        Hook::PreReceive => push::pre_receive(&standard_input()?),
    }
}

fn standard_input() -> Result<Vec<u8>> {
    let mut input = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input)?;
    if input.len() as u64 == MAX_INPUT_BYTES {
        return Err(bad_input!("the list of refs is past the limit of 64 MiB")
            .hint("push fewer refs at a time"));
    }
    Ok(input)
}
