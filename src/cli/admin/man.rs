use std::path::{Path, PathBuf};

use clap::Command;
use clap_mangen::Man;
use fs_err as fs;

use crate::cli::help;
use crate::cli::terminal::{self, prompts};
use crate::error::{Context, Explain, Result, bad_input};
use crate::sys::files::entries;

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
    announce(&folder);
    Ok(())
}

/// Asks a person who has `man`, and not yet the pages. A failure is only worth a remark.
pub fn offer() -> Result<()> {
    let is_missing = folder().is_some_and(|folder| !folder.join("git-okstra.1").exists());
    let question = "Install the manual pages, so that `git okstra --help` works?";
    if is_missing && which::which("man").is_ok() && prompts::confirm(question, true)? {
        match install() {
            Ok(folder) => announce(&folder),
            Err(error) => terminal::report(&error),
        }
    }
    Ok(())
}

/// Returns the folder.
pub fn install() -> Result<PathBuf> {
    let elsewhere = "git okstra man --output ~/.local/share/man/man1";
    let folder = folder().ok_or_else(|| {
        bad_input!("git-okstra is not on PATH, so `man` would not find its pages").hint(elsewhere)
    })?;
    write_pages(&folder).map_err(|error| error.hint(elsewhere))?;
    Ok(folder)
}

/// Those that `install` wrote. A package manager's links are not among them.
pub fn installed_pages() -> Vec<PathBuf> {
    let is_ours = |page: &PathBuf| {
        let name = page.file_name().unwrap_or_default().to_string_lossy();
        let is_named =
            name == "git-okstra.1" || (name.starts_with("git-okstra-") && name.ends_with(".1"));
        is_named && !page.is_symlink()
    };
    folder().into_iter().flat_map(entries).filter(is_ours).collect()
}

/// `man` derives its search path from `PATH`, so it is the program's place there that counts, and
/// not where a link leads.
fn folder() -> Option<PathBuf> {
    Some(which::which("git-okstra").ok()?.ancestors().nth(2)?.join("share/man/man1"))
}

fn announce(folder: &Path) {
    terminal::out(format!("Wrote the manual pages to {}", folder.display()));
}

fn write_pages(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(manual(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}

/// A page lists the commands itself, so the help's own listing is taken out.
fn manual() -> Command {
    help::command().after_help(None::<&str>).disable_help_subcommand(true)
}
