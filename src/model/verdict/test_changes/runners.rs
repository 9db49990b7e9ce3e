//! The files through which a change can make a check pass without making the code right.

use std::path::Path;

/// Programs, and how the names of the files begin that tell them what to run.
const SETTINGS: [(&str, &str); 7] = [
    ("npm pnpm yarn bun npx", "package.json .npmrc jest.config. vitest.config. .mocharc"),
    ("jest vitest mocha", "jest.config. vitest.config. .mocharc"),
    ("pytest tox nox", "conftest.py pytest.ini tox.ini noxfile.py setup.cfg pyproject.toml"),
    ("make", "Makefile GNUmakefile makefile"),
    ("just", "justfile Justfile"),
    ("rake rspec", "Rakefile .rspec"),
    ("mvn mvnw gradle gradlew", "pom.xml build.gradle"),
];

/// Whether `command` names the file at `path`, or starts a program that takes orders from it.
pub fn steers(path: &str, command: &str) -> bool {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()<>='\"".contains(c));
    words.map(|word| word.trim_start_matches("./")).any(|word| {
        let starts = |programs: &str| programs.split(' ').any(|program| program == name(word));
        word == path
            || SETTINGS.iter().any(|(programs, files)| starts(programs) && is_among(path, files))
    })
}

/// Such a file has a say even if it is new.
pub fn is_runner_setting(path: &str) -> bool {
    SETTINGS.iter().any(|(_, files)| is_among(path, files))
}

fn is_among(path: &str, files: &str) -> bool {
    files.split(' ').any(|start| name(path).starts_with(start))
}

fn name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}
