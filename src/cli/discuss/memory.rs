use std::path::PathBuf;

use itertools::Itertools;

use crate::cli::arguments::decider;
use crate::cli::terminal;
use crate::config;
use crate::error::Result;
use crate::input::file;
use crate::model::text::{excerpt, one_line};
use crate::store::memory::{About, Added, Listing, Memory};

/// Keep decisions that later runs are told of, across projects
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<MemoryCommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum MemoryCommand {
    /// Save a Markdown file as an entry
    Add {
        /// The entry's text, or `-` for stdin
        #[arg(long, value_name = "FILE")]
        file: PathBuf,
        /// One line that says what was decided
        #[arg(long)]
        title: String,
        /// What kind of entry it is
        #[arg(long = "type", value_name = "TYPE", default_value = "decision")]
        kind: String,
        /// A word to find it by; may be repeated
        #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
        tags: Vec<String>,
        /// Where it comes from; one key never has two entries
        #[arg(long, value_name = "KEY")]
        source_key: Option<String>,
        /// Give it to the runs of this project alone [default: of every project]
        #[arg(long, value_name = "ID")]
        project: Option<String>,
    },
    /// List the entries, newest first (the default)
    List,
    /// List the entries that hold all of these words
    Search {
        /// Looked for in titles, tags and text
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print an entry
    Show {
        /// Its id, or the start of it
        id: String,
    },
    /// Take an entry out; its file is kept in `removed/`
    Remove {
        /// Its id, or the start of it
        id: String,
    },
}

pub fn run(Arguments { action, json }: Arguments) -> Result<()> {
    let memory = Memory::at(&config::home()?);
    match action.unwrap_or(MemoryCommand::List) {
        MemoryCommand::Add { file, title, kind, tags, source_key, project } => {
            // Every later run reads the memory, so no worker may write it.
            decider()?;
            let about = About { title, kind: Some(kind), project, tags, source_key, created: None };
            let Added { entry, is_new } = memory.add(about, &file::read(&file)?.text)?;
            if json {
                return terminal::json(&entry);
            }
            let outcome = if is_new { "Saved" } else { "Left as it is, since it exists already:" };
            terminal::out(format!("{outcome} {} ({})", entry.id, memory.path(&entry.id).display()));
        }
        MemoryCommand::List => return list(memory.list()?, json, "The memory is empty."),
        MemoryCommand::Search { words } => {
            return list(memory.search(&words.join(" "))?, json, "No entry matches.");
        }
        MemoryCommand::Show { id } if json => return terminal::json(&memory.show(&id)?),
        MemoryCommand::Show { id } => {
            let entry = memory.show(&id)?;
            terminal::out(entry.to_markdown());
            terminal::note(format!("Its file is {}", memory.path(&entry.id).display()));
        }
        MemoryCommand::Remove { id } => {
            decider()?;
            let kept = memory.remove(&id)?;
            if json {
                return terminal::json(&serde_json::json!({"keptAt": kept.to_string_lossy()}));
            }
            terminal::out(format!("Removed it. Its file is now {}", kept.display()));
        }
    }
    Ok(())
}

fn list(Listing { entries, unreadable }: Listing, json: bool, if_none: &str) -> Result<()> {
    unreadable.iter().for_each(|error| terminal::note(format!("Left out: {error:#}")));
    if json {
        return terminal::json(&entries);
    }
    if entries.is_empty() {
        terminal::note(if_none);
    }
    for entry in entries {
        let labels =
            entry.about.project.iter().chain(&entry.about.kind).chain(&entry.about.tags).join(", ");
        let labels = if labels.is_empty() { labels } else { format!("  [{}]", one_line(&labels)) };
        terminal::out(format!("{}  {}{labels}", entry.id, excerpt(&entry.about.title, 100)));
    }
    Ok(())
}
