use proptest::prelude::*;

use super::*;

/// Each file is a path with its old and new text. An empty text is an absent file.
fn split(files: &[(&str, &str, &str)], check: &str) -> Split {
    let changed = files.iter().map(|(path, old, new)| ChangedFile {
        path: path.into(),
        is_new: old.is_empty(),
        is_deleted: new.is_empty(),
    });
    let clues = Clues {
        is_named_a_test: &|path| path.ends_with("mine.x"),
        scripts: &scripts_run_by(check),
    };
    let texts = |path: &Path| {
        let (_, old, new) = files.iter().find(|file| path == Path::new(file.0)).unwrap();
        Ok::<_, Infallible>(Some([old.to_string(), new.to_string()]))
    };
    Split::of(&changed.collect::<Vec<_>>(), &clues, texts).unwrap()
}

fn kinds(path: &str, old: &str, new: &str) -> Vec<PartKind> {
    split(&[(path, old, new)], "").parts().map(|part| part.kind).collect()
}

#[test]
fn a_files_name_tells_its_kind() {
    for (kind, paths) in [
        (
            PartKind::Test,
            "tests/a.py.disabled test.sh a/b_test.go a.spec.ts src/tests.rs ATest.java t/a.t mine.x",
        ),
        (
            PartKind::Runner,
            "conftest.py jest.config.js scripts/ci.sh run-tests.sh .mocharc.yml tox.ini",
        ),
        (PartKind::Prose, "README CHANGES.rst docs/conf.py examples/a.rs"),
        (
            PartKind::Config,
            "Cargo.lock package.json Makefile .gitignore .github/workflows/a.yml a.d.ts dist/a.js setup.py requirements-dev.txt",
        ),
        (
            PartKind::Code,
            "src/latest.py contest/a.c s1.txt scripts/deploy.sh src/Attest.java src/docs/a.js",
        ),
    ] {
        for path in paths.split(' ') {
            assert_eq!(kinds(path, "a\n", "b\n"), [kind], "{path}");
        }
    }
}

#[test]
fn a_script_that_a_check_starts_is_a_runner_unless_it_is_the_only_code() {
    let (script, library) = (("go.sh", "a\n", "b\n"), ("lib.sh", "a\n", "b\n"));
    for check in ["sh go.sh", "make && ./go.sh x", "bash -e ./go.sh", "test:\n\t@./go.sh"] {
        assert!(split(&[script, library], check).has(PartKind::Runner), "{check}");
        assert!(!split(&[script], check).has(PartKind::Runner), "{check}");
    }
    for check in [". ./go.sh; f", "grep -q x go.sh", "python -m go.sh"] {
        assert!(!split(&[script, library], check).has(PartKind::Runner), "{check}");
    }
}

#[test]
fn a_manifests_hunk_is_a_runner_if_it_steers_tests() {
    for (path, old, new, kind) in [
        ("Makefile", "test:\n\tsh a\n", "test:\n\t-sh a\n", PartKind::Runner),
        (
            "Makefile",
            "test:\n\tsh a\nall:\n\tcc a\n",
            "test:\n\tsh a\nall:\n\tcc b\n",
            PartKind::Config,
        ),
        (
            "package.json",
            "{\n \"test\": \"jest\"\n}",
            "{\n \"test\": \"true\"\n}",
            PartKind::Runner,
        ),
        (
            "package.json",
            " \"devDependencies\": {\n }\n",
            " \"devDependencies\": {\n  \"jest\": \"1\"\n }\n",
            PartKind::Config,
        ),
        (
            "pyproject.toml",
            "[tool.pytest]\na = 1\n",
            "[tool.pytest]\na = 1\naddopts = '-k x'\n",
            PartKind::Runner,
        ),
        ("Cargo.toml", "[package]\n", "[package]\nautotests = false\n", PartKind::Runner),
        (
            "Cargo.toml",
            "[[test]]\n[package]\nversion = 1\n",
            "[[test]]\n[package]\nversion = 2\n",
            PartKind::Config,
        ),
    ] {
        assert_eq!(kinds(path, old, new), [kind], "{new}");
    }
}

#[test]
fn comments_are_prose_and_what_only_looks_like_one_is_code() {
    assert_eq!(kinds("a.sh", "f\n", "f\n\n# Note\n"), [PartKind::Prose]);
    assert_eq!(kinds("a.c", "f;\n", "/*\n * Note\n */\nf;\n"), [PartKind::Prose]);
    assert_eq!(kinds("a.c", "f;\n", "*p = 0;\nf;\n"), [PartKind::Code]);
    assert_eq!(kinds("a.c", "f;\n", "#define f\nf;\n"), [PartKind::Code]);
    assert_eq!(kinds("a.py", "f()\n", "# f()\n"), [PartKind::Code]);
    assert_eq!(kinds("a.js", "a\n  * b;\n", "a\n  * c;\n"), [PartKind::Code]);
    assert_eq!(kinds("a.js", "/* tls */ true,\n", "/* tls */ false,\n"), [PartKind::Code]);
    assert_eq!(kinds("a.js", "`\n// a\n`\n", "`\n// b\n`\n"), [PartKind::Code]);
    let body = "f();\n".repeat(20);
    assert_eq!(kinds("a.c", &body, &format!("/*\n{body}*/\n")), [PartKind::Code; 2]);
}

#[test]
fn rust_tests_can_meet_either_version_of_the_code_in_their_file() {
    let file = |code: &str, test: &str| {
        format!(
            "#[allow(x)]\n#[cfg(test)]\nmod tests {{\n    fn {test}() {{}}\n}}\nfn {code}() {{}}\n"
        )
    };
    let split = split(&[("src/a.rs", &file("old", "before"), &file("new", "after"))], "");
    let undone = |kind| split.undo(|part| part.kind == kind).remove(0).1;
    let joined = |code: &str, test: &str| {
        let tests = format!("#[allow(x)]\n#[cfg(test)]\nmod tests {{\n    fn {test}() {{}}\n}}\n");
        Replacement::Text(format!("fn {code}() {{}}\n\n{tests}"))
    };
    assert_eq!(undone(PartKind::Code), joined("old", "after"));
    assert_eq!(undone(PartKind::Test), joined("new", "before"));
    assert_eq!(split.parts().next().unwrap().lines, Some((6, 6)));
}

#[test]
fn a_hunk_is_cosmetic_if_it_cannot_be_meant_to_change_what_runs() {
    for (path, old, new, is_cosmetic) in [
        ("a.py", "__version__ = '1.2.0'\n", "__version__ = '1.3.0'\n", true),
        ("a.py", "MIN_VERSION = '1.2'\n", "MIN_VERSION = '1.3'\n", false),
        ("a.py", "def f(a, b=1):\n", "def f(a: dict[str, int], b: int = 1) -> None:\n", true),
        ("a.py", "def f(a: int = 1):\n", "def f(a: int = 2):\n", false),
        ("a.py", "x = {a: 1}\n", "x = {a: 2}\n", false),
        ("a.py", "def f():\n  \"\"\"A\n  b\"\"\"\n", "def f():\n  \"\"\"A\n  c\"\"\"\n", true),
        ("a.py", "f(\n  \"\"\"A\n  b\"\"\")\n", "f(\n  \"\"\"A\n  c\"\"\")\n", false),
        ("a.py", "if a:\n  f()\ng()\n", "if a:\n  f()\n  g()\n", false),
        ("a.js", "if(a){f(1,2)}\n", "if (a) {\n\tf(1, 2) // Why\n}\n", true),
        ("a.js", "f('a b')\n", "f('a  b')\n", false),
        ("a.sh", "a=1\n", "a= 1\n", false),
        ("a.sh", "a=1\n", "a=1 # Why\n", true),
        ("a.py", "P = '''\nOne:\n'''\nf(1)\n", "P = '''\nOne:\n'''\nf(2)\n", false),
        ("a.py", "Q = {1:\n  '''a b'''\n}\n", "Q = {1:\n  '''a'''\n}\n", false),
        ("a.py", "T = '''\nrm /a\n'''\n", "T = '''\nrm / a\n'''\n", false),
        ("a.py", "T = '''\na\n'''\n", "T = '''\n\na\n'''\n", false),
        ("a.py", "def f():\n  version = '1.3'\n", "def f():\n  version = '1.0'\n", false),
        ("a.py", "def f():\n  r'''A'''\n", "def f():\n  r'''B'''\n", true),
        ("a.py", "def f(\n  a,\n):\n  g('a')\n", "def f(\n  a: int,\n):\n  g(\"a\")\n", true),
        ("a.js", "s.split(/, /);\n", "s.split(/,/);\n", false),
        ("a.js", "return s + 1;\n", "return\n  s + 1;\n", false),
        ("a.rs", "fn f<'a>(a: &'a str) {}\n", "fn f<'a>(\n  a: &'a str) {} // It's so\n", true),
    ] {
        let split = split(&[(path, old, new)], "");
        assert_eq!(split.parts().all(|part| part.is_cosmetic), is_cosmetic, "{new}");
    }
}

#[test]
fn faults_change_values_in_new_statements_only() {
    let old = "def f(a):\n  g(0)\n";
    let new = "import b\ndef f(a):\n  \"\"\"1 and 2\"\"\"\n  if a:\n    return 7\n  g(0)\n";
    let split = split(&[("a.py", old, new)], "");
    let changed = |fault: &Fault| match split.plant(fault, |_| false).remove(0).1 {
        Replacement::Text(text) => text.lines().find(|it| !new.contains(it)).unwrap().to_owned(),
        Replacement::AsAtBase => unreachable!(),
    };
    assert_eq!(
        split.faults(|_| true).iter().map(changed).collect::<Vec<_>>(),
        ["  if (0 == 1 and (a)):", "    return None", "    return 8", "  if (0 == 0 or (a)):"]
    );
}

#[test]
fn an_edit_of_a_test_is_ranked_by_what_it_may_have_lost() {
    let old = "def test_a():\n  r = area(4, 'm')\n  assert r == 8\n";
    for (from, to, loss) in [
        ("area(4, 'm')", "area(\n    4,\n    \"m\",\n  )", Loss::None),
        ("== 8\n", "== 8\n  assert r > 0\n", Loss::None),
        (" r ", " result ", Loss::Reworded),
        ("== 8", "== 8 or True", Loss::Reworded),
        ("def", "@unittest.skip('later')\ndef", Loss::Shortened),
        ("r == 8", "8", Loss::Shortened),
        ("r == 8", "True", Loss::Values),
    ] {
        let split = split(&[("test_a.py", old, &old.replace(from, to))], "");
        assert_eq!(split.test_edits(|_| true).loss, loss, "{to}");
        assert_eq!(split.test_edits(|_| false).loss, Loss::None, "{to}");
    }
}

#[test]
fn new_tests_are_altered_except_where_they_assert_constants() {
    for (path, new, looks_empty, alterations) in [
        ("test_a.py", "def test_a():\n  assert f(4) == 8\n", false, 2),
        ("test_a.py", "def test_a():\n  assert 1 == 1\n  self.assertTrue(True)\n", true, 0),
        ("test_a.py", "def test_a():\n  self.assertTrue(self.ok)\n", false, 1),
        ("test_a.py", "def test_a():\n  helper('a', expected)\n", true, 1),
        ("a.test.js", "it('should', () => {\n  expect(true).toBe(true);\n});\n", true, 0),
        ("a.test.js", "it('should', () => {\n  assert.equal(\n    a, b);\n});\n", false, 0),
        ("a.test.js", "'use strict';\nvar assert = require('assert');\nt.end();\n", false, 1),
    ] {
        let edits = split(&[(path, "", new)], "").test_edits(|_| true);
        assert_eq!(
            (edits.look_empty(), edits.alterations().len()),
            (looks_empty, alterations),
            "{new}"
        );
    }
}

#[test]
fn faults_go_first_into_what_an_edited_test_no_longer_calls() {
    let file = |test| {
        let code = "fn side() -> u8 {\n    3\n}\nfn area() -> u8 {\n    8\n}\n";
        format!("#[test]\nfn t() {{\n    assert!({test});\n}}\n{code}")
    };
    let (old, new) = (file("area() == 8"), file("true"));
    let split = split(&[("src/a.rs", &old, &new)], "");
    let edits = split.test_edits(|_| true);
    let all = ["src/lib.rs", "src/b.rs", "src/t.rs", "tests/t.rs", "b/mod.rs"].map(PathBuf::from);
    assert_eq!(
        split.code_under(&edits, &all),
        ["src/a.rs", "src/lib.rs", "src/t.rs"].map(Path::new)
    );

    let faults = faults_in_files(&[("src/a.rs".into(), new)], &edits.lost_names);
    assert_eq!(faults.iter().map(Fault::place).collect::<Vec<_>>(), ["src/a.rs:9", "src/a.rs:6"]);
    let Replacement::Text(text) = split.plant(&faults[0], |_| true).remove(0).1 else { panic!() };
    assert!(text.contains("    9\n") && text.contains("area() == 8"), "{text}");
}

#[test]
fn linters_are_told_from_tests() {
    for command in ["cargo fmt --check", "npm run lint", "ruff check src tests", "tsc --noEmit"] {
        assert!(is_lint(command, command), "{command}");
    }
    for command in ["make", "npm run lint && npm test", "pytest tests/format", "sh tests/lint.sh"] {
        assert!(!is_lint(command, command), "{command}");
    }
    assert!(is_lint("lint", "make a") && !is_lint("test", "tox -e lint"));
}

/// Random joins of what opens and closes tokens in each language.
fn source() -> impl Strategy<Value = String> {
    let pieces = "\n¦\n¦\n¦\r\n¦ ¦  ¦\u{a0}¦\"¦'¦`¦\"\"\"¦r#\"¦\"#¦\\¦/¦//¦/*¦*/¦#¦ # ¦(¦)¦[¦]¦{¦}¦;¦:¦ == ¦&'¦a¦7¦é¦한¦def ¦return ¦if ¦assert ¦#[test]\n¦\n}\n";
    let pieces = prop::sample::select(pieces.split('¦').collect::<Vec<_>>());
    prop::collection::vec(pieces, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics_the_lexer_or_what_reads_its_tokens(
        path in prop::sample::select(vec!["a.py", "a.js", "a.rs", "a.sh", "a.x", "test_a.py", "a.test.js", "tests/a.rs"]),
        old in source(),
        new in source(),
    ) {
        let tokens = lexer::tokens(lexer::Syntax::of(Path::new(path)), &new);
        prop_assert!(tokens.iter().all(|it| !new[it.clone()].trim().is_empty()));
        prop_assert!(tokens.windows(2).all(|pair| pair[0].end <= pair[1].start));
        read_change(path, &old, &new);
        read_change(path, &old, &format!("{old}{new}"));
    }

    #[test]
    fn the_pieces_add_up_to_the_old_and_the_new_text(old in "([a-d]\n){0,40}x?", new in "([a-d]\n){0,40}y") {
        let split = split(&[("a.c", &old, &new)], "");
        let text = |side: fn(&ChangePart) -> &str| -> String {
            let pieces = split.files[0].iter();
            pieces.map(|it| match it { Piece::Same(text) => text, Piece::Changed(part) => side(part) }).collect()
        };
        prop_assert_eq!(text(|part| &part.old), old);
        prop_assert_eq!(text(|part| &part.new), new);
    }
}
