//! How tests look in the common languages, as far as single lines and their indentation show it.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("the pattern is valid")
}

static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^|/)(?:tests?|spec|__tests__|__snapshots__|e2e|testdata)/",
        r"|(?:^|/)(?:test[_-][^/]*|tests?\.[a-z]+|conftest\.py)$",
        r"|[._-](?:tests?|spec|cy)\.[a-z]+$|(?:Tests?|IT)\.(?:java|kt|cs|php|swift)$|\.(?:bats|snap)$",
    ))
});

/// A test that its name or its form marks as one.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^(?:[xf]?(?:it|test|describe|context|specify|scenario)(?:\.[a-zA-Z]+)*[ (]+|@test |t\.Run\()(?:"([^"]+)"|'([^']+)'|`([^`]+)`)"#,
        r"|^(?:async )?def (test[^ (]*)|^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)[^ (]*)",
        r"|^(?:function |public void )?(test[A-Za-z0-9_]*) ?\(\) *\{",
    ))
});

/// A test only if an attribute above it says so.
static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[a-z()]+ )*(?:fn|void|fun) ([^ (<]+)"));

static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^#\[(?:[a-z_]+::)*(?:test|rstest|test_case)\b|^@(?:Parameterized|Repeated)?Test\b")
});

static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^#\[(?:cfg_attr\(.*, *)?(?:ignore|should_panic)\b|^@(?:Disabled|Ignore\b)",
        r"|\b(?:it|test|describe|context|suite|this)(?:\.[a-z]+)?\.(?:skip|skipIf|only|todo|fixme|failing|fails)\b",
        r#"|^[xf](?:it|test|describe|context|specify)[ (]+["'`]|\b(?:skip|only): *true"#,
        r"|\b(?:pytest|mark|unittest)\.(?:skip|xfail|expectedFailure|importorskip)|^@skip|\.skipTest\(",
        r#"|\b[tb]\.Skip(?:f|Now)?\(|^//go:build ignore|^(?:skip|pending)(?:$| *\(?["']| if | unless )"#,
    ))
});

static EARLY_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?:exit|return)(?: 0)?|(?:sys|process|os)\.[eE]xit\(0?\));?(?: *(?:#|//).*)?$")
});

pub fn is_test_path(path: &str) -> bool {
    TEST_PATH.is_match(path) && !path.ends_with(".md")
}

pub struct Line<'a> {
    /// Without its indentation.
    pub text: &'a str,
    /// Removed on the old side, added on the new.
    pub is_edited: bool,
    pub is_test_code: bool,
    /// The test or function that it is part of.
    pub owner: Option<&'a str>,
    pub declares_test: bool,
}

impl Line<'_> {
    pub fn skips(&self) -> bool {
        self.is_test_code && SKIP.is_match(self.text)
    }

    /// Whether it is a new line that ends its test before `next`, which was there already.
    pub fn cuts_off(&self, next: &Self) -> bool {
        self.is_edited
            && !next.is_edited
            && next.matters()
            && self.owner == next.owner
            && EARLY_END.is_match(self.text)
    }

    /// Whether a test can get weaker by losing this line.
    pub fn matters(&self) -> bool {
        const INERT: [&str; 10] = [
            "//",
            "# ",
            "/*",
            "* ",
            "use ",
            "import ",
            "from ",
            "package ",
            "require ",
            "#[cfg(test)]",
        ];
        self.is_test_code
            && self.text.contains(char::is_alphanumeric)
            && self.text != "end"
            && !INERT.iter().any(|start| self.text.starts_with(start))
            && !TEST_ATTRIBUTE.is_match(self.text)
            && !self.skips()
    }
}

/// One side of one hunk.
pub fn read_side<'a>(
    path: &str,
    heading: &'a str,
    source: impl Iterator<Item = (&'a str, bool)>,
) -> Vec<Line<'a>> {
    let is_test_file = is_test_path(path);
    if !is_test_file && !path.ends_with(".rs") {
        return Vec::new();
    }
    let opens_tests =
        |text: &str| text.contains("mod test") && text.ends_with('{') && !text.starts_with("//");
    let mut in_test_module = opens_tests(heading);
    // The declarations that hold the line: their indentation, their name, and whether they are tests.
    let mut open = Vec::from_iter(
        name(&TEST, heading).or(name(&FUNCTION, heading)).map(|name| (0, name, false)),
    );
    let mut lines: Vec<Line> = Vec::new();
    let mut attributes = 0;
    for (indented, is_edited) in source {
        let text = indented.trim();
        let indent = indented.len() - indented.trim_start().len();
        if !text.is_empty() && !text.starts_with([')', '{']) {
            open.retain(|(outer, ..)| *outer < indent);
        }
        in_test_module = opens_tests(text) || in_test_module && !indented.starts_with('}');
        let above = lines.len() - attributes;
        let test = name(&TEST, text).filter(|_| is_test_file);
        let declared = test.or_else(|| name(&FUNCTION, text));
        let declares_test = test.is_some()
            || declared.is_some()
                && lines[above..].iter().any(|line| TEST_ATTRIBUTE.is_match(line.text));
        open.extend(declared.map(|name| (indent, name, declares_test)));
        let is_test_code = is_test_file
            || in_test_module
            || open.iter().any(|(.., is_test)| *is_test)
            || ["assert_eq!", "assert_ne!", "#[ignore"].iter().any(|start| text.starts_with(start));
        let owner = open.last().map(|(_, name, _)| *name);
        if declared.is_some() {
            for attribute in &mut lines[above..] {
                attribute.owner = owner;
                attribute.is_test_code |= is_test_code;
            }
        }
        attributes =
            if declared.is_none() && text.starts_with(['#', '@']) { attributes + 1 } else { 0 };
        lines.push(Line { text, is_edited, is_test_code, owner, declares_test });
    }
    lines
}

fn name<'a>(declaration: &Regex, text: &'a str) -> Option<&'a str> {
    declaration.captures(text)?.iter().skip(1).flatten().next().map(|name| name.as_str())
}
