use super::*;

fn suggest(files: &[(&str, &str)]) -> Suggestions {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(name), text).unwrap();
    }
    Git::at(root.path()).args(["init", "--quiet"]).run().unwrap();
    for_checkout(root.path())
}

fn checks(found: &Suggestions) -> Vec<String> {
    found.checks.iter().map(|it| format!("{}={}", it.label, it.command)).collect()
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
    let found =
        suggest(&[("Makefile", "lint: fmt\n\tgo vet\nfmt:\n\t@gofmt -w .\ntest: a.o\n\t./t\n")]);
    assert_eq!(checks(&found), ["test=make test"]);
    assert_eq!(suggest(&[]), Suggestions::default());
}

#[test]
fn each_project_in_a_subfolder_is_checked_when_it_or_what_it_uses_changes() {
    let found = suggest(&[
        ("front end/package.json", r#"{"scripts": {"test": "vitest run"}, "dependencies": {}}"#),
        ("front end/package-lock.json", "{}"),
        ("backend/go.mod", "module a\nreplace b => ../libs/b\n"),
        ("backend/testdata/x/go.mod", "module x\n"),
        ("libs/b/b.go", ""),
        ("docs/package.json", r#"{"dependencies": {}}"#),
    ]);
    let expected = [
        "backend-lint=cd backend && go vet ./...",
        "backend-test=cd backend && go test ./...",
        "front-end-test=cd 'front end' && npm run test",
    ];
    assert_eq!(checks(&found), expected);
    assert_eq!(found.checks[1].paths, ["/backend/", "/libs/b"]);
    assert_eq!(found.setup, ["cd 'front end' && npm ci"]);
}

#[test]
fn a_workspace_is_installed_once_and_its_members_follow_their_dependencies() {
    let found = suggest(&[
        ("package.json", r#"{"scripts": {"test": "pnpm -r test", "lint": "eslint ."}}"#),
        ("pnpm-workspace.yaml", ""),
        ("pnpm-lock.yaml", ""),
        (
            "p/app/package.json",
            r#"{"scripts": {"test": "jest", "lint": "x"}, "dependencies": {"@a/ui": "*"}}"#,
        ),
        ("p/ui/package.json", r#"{"name": "@a/ui", "dependencies": {"core": "*"}}"#),
        ("p/core/package.json", r#"{"name": "core"}"#),
        ("p/other/package.json", r#"{"name": "other"}"#),
        ("Cargo.toml", "[workspace]\n"),
        ("crates/a/Cargo.toml", "[package]\n"),
    ]);
    let expected =
        ["test=cargo test --workspace", "lint=pnpm run lint", "app-test=cd p/app && pnpm run test"];
    assert_eq!(checks(&found), expected);
    let paths =
        "/p/app/ /p/ui/ /p/core/ /Cargo.toml /package.json /pnpm-lock.yaml /pnpm-workspace.yaml";
    assert_eq!(found.checks[2].paths.join(" "), paths);
    assert_eq!(found.setup, ["pnpm install --frozen-lockfile"]);
}

#[test]
fn nothing_is_suggested_that_rewrites_files_through_whatever_it_calls() {
    for script in [
        "bun run --filter web lint && true",
        "turbo run lint",
        "npm run lint --workspaces; true",
        "run-p tidy:*",
        "concurrently 'npm:tidy:js'",
        "make pretty",
        "./scripts/tidy",
    ] {
        let root = serde_json::json!({"workspaces": ["web"], "scripts": {"lint": script, "tidy:js": "eslint --fix"}});
        let found = suggest(&[
            ("package.json", &root.to_string()),
            ("web/package.json", r#"{"scripts": {"lint": "biome check --write ./"}}"#),
            (
                "Makefile",
                "P ?= npx prettier\npretty:\n\t$(P) \\\n\t  --write .\ncheck:\n\t$(MAKE) pretty\n",
            ),
            ("scripts/tidy", "#!/bin/sh\ncargo fmt\n"),
        ]);
        assert_eq!(checks(&found), [""; 0], "{script}");
    }
}
