//! The list of all commands. Each has a file with its arguments and its `run`.

use super::admin::{completions, demo, doctor, fsck, gate, hook, hooks, init, man, skills};
use super::decide::{
    answer, approve, brief, close, new, note, plan, reopen, revise, revoke, select, waive,
};
use super::deliver::{clean, handoff, path, run, stop, sync, update, wait};
use super::discuss;
use super::discuss::memory;
use super::inspect::{
    blame, diff, graph, inbox, list, log, recap, report, rollup, schedule, show, status, usage,
};
use crate::error::Result;

#[derive(clap::Parser)]
pub enum HookCall {
    Hook(Box<hook::Arguments>),
}

macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        // Each command's help is the doc comment on its `Arguments`.
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant(Box<$module::Arguments>),)*
        }

        impl Command {
            pub fn run(self) -> Result<()> {
                match self {
                    $(Self::$variant(arguments) => $module::run(*arguments),)*
                }
            }
        }
    };
}

commands! {
    Init => init,
    New => new,
    Run => run,
    Status => status,
    List => list,
    Inbox => inbox,
    Log => log,
    Show => show,
    Diff => diff,
    Blame => blame,
    Usage => usage,
    Recap => recap,
    Rollup => rollup,
    Schedule => schedule,
    Graph => graph,
    Note => note,
    Answer => answer,
    Select => select,
    Plan => plan,
    Report => report,
    Approve => approve,
    Handoff => handoff,
    Update => update,
    Clean => clean,
    Revise => revise,
    Revoke => revoke,
    Waive => waive,
    Brief => brief,
    Close => close,
    Reopen => reopen,
    Path => path,
    Wait => wait,
    Stop => stop,
    Demo => demo,
    Doctor => doctor,
    Sync => sync,
    Gate => gate,
    Fsck => fsck,
    Discuss => discuss,
    Memory => memory,
    Hooks => hooks,
    Skills => skills,
    Completions => completions,
    Man => man,
    Hook => hook,
}
