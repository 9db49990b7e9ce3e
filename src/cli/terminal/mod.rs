//! Output, and whether a person is there. Results go to stdout; all else to stderr.

pub(crate) mod disk;
pub(crate) mod editor;
mod keyboard;
pub(crate) mod progress;
pub(crate) mod prompts;
pub(crate) mod screen;

use std::io::{self, IsTerminal, Write, stderr, stdin, stdout};
use std::sync::OnceLock;

use console::{Style, Term, measure_text_width, style};
use itertools::Itertools;
use serde::Serialize;

use crate::error::{Error, ErrorKind, Explain, Result, anyhow};
use crate::hint::Hint;
use crate::model::text::{acts_on_terminal, printable};
use crate::view::spelling::{for_reader, spell, split};
use crate::view::table::folded;

static WRITE_FAULT: OnceLock<io::Error> = OnceLock::new();

/// Without a terminal nothing ever prompts.
pub fn is_interactive() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// A result. Control sequences are taken out, wherever the text came from.
pub fn out(text: impl AsRef<str>) {
    out_styled(printable(text.as_ref()));
}

/// A result for a person to read: on a terminal its lines fit, and its headings stand out.
pub fn page(text: impl AsRef<str>) {
    out_styled(laid_out(text.as_ref(), &Term::stdout()));
}

/// The same, as a part of a question.
pub fn page_note(text: impl AsRef<str>) {
    note_styled(laid_out(text.as_ref(), &Term::stderr()));
}

/// A heading is a line at the margin with an indented one below it.
fn laid_out(text: &str, term: &Term) -> String {
    let text = printable(text);
    if !term.is_term() {
        return text;
    }
    let mut lines = text.split('\n').chain([""]).tuple_windows().map(|(line, below)| {
        let is_heading = !line.is_empty() && !line.starts_with(' ') && below.starts_with(' ');
        let fitted = style(folded(line, prose_width(term)));
        if is_heading { fitted.bold() } else { fitted }
    });
    lines.join("\n")
}

/// A result whose parts were made printable before they were coloured.
pub fn out_styled(text: impl AsRef<str>) {
    out_bytes(format!("{}\n", text.as_ref().trim_end_matches('\n')).as_bytes());
}

pub fn out_bytes(bytes: &[u8]) {
    let mut out = stdout().lock();
    // A reader that has gone, such as `head`, is no failure of ours.
    if let Err(error) = out.write_all(bytes).and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        WRITE_FAULT.set(error).ok();
    }
}

/// Fails if a result was cut short, so that no script goes on with half a file.
pub fn all_written() -> Result<()> {
    let fault = WRITE_FAULT.get();
    fault.map_or(Ok(()), |error| Err(anyhow!("cannot write to stdout: {error:#}")))
}

/// JSON allows raw characters that a terminal acts on. As escapes, they mean the same.
pub fn json(value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match acts_on_terminal(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    out_styled(escaped);
    Ok(())
}

/// Progress or a remark.
pub fn note(text: impl AsRef<str>) {
    note_styled(fitted(printable(text.as_ref())));
}

/// On a terminal, text for stderr with its long lines broken between words.
pub fn fitted(text: String) -> String {
    if stderr().is_terminal() { folded(&text, columns()) } else { text }
}

pub fn note_styled(text: impl AsRef<str>) {
    writeln!(stderr(), "{}", text.as_ref().trim_end_matches('\n')).ok();
}

/// The first is the next command. On a terminal, one that does not fit beside the words before it
/// gets a line of its own.
pub fn hints(hints: &[Hint]) {
    for (index, hint) in for_reader(hints, is_interactive()).iter().enumerate() {
        let label = style(if index == 0 { "next:" } else { "     " }).for_stderr().cyan().bold();
        let line = format!("{label} {}", printable(&spell(hint)));
        let is_long = stderr().is_terminal()
            && measure_text_width(&line) > usize::from(Term::stderr().size().1);
        match split(hint) {
            (words, command) if is_long && !words.is_empty() => {
                let (words, command) = (printable(&words), printable(&command));
                note_styled(format!("{label} {words}\n        {command}"));
            }
            _ => note_styled(line),
        }
    }
}

pub fn report(error: &Error) {
    match error.kind() {
        ErrorKind::Refused => labelled("okstra:", Style::new().yellow(), &error.message()),
        ErrorKind::Failed | ErrorKind::BadInput => {
            labelled("error:", Style::new().red(), &error.message());
        }
    }
    hints(&error.hints());
}

/// On a terminal, all further lines stand under the first one's text.
pub fn labelled(label: &str, colour: Style, message: &str) {
    let mut text = format!("{label} {}", printable(message));
    if stderr().is_terminal() {
        text = fitted(text.replace('\n', &format!("\n{}", " ".repeat(label.len() + 1))));
    }
    let rest = text.strip_prefix(label).unwrap_or(&text);
    note_styled(format!("{}{rest}", colour.for_stderr().bold().apply_to(label)));
}

/// How wide prose on stderr may be.
pub fn columns() -> usize {
    prose_width(&Term::stderr())
}

fn prose_width(term: &Term) -> usize {
    usize::from(term.size().1).clamp(40, 100)
}
