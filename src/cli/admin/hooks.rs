use itertools::Itertools;

use super::purge;
use crate::cli::arguments::decider;
use crate::cli::terminal;
use crate::error::Result;
use crate::hint::Verb;
use crate::hooks;
use crate::sys::git::Repo;

/// Install the git hooks, remove them, or see whether they fire
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: HooksCommand,
}

#[derive(clap::Subcommand)]
enum HooksCommand {
    /// Install or mend the hooks; those that you have keep running
    Install,
    /// Put every file and setting back as it was
    Uninstall {
        /// Also remove the worktrees, branches, records and all else that the tool made, after showing it
        #[arg(long)]
        purge: bool,
        /// Purge without being asked
        #[arg(long, short, requires = "purge")]
        yes: bool,
    },
    /// Say whether each hook fires in this worktree
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    let repo = Repo::discover()?;
    match arguments.action {
        HooksCommand::Install => {
            hooks::install(&repo, &std::env::current_exe()?)?.iter().for_each(terminal::out)
        }
        HooksCommand::Uninstall { purge: true, yes } => decider().and_then(|_| purge::run(yes))?,
        HooksCommand::Uninstall { .. } => {
            decider()?;
            hooks::uninstall(&repo)?.iter().for_each(terminal::out);
        }
        HooksCommand::Status { json: true } => terminal::json(&hooks::status(&repo)?)?,
        HooksCommand::Status { json: false } => {
            let status = hooks::status(&repo)?;
            for hook in &status.hooks {
                let state = if hook.fires { "installed" } else { hook.why };
                let mut chained =
                    hook.chained.iter().map(|path| format!("; it also runs {}", path.display()));
                terminal::out(format!("{:<19}{state}{}", hook.name, chained.join("")));
            }
            if !status.is_live() {
                terminal::hints(&[Verb::HooksInstall.bare()]);
            }
        }
    }
    Ok(())
}
