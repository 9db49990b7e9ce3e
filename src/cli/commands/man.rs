use std::fs;
use std::path::{Path, PathBuf};

use clap::Command;
use clap_mangen::Man;

use crate::cli::{help, terminal};
use crate::domain::error::{Context, Error, Result};

/// Print the manual page, or install the pages so that `git okstra --help` works
#[derive(clap::Args)]
pub struct Arguments {
    /// Write every page where `man` looks: share/man/man1, beside the folder of git-okstra
    #[arg(long)]
    install: bool,
    /// Write every page into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "install")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let folder = match arguments.output {
        Some(folder) => write_pages(&folder).map(|()| folder)?,
        None if arguments.install => install()?,
        None => {
            let mut page = Vec::new();
            Man::new(manual()).render(&mut page)?;
            terminal::out_bytes(&page);
            return Ok(());
        }
    };
    terminal::out(format!("Wrote the manual pages to {}", folder.display()));
    Ok(())
}

/// Returns the folder. `man` derives its search path from `PATH`, so it is the program's place
/// there that counts, and not where a link leads.
pub fn install() -> Result<PathBuf> {
    let program = which::which("git-okstra").ok();
    let Some(prefix) = program.as_deref().and_then(|program| program.ancestors().nth(2)) else {
        return Err(Error::bad_input(
            "git-okstra is not on PATH, so `man` would not find its pages",
        )
        .hint("git okstra man --output <folder>"));
    };
    let folder = prefix.join("share/man/man1");
    write_pages(&folder)
        .map_err(|error| error.hint("git okstra man --output ~/.local/share/man/man1"))?;
    Ok(folder)
}

fn write_pages(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(manual(), folder))
        .context(|| format!("cannot write to {}", folder.display()))
}

/// A page lists the commands itself, so the help's own listing is taken out.
fn manual() -> Command {
    help::command().after_help(None::<&str>).disable_help_subcommand(true)
}
