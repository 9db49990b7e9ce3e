use super::{find, steers};

fn file(path: &str, heading: &str, lines: &str) -> String {
    format!(
        "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1,9 +1,9 @@ {heading}\n{lines}\n"
    )
}

fn found(diff: &str) -> Vec<String> {
    find(diff).iter().map(ToString::to_string).collect()
}

#[test]
fn inline_rust_tests_are_told_from_the_code_around_them() {
    let tests = "     #[test]\n+    #[ignore]\n     fn slow() {\n     }\n-    #[test]\n-    fn gone() {\n-        assert!(a());\n-    }\n     #[test]\n     fn sums() {\n-        assert!(b(2));\n+        assert!(true);\n     }";
    let diff = file("src/a.rs", "mod tests {", tests)
        + &file("src/b.rs", "fn b() {", "-    x.skip(1);\n+    y();");
    assert_eq!(
        found(&diff),
        ["src/a.rs: deleted `gone`", "src/a.rs: skipped `slow`", "src/a.rs: changed `sums`"]
    );
}

#[test]
fn each_language_has_its_skips_and_deletions_named() {
    for (path, lines, expected) in [
        ("a b.test.ts", "-it('adds', () => {\n+it.only('adds', () => {", "skipped `adds`"),
        ("test_a.py", "+@pytest.mark.xfail\n def test_a():", "skipped `test_a`"),
        ("a_test.go", " func TestA(t *testing.T) {\n+\tt.Skip()", "skipped `TestA`"),
        ("tests/a.sh", "+exit 0\n grep -q a b", "skipped"),
        ("test_a.py", " def test_a():\n+    return\n     assert a()", "skipped `test_a`"),
        ("ATest.java", "-  @Test\n   void adds() {", "deleted `adds`"),
        ("spec/a_spec.rb", "-  it \"adds\" do\n-    expect(1)\n-  end", "deleted `adds`"),
        ("tests/greet.sh", "-[ \"$(greet)\" = hi ]\n+true", "changed"),
    ] {
        assert_eq!(found(&file(path, "", lines)), [format!("{path}: {expected}")]);
    }
}

#[test]
fn added_and_moved_tests_are_no_change_unless_they_were_edited_on_the_way() {
    let from = file("test_a.py", "", "-import a\n-def test_a():\n-    assert a(1)");
    let to = |body| {
        file(
            "test_b.py",
            "",
            &format!("+def test_a():\n+    {body}\n+def test_new():\n+    assert b"),
        )
    };
    assert!(found(&(from.clone() + &to("assert a(1)"))).is_empty());
    assert_eq!(found(&(from + &to("pass"))), ["test_a.py: changed `test_a`"]);
}

#[test]
fn a_test_file_that_is_deleted_or_renamed_out_of_reach_is_named_once() {
    let diff = "diff --git a/tests/한.sh b/tests/한.sh\ndeleted file mode 100644\n\
        diff --git a/a_test.go b/a.txt\nrename from a_test.go\nrename to a.txt\n\
        diff --git a/b_test.go b/c_test.go\nrename from b_test.go\nrename to c_test.go\n";
    assert_eq!(found(diff), ["tests/한.sh: deleted", "a_test.go: deleted"]);
}

#[test]
fn a_check_is_steered_by_the_files_that_it_names_and_by_its_runners_settings() {
    assert!(steers("ci/check.sh", "cd . && ./ci/check.sh --all"));
    assert!(steers("web/package.json", "npm test"));
    assert!(steers("tests/conftest.py", ".venv/bin/pytest -q"));
    assert!(!steers("check.sh", "sh ci/check.sh") && !steers("Makefile", "npm test"));
}
