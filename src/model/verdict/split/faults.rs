//! Small faults to plant in code: a test that asserts something notices one of them.
//!
//! They are meant to change a value without a crash. One that does not build is merely wasted.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::sections::Lines;
use super::statements::Reading;
use super::{ChangePart, PartKind, Piece, Replacement, Split, parts_of};

/// A line's code, without its indentation and comment, and the same code with a fault.
type Plant = fn(&Path, &str) -> Option<String>;

/// Those that old tests are least likely to notice come first.
const KINDS: [Plant; 7] =
    [never_taken, no_value, left_out, flipped, other_number, other_text, always_taken];

/// In a test these alter what it expects, or what it passes to the code.
const KINDS_IN_TESTS: [Plant; 3] = [flipped, other_number, other_text];

/// Each side takes the place of the other. In most languages the line still builds.
const FLIPS: [(&str, &str); 12] = [
    (" === ", " !== "),
    (" == ", " != "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" is not ", " is "),
    (" && ", " || "),
    (" and ", " or "),
    (" + ", " - "),
    (" += ", " -= "),
    (" * ", " / "),
    ("True", "False"),
    ("true", "false"),
];

/// A fault in one line.
pub struct Fault {
    site: Site,
    text: String,
}

/// A line in which a fault can be planted.
#[derive(Clone)]
pub(super) struct Site {
    path: PathBuf,
    /// The whole file.
    file: Rc<str>,
    /// Counted from 0.
    line: usize,
    pub statement: String,
}

impl Fault {
    pub fn path(&self) -> &Path {
        &self.site.path
    }

    /// Such as `src/a.py:12`. The line is right for those of [`faults_in_files`].
    pub fn place(&self) -> String {
        format!("{}:{}", self.site.path.display(), self.site.line + 1)
    }
}

impl Split {
    /// Faults in the lines that the `chosen` hunks add.
    pub fn faults(&self, chosen: impl Fn(&ChangePart) -> bool) -> Vec<Fault> {
        let sites = self.parts().filter(|it| chosen(it)).flat_map(|it| self.sites(it, &it.added));
        planted(&sites.collect_vec(), &KINDS)
    }

    /// As [`Self::undo`], with `fault` planted too. Only tests may be `undone`.
    pub fn plant(
        &self,
        fault: &Fault,
        undone: impl Fn(&ChangePart) -> bool,
    ) -> Vec<(PathBuf, Replacement)> {
        let Site { path, file, line, .. } = &fault.site;
        let mut lines = file.split_inclusive('\n').collect_vec();
        lines[*line] = &fault.text;
        let mut text = lines.concat();
        let shares_the_file =
            |it: &&ChangePart| it.path == *path && it.kind == PartKind::Test && it.lines.is_none();
        if let Some(tests) = self.parts().find(shares_the_file).filter(|it| undone(it)) {
            text = Lines::of(path, &text).code.concat() + &tests.old;
        }
        let mut files = self.undo(|part| part.path != *path && undone(part));
        files.push((path.clone(), Replacement::Text(text)));
        files
    }

    /// `statements` are some of the part's, each with its line there.
    pub(super) fn sites(&self, part: &ChangePart, statements: &[(usize, String)]) -> Vec<Site> {
        let pieces = self.files.iter().filter(|pieces| parts_of(pieces).any(|it| it == part));
        let (mut file, mut first) = (String::new(), 0);
        for piece in pieces.flatten() {
            match piece {
                Piece::Same(text) => file += text,
                Piece::Changed(it) => {
                    if it == part {
                        first = file.matches('\n').count();
                    }
                    file += &it.new;
                }
            }
        }
        let file = Rc::<str>::from(file);
        let pinned = statements.iter().filter(|(_, statement)| may_be_pinned(statement));
        let site = |(line, statement): &(usize, String)| Site {
            path: part.path.clone(),
            file: file.clone(),
            line: first + line,
            statement: statement.clone(),
        };
        pinned.map(site).collect()
    }
}

/// Faults anywhere in these files, each of which is a path with its text. Two in three lie in
/// functions whose names hold one of `words`, for as long as there are such.
pub fn faults_in_files(files: &[(PathBuf, String)], words: &HashSet<String>) -> Vec<Fault> {
    static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w+)\s*[=:]\s*(?:async )?(?:function\b|\(.*=>)|(\w{3,})[(<]|class (\w+)")
            .expect("it is valid")
    });
    let is_named = |heading: &str| {
        let name = DECLARED.captures(heading).and_then(|it| it.iter().skip(1).flatten().next());
        name.is_some_and(|name| words.iter().any(|word| name.as_str().contains(word)))
    };
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for (path, text) in files {
        let (lines, file) = (Lines::of(path, text), Rc::<str>::from(text.as_str()));
        let statements = Reading::of(path, &lines.code).statements.into_iter().enumerate();
        // The indentation of the line that opens such a function.
        let mut within = None;
        for (index, statement) in statements.filter(|(_, it)| may_be_pinned(it)) {
            let indent = statement.len() - statement.trim_start().len();
            // The end of a long signature is not the end of its function.
            let goes_on = statement.trim_start().starts_with([')', '{']) || statement == "where";
            if within.is_none_or(|opening| indent <= opening && !goes_on) {
                within = is_named(statement).then_some(indent);
            }
            let line = lines.numbers_of(&(index..index + 1)).0 - 1;
            let (path, file, statement) = (path.clone(), file.clone(), statement.to_owned());
            let sites = if within.is_some() { &mut named } else { &mut others };
            sites.push(Site { path, file, line, statement });
        }
    }
    let named = planted(&named, &KINDS).into_iter().enumerate().map(|(at, it)| (at / 2, it));
    let all = named.chain(planted(&others, &KINDS).into_iter().enumerate());
    all.sorted_by_key(|(turn, _)| *turn).map(|(_, fault)| fault).collect()
}

pub(super) fn faults_in_tests(sites: &[Site]) -> Vec<Fault> {
    planted(sites, &KINDS_IN_TESTS)
}

/// The kinds of fault take turns, and each kind is spread over the sites.
fn planted(sites: &[Site], kinds: &[Plant]) -> Vec<Fault> {
    let faults = kinds.iter().flat_map(|plant| {
        let faults = sites.iter().filter_map(|site| {
            let code = site.statement.trim_start();
            let indent = &site.statement[..site.statement.len() - code.len()];
            let text = format!("{indent}{}\n", plant(&site.path, code)?);
            Some(Fault { site: site.clone(), text })
        });
        spread(faults.collect_vec()).enumerate()
    });
    faults.sorted_by_key(|(turn, _)| *turn).map(|(_, fault)| fault).collect()
}

/// The middle one first, then the quarters, and so on.
fn spread<T>(items: Vec<T>) -> impl Iterator<Item = T> {
    let numbered = (1_usize..).zip(items);
    numbered.sorted_by_key(|(at, _)| std::cmp::Reverse(at.trailing_zeros())).map(|(_, item)| item)
}

/// Whether a test can be expected to pin the statement.
pub(super) fn may_be_pinned(statement: &str) -> bool {
    static UNPINNED: LazyLock<Regex> = LazyLock::new(|| {
        let imports = r"^(import|from|use) |^[#@]|\brequire\(|__\w+__ *=|__name__ ==";
        let remarks = r"\b(log|logger|logging|warnings|console)(\.|::)|\b(help|description) *=";
        Regex::new(&format!("{imports}|{remarks}")).expect("it is valid")
    });
    !statement.is_empty() && !UNPINNED.is_match(statement.trim_start())
}

fn never_taken(_: &Path, code: &str) -> Option<String> {
    with_condition(code, "0 == 1 and", "0 == 1 &&")
}

fn always_taken(_: &Path, code: &str) -> Option<String> {
    with_condition(code, "0 == 0 or", "0 == 0 ||")
}

/// The old condition stays, so that no variable becomes unused.
fn with_condition(code: &str, in_words: &str, in_signs: &str) -> Option<String> {
    static IF: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^((?:\} *)?(?:el|else )?if )(.+?)(:| *\{)$").expect("it is valid")
    });
    let (_, [start, condition, end]) = IF.captures(code)?.extract();
    let decided = if end == ":" { in_words } else { in_signs };
    (!condition.starts_with("let ")).then(|| format!("{start}({decided} ({condition})){end}"))
}

/// A value that is returned, or given to a variable that it is not made from.
fn no_value(path: &Path, code: &str) -> Option<String> {
    static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(return |(?:\w+ )?(\$?\w+) = )(.*[^,;\\])(;?)$").expect("it is valid")
    });
    let nothing = match path.extension()?.to_str()? {
        "py" => "None",
        "rb" | "lua" => "nil",
        "js" | "mjs" | "cjs" | "jsx" | "php" => "null",
        _ => return None,
    };
    let found = GIVEN.captures(code)?;
    let (start, value, end) = (&found[1], &found[3], &found[4]);
    let is_made_from = |name: regex::Match| {
        value.split(|it: char| !it.is_alphanumeric() && it != '_').contains(&name.as_str())
    };
    let other = if value == nothing { "0" } else { nothing };
    (is_balanced(value) && !found.get(2).is_some_and(is_made_from))
        .then(|| format!("{start}{other}{end}"))
}

/// A call or an assignment that takes up one whole line.
fn left_out(path: &Path, code: &str) -> Option<String> {
    static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^[\w.$\[\]'">:*-]+(\(.*\);?| [-+*|]?= .*[^,\\])$"#).expect("it is valid")
    });
    let nothing = match path.extension()?.to_str()? {
        "py" => "pass",
        _ => code.ends_with(';').then_some(";")?,
    };
    // Without its first value a variable is not there at all.
    let may_go = EFFECT.is_match(code) && is_balanced(code) && no_value(path, code).is_none();
    may_go.then(|| nothing.to_owned())
}

fn flipped(_: &Path, code: &str) -> Option<String> {
    let mut flips = FLIPS.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    flips.find(|(from, _)| code.contains(from)).map(|(from, to)| code.replacen(from, to, 1))
}

fn other_number(_: &Path, code: &str) -> Option<String> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[ (\[,=:])(\d{1,9})\b").expect("it is valid"));
    let digits = NUMBER.captures(code)?.get(1)?;
    let next = digits.as_str().parse::<u64>().ok()? + 1;
    Some(format!("{}{next}{}", &code[..digits.start()], &code[digits.end()..]))
}

/// Few tests pin the words of an error.
fn other_text(_: &Path, code: &str) -> Option<String> {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^[^"']*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"#).expect("it is valid")
    });
    let is_error = ["raise ", "throw ", "panic", "Error"].iter().any(|it| code.contains(it));
    let start = TEXT.captures(code).filter(|_| !is_error)?.get(1)?.start() + 1;
    Some(format!("{}zq{}", &code[..start], &code[start..]))
}

pub(super) fn is_balanced(code: &str) -> bool {
    code.matches(['(', '[', '{']).count() == code.matches([')', ']', '}']).count()
}
