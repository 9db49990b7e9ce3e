//! What a change does to tests, as far as their words tell. This says which trials are worth
//! their time, and where faults should go. Tests are never found wanting without a trial.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use similar::{Algorithm, DiffTag};

use super::conventions::kind_of;
use super::faults::{Site, faults_in_tests, is_balanced, may_be_pinned};
use super::lexer::Syntax;
use super::statements::Reading;
use super::{CONTEXT, ChangePart, Fault, PartKind, Split};

/// So many alterations are tried in assertions, and as many in the other lines.
const MOST_ALTERATIONS: usize = 4;
/// The names of files that stand for their folder.
const ENTRIES: [&str; 5] = ["index", "__init__", "mod", "lib", "main"];

#[derive(Default)]
pub struct TestEdits {
    /// What the existing tests may have lost.
    pub loss: Loss,
    /// Names that the edited lines no longer hold.
    pub lost_names: HashSet<String>,
    /// The files in which there may be a loss.
    pub edited: Vec<PathBuf>,
    /// The files that have more tests or assertions than before.
    pub extended: Vec<PathBuf>,
    /// Every word in the paths and texts of the `edited` files.
    words: HashSet<String>,
    new_lines: Vec<Site>,
}

/// Least first.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Lines were only added or laid out anew.
    #[default]
    None,
    /// As after a renaming.
    Reworded,
    /// There are fewer words or assertions, or something is to be skipped.
    Shortened,
    /// A number or a string is in none of the changed tests any more.
    Values,
}

impl Split {
    /// Only the `chosen` files can have a loss.
    pub fn test_edits(&self, chosen: impl Fn(&ChangePart) -> bool) -> TestEdits {
        let (mut edits, mut values, mut lost_values) =
            (TestEdits::default(), HashSet::new(), Vec::new());
        let is_text = |it: &&ChangePart| it.lines.is_none() && !it.is_in_deleted_file;
        for part in self.parts().filter(|it| it.kind == PartKind::Test).filter(is_text) {
            let edit = Edit::of(part);
            edits.new_lines.extend(self.sites(part, &edit.added));
            values.extend(edit.values);
            if edit.is_extended {
                edits.extended.push(part.path.clone());
            }
            if edit.loss > Loss::None && chosen(part) {
                edits.loss = edits.loss.max(edit.loss);
                edits.edited.push(part.path.clone());
                edits.words.extend(words(&format!("{} {}", part.path.display(), part.new)));
                let (gone, names): (Vec<_>, _) = edit.lost.into_iter().partition(|it| is_value(it));
                lost_values.extend(gone);
                edits.lost_names.extend(names.into_iter().filter(|it| it.len() > 3));
            }
        }
        if lost_values.iter().any(|it| !values.contains(it)) {
            edits.loss = Loss::Values;
        }
        edits
    }

    /// The code that the edited tests are likely to run: what is changed, and then those of `all`
    /// that they name.
    pub fn code_under(&self, edits: &TestEdits, all: &[PathBuf]) -> Vec<PathBuf> {
        let is_named = |path: &&PathBuf| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
            let is_entry = ENTRIES.contains(&&*stem);
            let name = if is_entry { folder.to_string_lossy() } else { stem };
            is_entry && matches!(&*name, "" | "src" | "lib")
                || words(&name).all(|word| edits.words.contains(&word))
        };
        let changed = self.parts().filter(|it| it.kind == PartKind::Code && !it.is_in_deleted_file);
        let is_other = |path: &&PathBuf| {
            self.parts().any(|it| it.path == **path && it.kind == PartKind::Runner)
        };
        let named = edits.edited.iter().chain(all.iter().filter(is_named));
        let named = named.filter(|it| kind_of(it) == PartKind::Code && !is_other(it));
        let all = changed.map(|it| &it.path).chain(named).unique();
        all.filter(|it| Syntax::of(it) != Syntax::Unknown).cloned().collect()
    }
}

impl TestEdits {
    /// Small changes to the new lines of the tests. One of them fails a test that pins a value.
    /// An assertion about constants alone would fail too, so it is left as it is.
    pub fn alterations(&self) -> Vec<Fault> {
        [Statement::Assertion, Statement::Other]
            .into_iter()
            .flat_map(|kind| {
                let sites = self.new_lines.iter().filter(|it| Statement::of(&it.statement) == kind);
                faults_in_tests(&sites.cloned().collect_vec()).into_iter().take(MOST_ALTERATIONS)
            })
            .collect()
    }

    /// Whether tests are added, and nothing in them looks like an assertion about a result.
    pub fn look_empty(&self) -> bool {
        let asserts = |it: &Site| Statement::of(&it.statement) == Statement::Assertion;
        !self.extended.is_empty() && !self.new_lines.iter().any(asserts)
    }
}

/// That of one file.
#[derive(Default)]
struct Edit {
    loss: Loss,
    /// The tokens that a hunk had, and no longer has as often.
    lost: Vec<String>,
    /// The new statements, each with its line.
    added: Vec<(usize, String)>,
    /// The numbers and strings of the whole new file.
    values: Vec<String>,
    is_extended: bool,
}

impl Edit {
    fn of(part: &ChangePart) -> Self {
        static SKIPS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(concat!(
                r"\b([sS]kip\w*|xfail|x(it|describe|test)|only|Disabled)([(:]|$)",
                r"|#\[ignore|[@\[]Ignore|(^|[{:]) *return( None)?;?( *\})?$"
            ))
            .expect("it is valid")
        });
        let lines = [&part.old, &part.new].map(|it| it.split_inclusive('\n').collect_vec());
        let [old, new] = lines.each_ref().map(|it| Reading::of(&part.path, it));
        let values = new.meaning(&(0..lines[1].len())).into_iter().filter(|it| is_value(it));
        let mut edit = Self { values: values.map(str::to_owned).collect(), ..Self::default() };
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        let operations = similar::capture_diff_slices(Algorithm::Myers, &lines[0], &lines[1]);
        for group in similar::group_diff_ops(operations, CONTEXT) {
            let (first, last) = (group[0], group[group.len() - 1]);
            let (before, after) = (
                first.old_range().start..last.old_range().end,
                first.new_range().start..last.new_range().end,
            );
            let [was, is] = [old.meaning(&before), new.meaning(&after)].map(without_punctuation);
            if was == is {
                continue;
            }
            let kept = is.iter().counts();
            let lost = was.iter().counts().into_iter();
            let lost = lost.filter(|(token, times)| kept.get(token).is_none_or(|it| it < times));
            let lost = lost.map(|(token, _)| (*token).to_owned()).collect_vec();
            let changed = group.iter().filter(|it| it.tag() != DiffTag::Equal);
            let gone = changed.clone().flat_map(|it| it.old_range()).map(|at| old.statements[at]);
            let come = changed.flat_map(|it| it.new_range()).map(|at| (at, new.statements[at]));
            let (gone, come) = (gone.filter(|it| !it.is_empty()).collect_vec(), come.collect_vec());
            let skips = !part.old.is_empty() && come.iter().any(|(_, it)| SKIPS.is_match(it));
            let loss = match () {
                () if skips || is.len() < was.len() => Loss::Shortened,
                () if !lost.is_empty() || gone.iter().any(|it| is_assertion(it)) => Loss::Reworded,
                () => Loss::None,
            };
            edit.loss = edit.loss.max(loss);
            edit.lost.extend(lost);
            removed.extend(gone);
            added.extend(come);
        }
        let [was, is] = [removed, added.iter().map(|(_, it)| *it).collect()]
            .map(|statements| statements.into_iter().map(Statement::of).collect_vec());
        let count = |all: &[Statement], kind| all.iter().filter(|it| **it == kind).count();
        if count(&is, Statement::Assertion) < count(&was, Statement::Assertion) {
            edit.loss = Loss::Shortened;
        }
        edit.is_extended =
            is.len() - count(&is, Statement::Other) > was.len() - count(&was, Statement::Other);
        edit.added = added.into_iter().map(|(line, it)| (line, it.to_owned())).collect();
        edit
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Statement {
    /// The line that opens a test.
    Title,
    Assertion,
    /// An assertion about constants alone.
    Truism,
    Other,
}

impl Statement {
    fn of(statement: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
            [
                r#""(\\.|[^"\\$\{])*"|'(\\.|[^'\\$\{])*'"#,
                r"^((async )?def test|func Test)|^(\w+\.)?(it|test)\(.*\{$",
                r"(?i)(\b|_)assert|\b(expect(_\w+|That|Throws)?[(!.]|should\b|check\w*\(|verify\w*\(|raises\(|require\.)|\bs?t\.(ok|not\w*|\w*equals?|same|is\w*|true|false|\w*throws?|match|error\w*|fatal\w*)\(",
                r"^(self|s?t)\b|\.\w+",
                r"(?i)^(\d+|assert\w*|expect|true|false|none|null|nil|is|not|and|or)$",
            ]
            .map(|it| Regex::new(it).expect("it is valid"))
        });
        let [string, title, assertion, member, constant] = &*PATTERNS;
        let bare = string.replace_all(statement.trim_start(), "0");
        if title.is_match(&bare) {
            return Self::Title;
        }
        if !may_be_pinned(statement) || !assertion.is_match(&bare) {
            return Self::Other;
        }
        let rest = member.replace_all(&bare, " ");
        let mut names = rest.split(|it: char| !it.is_alphanumeric() && it != '_');
        match is_balanced(&rest) && names.all(|it| it.is_empty() || constant.is_match(it)) {
            true => Self::Truism,
            false => Self::Assertion,
        }
    }
}

fn is_assertion(statement: &str) -> bool {
    Statement::of(statement) == Statement::Assertion
}

/// Formatters add and remove brackets and commas.
fn without_punctuation(mut tokens: Vec<&str>) -> Vec<&str> {
    tokens.retain(|it| !it.trim().is_empty() && !r"(){}[],;\".contains(it));
    tokens
}

fn is_value(token: &str) -> bool {
    token.starts_with(|it: char| it.is_ascii_digit()) || token.ends_with(['"', '\'', '`'])
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase)
}
