//! Output, and whether a person is there. Results go to stdout; all else to stderr.

use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use console::style;
use serde::Serialize;

use crate::domain::error::{Error, ErrorKind, Result};
use crate::domain::text::printable;

/// Without a terminal nothing ever prompts.
pub fn is_interactive() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// A result. Control sequences are taken out, wherever the text came from.
pub fn out(text: impl AsRef<str>) {
    out_styled(printable(text.as_ref()));
}

/// A result whose parts were made printable before they were coloured.
pub fn out_styled(text: impl AsRef<str>) {
    out_bytes(format!("{}\n", text.as_ref().trim_end_matches('\n')).as_bytes());
}

pub fn out_bytes(bytes: &[u8]) {
    // A reader that has gone, such as `head`, is no failure of ours.
    stdout().write_all(bytes).ok();
}

pub fn json(value: &impl Serialize) -> Result<()> {
    out_styled(serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Progress or a remark.
pub fn note(text: impl AsRef<str>) {
    note_styled(printable(text.as_ref()));
}

pub fn note_styled(text: impl AsRef<str>) {
    writeln!(stderr(), "{}", text.as_ref().trim_end_matches('\n')).ok();
}

/// The first is the next command.
pub fn hints(hints: &[String]) {
    for (index, hint) in hints.iter().enumerate() {
        let label = style(if index == 0 { "next:" } else { "     " }).for_stderr().cyan().bold();
        note_styled(format!("{label} {}", printable(hint)));
    }
}

pub fn report(error: &Error) {
    let label = match error.kind {
        ErrorKind::Refused => style("okstra:").yellow(),
        ErrorKind::Failed | ErrorKind::BadInput => style("error:").red(),
    };
    note_styled(format!("{} {}", label.for_stderr().bold(), printable(&error.message)));
    hints(&error.hints);
}

/// Escape or `q` is a no.
pub fn confirm(question: &str, default: bool) -> Result<bool> {
    let prompt =
        dialoguer::Confirm::new().with_prompt(question).default(default).wait_for_newline(true);
    Ok(prompt.interact_opt()?.unwrap_or(false))
}

/// How wide prose on stderr may be.
pub fn columns() -> usize {
    usize::from(console::Term::stderr().size().1).clamp(40, 100)
}
