use console::style;
use serde_json::json;

use crate::cli::terminal;
use crate::cli::terminal::screen::Format;
use crate::commands::admin::doctor::{Health, examine};
use crate::error::{Result, anyhow};
use crate::model::text::{count, one_line};
use crate::view::spelling::spell;

const INDENT: &str = "                     ";

/// Check git, the agent CLIs, their sandbox, the hooks and the store; no model is called
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let found = examine()?;
    let failed = found.iter().filter(|each| each.health == Health::Failed).count();
    if arguments.format.json {
        terminal::json(&json!({"ok": failed == 0, "checks": found}))?;
    }
    let columns =
        console::Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    for each in found.iter().filter(|_| !arguments.format.json) {
        let mark = match each.health {
            Health::Ok => style("✓").green(),
            Health::Warning => style("!").yellow(),
            Health::Failed => style("✗").red(),
        };
        let detail =
            textwrap::wrap(&one_line(&each.detail), columns.saturating_sub(INDENT.len()).max(20))
                .join(&format!("\n{INDENT}"));
        terminal::out_styled(format!("{mark} {:<19}{detail}", one_line(&each.name)));
        each.fix.iter().for_each(|fix| terminal::out(format!("{INDENT}fix: {}", spell(fix))));
    }
    if failed == 0 { Ok(()) } else { Err(anyhow!("{} failed", count(failed, "check"))) }
}
