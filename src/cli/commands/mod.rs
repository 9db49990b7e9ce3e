//! A file for each command, with its arguments and its `run`.

mod answer;
mod approve;
mod blame;
mod brief;
mod clean;
mod close;
mod completions;
mod demo;
mod diff;
mod discuss;
mod doctor;
mod fsck;
mod gate;
mod graph;
mod handoff;
mod hook;
mod hooks;
mod inbox;
mod init;
mod list;
mod log;
mod man;
mod memory;
mod new;
mod note;
mod path;
mod plan;
mod recap;
mod reopen;
mod report;
mod revise;
mod revoke;
mod rollup;
mod run;
mod schedule;
mod select;
mod show;
mod skills;
mod status;
mod stop;
mod sync;
mod update;
mod usage;
mod wait;
mod waive;

use crate::domain::error::Result;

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
