use crate::app::skills::{Host, Outcome, Place, install};
use crate::cli::arguments::{decider, one_of, workspace};
use crate::cli::terminal;
use crate::domain::error::{Error, Result};

/// Teach Claude Code and Codex to drive this tool
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the skills, and set each host to ask before a deciding command; safe to repeat
    Install {
        /// Write them into your home folder, for every project, and not into this checkout
        #[arg(long)]
        user: bool,
        /// The hosts to set up
        #[arg(long, value_delimiter = ',', default_value = "claude,codex", value_parser = one_of::<Host>())]
        host: Vec<Host>,
    },
}

pub fn run(Arguments { action: Action::Install { user, host } }: Arguments) -> Result<()> {
    decider()?;
    let place = if user {
        Place::User(std::env::home_dir().ok_or_else(|| Error::bad_input("HOME is not set"))?)
    } else {
        Place::Project(workspace()?.checkout.ok_or_else(|| {
            Error::bad_input("this repository has no checkout")
                .hint("git okstra skills install --user")
        })?)
    };
    for (path, outcome) in install(&place, &host)? {
        let advice = if outcome == Outcome::Kept {
            " (you have changed it; delete it to get ours)"
        } else {
            ""
        };
        terminal::out(format!("{outcome:<9} {}{advice}", path.display()));
    }
    if !user && host.contains(&Host::Codex) {
        terminal::note(
            "Codex reads a project's rules only once you have told it to trust the project.",
        );
    }
    Ok(())
}
