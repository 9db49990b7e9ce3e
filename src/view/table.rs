//! Columns that line up in any script, and the small forms that go into them.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use console::{Alignment, Style, measure_text_width, pad_str, style, truncate_str};
use itertools::Itertools;
use regex::Regex;

use super::spelling::command_start;
use crate::model::next::{StageState, State};

pub const GAP: &str = "  ";

/// A row's cells are printable already, and may be coloured.
pub type Row = Vec<String>;

/// The width of each column. One with nothing in it has none, and is left out.
#[derive(Clone)]
pub struct Columns {
    pub widths: Vec<usize>,
    numeric: &'static [usize],
}

impl Columns {
    /// The `numeric` ones are set to the right.
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>, numeric: &'static [usize]) -> Self {
        let mut widths = Vec::new();
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = measure_text_width(cell).max(*width);
            }
        }
        Self { widths, numeric }
    }

    pub fn width(&self) -> usize {
        let shown = self.widths.iter().filter(|&&width| width > 0);
        shown.map(|width| width + GAP.len()).sum::<usize>().saturating_sub(GAP.len())
    }

    /// Narrows one column, though not below `least`, until all fit in `room`.
    pub fn squeeze(&mut self, column: usize, least: usize, room: usize) {
        let excess = self.width().saturating_sub(room);
        if let Some(width) = self.widths.get_mut(column) {
            *width = width.saturating_sub(excess).max(least.min(*width));
        }
    }

    pub fn line(&self, row: &Row) -> String {
        let cells = self.widths.iter().zip(row).enumerate().filter(|(_, (width, _))| **width > 0);
        let mut cells = cells.map(|(column, (&width, cell))| {
            let side =
                if self.numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
            pad_str(&truncate_str(cell, width, "…"), width, side, None).into_owned()
        });
        cells.join(GAP).trim_end().to_owned()
    }
}

pub fn aligned(rows: &[Row], numeric: &'static [usize]) -> Vec<String> {
    let columns = Columns::of(rows, numeric);
    rows.iter().map(|row| columns.line(row)).collect()
}

/// Like [`aligned`], with the last column cut to what is left of `room`.
pub fn fitted(rows: &[Row], numeric: &'static [usize], room: usize) -> Vec<String> {
    let mut columns = Columns::of(rows, numeric);
    columns.squeeze(columns.widths.len().saturating_sub(1), 12, room);
    rows.iter().map(|row| columns.line(row)).collect()
}

/// `text` after `lead`, with its further lines indented as far.
pub fn hanging(lead: &str, text: &str, room: usize) -> String {
    let indent = " ".repeat(measure_text_width(lead));
    let options = whole_words(room.saturating_sub(indent.len()).max(20));
    format!("{lead}{}", textwrap::wrap(text, options).join(&format!("\n{indent}")))
}

/// Breaks each line that is wider than `room` between words, and hangs the rest under its text.
/// A command stays in one piece, so that it can be read and pasted as it is.
pub fn folded(text: &str, room: usize) -> String {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^ *(?:- |\S+(?: \S+)?  +|\S+: )?").expect("the pattern is valid")
    });
    let fold = |line: &str| {
        let marks = ["$ ", "  > "].into_iter().filter_map(|mark| line.find(mark));
        let marks = marks.chain(command_start(line));
        let (words, command) = line.split_at(marks.min().unwrap_or(line.len()));
        if measure_text_width(words) <= room {
            return line.to_owned();
        }
        let lead = LEAD.find(words).map_or("", |lead| lead.as_str());
        let indent = " ".repeat(measure_text_width(lead).min(room / 4));
        let options = whole_words(room).initial_indent(lead).subsequent_indent(&indent);
        let space = if command.is_empty() { "" } else { &words[words.trim_end().len()..] };
        format!("{}{space}{command}", textwrap::fill(&words[lead.len()..], options))
    };
    text.split('\n').map(fold).join("\n")
}

/// A path or an option must stay in one piece.
fn whole_words<'a>(room: usize) -> textwrap::Options<'a> {
    textwrap::Options::new(room)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}

pub fn header(titles: &[&str]) -> Row {
    titles.iter().map(dim).collect()
}

pub fn dim(text: impl std::fmt::Display) -> String {
    style(text).dim().to_string()
}

pub fn bold(text: impl std::fmt::Display) -> String {
    style(text).bold().to_string()
}

pub fn state(state: State) -> String {
    let colour = match state {
        State::Blocked | State::Unreadable => Style::new().red(),
        State::Verified | State::HandedOff => Style::new().green(),
        State::Running => Style::new().cyan(),
        _ if state.is_over() => Style::new().dim(),
        _ if state.waits_for_person() => Style::new().yellow(),
        _ => Style::new(),
    };
    colour.apply_to(state).to_string()
}

pub fn stage_state(state: StageState) -> String {
    let colour = match state {
        StageState::Blocked => Style::new().red(),
        StageState::Done => Style::new().green(),
        StageState::Running => Style::new().cyan(),
        StageState::NeedsWork => Style::new().yellow(),
        StageState::Waiting => Style::new().dim(),
        StageState::Ready => Style::new(),
    };
    colour.apply_to(state).to_string()
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..60 => format!("{:.1}s", millis as f64 / 1000.0),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

/// In its largest unit alone.
pub fn age(then: DateTime<Utc>, now: DateTime<Utc>) -> String {
    let minutes = (now - then).num_minutes();
    let units = [(365 * 24 * 60, "y"), (7 * 24 * 60, "w"), (24 * 60, "d"), (60, "h"), (1, "m")];
    let unit = units.into_iter().find(|(length, _)| minutes >= *length);
    unit.map_or("now".to_owned(), |(length, name)| format!("{}{name}", minutes / length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_line_up_also_where_they_are_cut() {
        let rows =
            [vec!["세션이 만료된다".to_owned(), "a".to_owned()], vec!["x".into(), "b".into()]];
        for room in 8..20 {
            let mut columns = Columns::of(&rows, &[]);
            columns.squeeze(0, 2, room);
            let widths = rows.each_ref().map(|row| measure_text_width(&columns.line(row)));
            assert_eq!(widths, [room.min(18); 2]);
        }
    }

    #[test]
    fn long_lines_break_between_words_and_commands_do_not_break() {
        let step = "  step 1  이름이 비어 있으면 거절하고 see-also/some-file.rs too";
        assert_eq!(
            folded(step, 40),
            "  step 1  이름이 비어 있으면 거절하고\n          see-also/some-file.rs too"
        );
        let long = "a  b ".repeat(20);
        for line in [format!("  check  $ {long}"), format!("     > {long}")] {
            assert_eq!(folded(&line, 40), line);
        }
        let told = format!("{}then: git okstra run {long}", "word ".repeat(12));
        assert!(
            folded(&told, 40)
                .ends_with(&format!("\nword word word word then: git okstra run {long}"))
        );
    }

    #[test]
    fn an_age_has_one_unit_and_a_clock_that_is_ahead_reads_as_now() {
        let now = DateTime::UNIX_EPOCH;
        let ago = |minutes| age(now - chrono::TimeDelta::minutes(minutes), now);
        assert_eq!([-5, 0, 59, 60, 3000, 30_000].map(ago), ["now", "now", "59m", "1h", "2d", "2w"]);
    }
}
