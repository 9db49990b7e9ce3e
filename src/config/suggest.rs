//! What `init` proposes from the files of a checkout. Nothing is run, and nothing is saved.

use std::path::Path;

use serde_json::Value;

use crate::input::file;
use crate::model::plan::rules::rewrites_files;
use crate::model::reach::reachable;
use crate::sys::git::Git;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Suggestions {
    /// Labels, each used once, with their commands.
    pub checks: Vec<(String, String)>,
    pub setup: Vec<String>,
    /// Lines for `.worktreeinclude`.
    pub worktree_include: Vec<String>,
    pub commit_message: Option<String>,
}

pub fn for_checkout(root: &Path) -> Suggestions {
    let mut survey = Suggester { root, found: Suggestions::default() };
    survey.cargo();
    survey.node();
    survey.python();
    survey.go();
    survey.make();
    Suggestions {
        worktree_include: survey.ignored_settings(),
        commit_message: survey.is_conventional().then(|| "{type}: {subject}".to_owned()),
        ..survey.found
    }
}

struct Suggester<'a> {
    root: &'a Path,
    found: Suggestions,
}

impl Suggester<'_> {
    fn has(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        file::read(&self.root.join(name)).map(|input| input.text).unwrap_or_default()
    }

    fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.text(name)).unwrap_or_default()
    }

    fn has_check(&self, label: &str) -> bool {
        self.found.checks.iter().any(|(taken, _)| taken == label)
    }

    fn check(&mut self, ecosystem: &str, label: &str, command: impl Into<String>) {
        let label =
            if self.has_check(label) { format!("{ecosystem}-{label}") } else { label.to_owned() };
        self.found.checks.push((label, command.into()));
    }

    fn cargo(&mut self) {
        if !self.has("Cargo.toml") {
            return;
        }
        let all =
            if self.toml("Cargo.toml")["workspace"].is_object() { " --workspace" } else { "" };
        if self.has("rustfmt.toml") || self.has(".rustfmt.toml") {
            self.check("cargo", "format", "cargo fmt --all --check");
        }
        if self.has("clippy.toml") || self.has(".clippy.toml") {
            self.check("cargo", "lint", format!("cargo clippy{all} --all-targets -- -D warnings"));
        }
        self.check("cargo", "test", format!("cargo test{all}"));
    }

    fn node(&mut self) {
        let Ok(package) = serde_json::from_str::<Value>(&self.text("package.json")) else { return };
        let (manager, install) = if self.has("pnpm-lock.yaml") {
            ("pnpm", "pnpm install --frozen-lockfile")
        } else if self.has("yarn.lock") && self.has(".yarnrc.yml") {
            ("yarn", "yarn install --immutable")
        } else if self.has("yarn.lock") {
            ("yarn", "yarn install --frozen-lockfile")
        } else if self.has("bun.lock") || self.has("bun.lockb") {
            ("bun", "bun install --frozen-lockfile")
        } else if self.has("package-lock.json") || self.has("npm-shrinkwrap.json") {
            ("npm", "npm ci")
        } else {
            ("npm", "npm install --no-package-lock")
        };
        let needs = ["dependencies", "devDependencies", "workspaces"].map(|key| &package[key]);
        if needs.iter().any(|entry| !entry.is_null()) {
            self.found.setup.push(install.to_owned());
        }
        for (label, names) in [
            ("format", &["format:check", "fmt:check"][..]),
            ("lint", &["lint:check", "lint"]),
            ("typecheck", &["typecheck", "type-check", "check-types"]),
            ("test", &["test:ci", "test"]),
        ] {
            if let Some(name) =
                names.iter().find(|name| script_only_reports(&package["scripts"], name))
            {
                self.check(manager, label, format!("{manager} run {name}"));
            }
        }
    }

    fn python(&mut self) {
        let files =
            ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let settings = files.map(|name| self.text(name)).join("\n");
        let (runner, install) = if self.has("uv.lock") {
            ("uv run --frozen ", Some("uv sync --frozen"))
        } else if self.has("poetry.lock") {
            // Poetry would install the worktree into the environment that the user has active.
            ("env -u VIRTUAL_ENV poetry run ", Some("env -u VIRTUAL_ENV poetry install"))
        } else {
            ("python3 -m ", None)
        };
        self.found.setup.extend(install.map(str::to_owned));
        let tools = &self.toml("pyproject.toml")["tool"];
        if tools["ruff"].is_object() || self.has("ruff.toml") || self.has(".ruff.toml") {
            self.check("python", "lint", format!("{runner}ruff check --no-fix"));
        }
        let ini = ["mypy.ini", ".mypy.ini"].map(|name| self.text(name) + "\n").concat() + &settings;
        let in_toml = || Some(tools["mypy"].as_object()?.keys().map(String::as_str).collect());
        if let Some(keys) = ini_keys(&ini, "[mypy]").or_else(in_toml) {
            // A path would override the project's own choice, which often leaves the tests out.
            let has_choice = keys.iter().any(|key| ["files", "packages", "modules"].contains(key));
            let path = if has_choice { "" } else { " ." };
            self.check("python", "typecheck", format!("{runner}mypy{path}"));
        }
        if settings.contains("pytest") || self.has("pytest.ini") || self.has("conftest.py") {
            self.check("python", "test", format!("{runner}pytest"));
        }
    }

    fn go(&mut self) {
        if self.has("go.mod") {
            self.check("go", "lint", "go vet ./...");
            self.check("go", "test", "go test ./...");
        }
    }

    /// A Makefile mostly wraps the tools above, so it only fills gaps.
    fn make(&mut self) {
        let makefile = self.text("Makefile");
        for target in ["lint", "test", "check"] {
            let label = if target == "check" { "test" } else { target };
            if !self.has_check(label) && target_only_reports(&makefile, target) {
                self.check("make", label, format!("make {target}"));
            }
        }
    }

    /// Untracked files that a program reads its local settings from.
    fn ignored_settings(&self) -> Vec<String> {
        let listing =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let paths = Git::at(self.root).args(listing).paths().unwrap_or_default();
        let is_wanted = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            // Agents work in the worktrees, and have no business with live credentials.
            let is_live = ["prod", "staging", "live"].iter().any(|word| name.contains(word));
            (name == ".env" || name.starts_with(".env.")) && !is_live
        };
        let wanted = paths.iter().filter_map(|path| path.to_str()).filter(is_wanted);
        wanted.map(|path| format!("/{path}")).collect()
    }

    fn is_conventional(&self) -> bool {
        let names =
            self.root.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.into_iter().any(|name| name.to_string_lossy().contains("commitlint"))
            || self.text("package.json").contains("commitlint")
            || self.text(".pre-commit-config.yaml").contains("conventional-pre-commit")
    }
}

/// The keys of the first section of an INI text that has this header.
fn ini_keys<'a>(text: &'a str, header: &str) -> Option<Vec<&'a str>> {
    let mut lines = text.lines().skip_while(|line| line.trim() != header);
    lines.next()?;
    let body = lines.take_while(|line| !line.starts_with('['));
    Some(body.filter_map(|line| Some(line.split_once('=')?.0.trim())).collect())
}

/// Follows the scripts that a script names, and those that npm runs around it.
fn script_only_reports(scripts: &Value, name: &str) -> bool {
    let script = |name: &str| scripts[name].as_str().unwrap_or_default();
    let named = |name: &&str| script(name).split_whitespace().filter(|it| scripts[it].is_string());
    let is_unfit = |script: &str| {
        rewrites_files(script).is_some()
            || script.contains("no test specified")
            || script.contains("--watch")
    };
    let (pre, post) = (format!("pre{name}"), format!("post{name}"));
    let reached = reachable([name, pre.as_str(), post.as_str()], named);
    scripts[name].is_string() && !reached.into_iter().map(script).any(is_unfit)
}

/// Follows the target's prerequisites.
fn target_only_reports(makefile: &str, target: &str) -> bool {
    let from_rule = |name: &str| {
        let head = format!("{name}:");
        makefile.lines().skip_while(move |line| !line.starts_with(&head) || line.contains(":="))
    };
    let needed = |name: &str| from_rule(name).next()?.split([':', '#']).nth(1);
    let reached = reachable([target], |name| needed(name).unwrap_or_default().split_whitespace());
    let recipe = |name| from_rule(name).skip(1).take_while(|line| line.starts_with('\t'));
    let rewrites = |line: &str| rewrites_files(line.trim_start_matches(['\t', '@', '-'])).is_some();
    needed(target).is_some() && !reached.into_iter().flat_map(recipe).any(rewrites)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggest(files: &[(&str, &str)]) -> Suggestions {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(root.path().join(name), text).unwrap();
        }
        Git::at(root.path()).args(["init", "--quiet"]).run().unwrap();
        for_checkout(root.path())
    }

    fn checks(found: &Suggestions) -> Vec<String> {
        found.checks.iter().map(|(label, command)| format!("{label}={command}")).collect()
    }

    #[test]
    fn a_mixed_project_gets_checks_setup_and_its_local_settings() {
        let package = r#"{"scripts": {"test": "vitest run", "lint": "pnpm run tidy", "tidy": "eslint --fix ."},
            "devDependencies": {"@commitlint/cli": "1"}}"#;
        let found = suggest(&[
            ("Cargo.toml", "[workspace] # all crates\n"),
            ("package.json", package),
            ("pnpm-lock.yaml", ""),
            (".gitignore", ".env*\n"),
            (".env", ""),
            (".env.production", ""),
        ]);
        assert_eq!(checks(&found), ["test=cargo test --workspace", "pnpm-test=pnpm run test"]);
        assert_eq!(found.setup, ["pnpm install --frozen-lockfile"]);
        assert_eq!(found.worktree_include, ["/.env"]);
        assert_eq!(found.commit_message.as_deref(), Some("{type}: {subject}"));
    }

    #[test]
    fn mypy_checks_the_files_that_the_project_has_chosen() {
        for (name, text, expected) in [
            ("pyproject.toml", "[tool.mypy]\nfiles = ['src']\n", "mypy"),
            ("pyproject.toml", "[tool]\nmypy.files = ['src']\n", "mypy"),
            ("setup.cfg", "[mypy]\nstrict = true\n[options]\npackages = find:\n", "mypy ."),
        ] {
            let expected = format!("typecheck=python3 -m {expected}");
            assert_eq!(checks(&suggest(&[(name, text)])), [expected]);
        }
    }

    #[test]
    fn a_make_target_that_rewrites_through_a_prerequisite_is_left_out() {
        let found = suggest(&[(
            "Makefile",
            "lint: fmt\n\tgo vet\nfmt:\n\t@gofmt -w .\ntest: a.o\n\t./t\n",
        )]);
        assert_eq!(checks(&found), ["test=make test"]);
        assert_eq!(suggest(&[]), Suggestions::default());
    }
}
