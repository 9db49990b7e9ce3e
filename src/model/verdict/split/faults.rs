//! Small faults to plant in new code: a test that asserts something notices one of them.

use super::{ChangePart, Piece, Replacement, Split, parts_of};

/// Each side takes the place of the other. In most languages the line still builds.
const FLIPS: [(&str, &str); 8] = [
    (" === ", " !== "),
    (" == ", " != "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" && ", " || "),
    (" and ", " or "),
    (" + ", " - "),
    (" * ", " / "),
];

impl Split {
    /// The file of `part`, once for each line that it adds and in which a fault can be planted.
    pub fn with_faults(&self, part: &ChangePart) -> Vec<Replacement> {
        let file = self.files.iter().find(|pieces| parts_of(pieces).any(|it| it == part));
        let lines: Vec<_> = part.new.split_inclusive('\n').collect();
        let added = lines.iter().enumerate().filter(|(_, line)| !part.old.contains(**line));
        let planted = added.filter_map(|(at, line)| {
            let hunk = [lines[..at].concat(), flipped(line)?, lines[at + 1..].concat()].concat();
            let text = file?.iter().map(|piece| match piece {
                Piece::Same(text) => text.as_str(),
                Piece::Changed(it) if it == part => &hunk,
                Piece::Changed(it) => &it.new,
            });
            Some(Replacement::Text(text.collect()))
        });
        planted.collect()
    }
}

fn flipped(line: &str) -> Option<String> {
    let code = line.trim_start();
    if ["#", "//", "/*", "*", "\"", "'"].iter().any(|mark| code.starts_with(mark)) {
        return None;
    }
    let mut flips = FLIPS.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    if let Some((from, to)) = flips.find(|(from, _)| line.contains(from)) {
        return Some(line.replacen(from, to, 1));
    }
    let is_python_condition = code.starts_with("if ") && code.trim_end().ends_with(':');
    is_python_condition.then(|| line.replacen("if ", "if not ", 1))
}
