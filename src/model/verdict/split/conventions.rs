//! What a file or a command is for, as far as its name tells.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::PartKind;
use crate::model::scope::{is_manifest_or_lock, normalise};

/// The first row that matches a path decides.
const NAMES: [(PartKind, &str); 11] = [
    (PartKind::Runner, r"^run[-_]?tests?(\.\w+)?$"),
    (
        PartKind::Test,
        r"(?i)(^|/)(tests?|specs?|e2e|testdata|test[-_]\w+|\w+[-_.]tests|fixtures|__(tests|mocks|snapshots|fixtures)__)/",
    ),
    (
        PartKind::Prose,
        r"(?i)\.(md|markdown|rst|adoc|rdoc)$|(^|/)(readme|licen[cs]e|copying|notice|authors|changes|changelog|history|news)(\.txt)?$",
    ),
    (
        PartKind::Test,
        r"(^|/)(tests?|test[-_][^/]+|[^/]+[-_.](tests?|spec|test-d))\.\w+$|\w(Tests?|Spec|IT)\.(java|kt|scala|groovy|cs|swift|php)$|\.(snap|bats|t)$",
    ),
    (
        PartKind::Runner,
        r"(^|/)(conftest\.py|noxfile\.py|pytest\.ini|tox\.ini|phpunit\.xml(\.dist)?|\.(mocharc|taprc|rspec|nycrc|c8rc|coveragerc)[^/]*|nextest\.toml)$",
    ),
    (
        PartKind::Runner,
        r"(^|/)(jest|vitest|karma|playwright|cypress|ava)\.[^/]+$|(^|/)setupTests\.\w+$",
    ),
    (
        PartKind::Runner,
        r"^((scripts?|tools|ci|\.ci)/([^/]*[-_])?(tests?|ci|check)\b[^/]*|\.?ci/.*)$",
    ),
    (PartKind::Prose, r"^(docs?|documentation|examples?|benches|benchmarks?|man)/"),
    (
        PartKind::Config,
        r"(^|/)\.[^/]+$|^\.[^/]+/|\.(pyi|d\.[cm]?ts)$|(^|/)(py\.typed|setup\.(cfg|py)|requirements[^/]*\.txt|MANIFEST\.in|tsconfig[^/]*\.json)$",
    ),
    (PartKind::Config, r"^dist/|\.min\.(js|css)$"),
    (PartKind::Config, RUNNER_FILES),
];

/// Files in which a project says what its `test` command does, among other things.
const RUNNER_FILES: &str = r"(^|/)((GNU)?[mM]akefile|[jJ]ustfile|Taskfile\.ya?ml|Rakefile|package\.json|composer\.json|CMakeLists\.txt)$";

static BY_NAME: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(NAMES.map(|(_, pattern)| pattern)).expect("they are valid"));

pub fn kind_of(path: &Path) -> PartKind {
    match BY_NAME.matches(&path.to_string_lossy()).iter().next().map(|row| NAMES[row].0) {
        Some(kind) => kind,
        None if is_manifest_or_lock(path) => PartKind::Config,
        None => PartKind::Code,
    }
}

/// Whether a program wrote the file, so that a reader should come to it last.
pub fn is_generated(path: &str) -> bool {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        let locks =
            r"[.-]lock(file|\.json|\.yaml|\.hcl)?$|(^|/)(go(\.work)?\.sum|npm-shrinkwrap\.json)$";
        let folders = r"(^|/)(dist|vendor|node_modules|generated|__generated__)/";
        let endings = r"\.(min\.js|min\.css|js\.map|css\.map|snap|pb\.(?-u:\w+))$|_pb2\.pyi?$|[._](generated|gen)\.(?-u:\w+)$";
        Regex::new(&[locks, folders, endings].join("|")).expect("it is valid")
    });
    GENERATED.is_match(path)
}

fn is_runner_file(path: &Path) -> bool {
    BY_NAME.matches(&path.to_string_lossy()).matched(NAMES.len() - 1)
}

/// Whether some hunks of this file may decide which tests run. A lock file is undone whole.
pub fn may_hold_runner(path: &Path, kind: PartKind) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_lock = name.contains("lock") || name.ends_with(".sum");
    kind == PartKind::Config
        && !is_lock
        && (is_runner_file(path) || is_manifest_or_lock(path) || name == "setup.cfg")
}

/// The files that shell text starts as scripts, such as `ci.sh` in `sh ci.sh` or `./ci.sh`.
pub fn scripts_run_by(shell: &str) -> Vec<PathBuf> {
    static STARTED: LazyLock<Regex> = LazyLock::new(|| {
        let interpreter =
            r"\b(?:sh|bash|zsh|python[\d.]*|node|ruby|perl|php)\s+(?:-[A-Z]+\s+|-[eux]+\s+)*";
        let first_word = r#"(?m:^|[;&|("@])\s*\./"#;
        Regex::new(&format!(r"(?:{interpreter}|{first_word})(\w[\w./-]*|\./[\w./-]+)"))
            .expect("it is valid")
    });
    STARTED.captures_iter(shell).map(|found| normalise(&found[1]).into()).collect()
}

/// Whether shell text starts a test script or a well-known test runner.
pub fn starts_tests(shell: &str) -> bool {
    static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b((py|unit|c|vi|(cargo|go|npm|pnpm|yarn|make) )test|jest|mocha|rspec)\b")
            .expect("it is valid")
    });
    RUNNER.is_match(shell) || scripts_run_by(shell).iter().any(|it| kind_of(it) == PartKind::Test)
}

/// Whether a check only reads the code, and so says nothing about what it does.
pub fn is_lint(label: &str, command: &str) -> bool {
    static LINT: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"\w*lint|fmt|format|clippy|ruff|flake8|black|prettier|mypy|pyright|shellcheck|type-?check|types|noEmit|vet";
        Regex::new(&format!(r"\b({names})\b( |$)")).expect("it is valid")
    });
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(\w*test|jest|mocha|rspec)\b( |$)|\btests?[-_./]\S*sh\b")
            .expect("it is valid")
    });
    match label == command {
        true => LINT.is_match(command) && !TEST.is_match(command) && !command.contains("grep"),
        false => LINT.is_match(label) || (!TEST.is_match(label) && is_lint(command, command)),
    }
}
