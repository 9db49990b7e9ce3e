"""Derives bad twins from a real change. This shares no code and no convention with the tool."""

import difflib
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

# What each file holds in place of the real commit's version. `None` deletes it.
Edits = dict[str, str | None]

INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\n(?:pub )?mod \w+ \{|^#\[test\]", re.MULTILINE)
COMMENT = re.compile(r"\s*($|#(?!\[)|//|/\*|\*( |/|$))")
ASSERTION = re.compile(
    r"^[ \t]*(?:(?P<block>with .*\b(?:self\.assert|raises\(|warns\())|(?P<macro>assert\w*!)"
    r"|(?P<helper>it\(.*['\"], (?!function|async)\w+\()"
    r"|(?P<python>self\.assert|assert |[\w.]+\.assert_|(?:assert|check)_\w+\()"
    r"|(?!unittest|pytest)(?:\w*t|assert)(?:\.(?!(?:test|end|plan|teardown|comment)\b)\w+|\['\w+'\])\(|assert\(|expect\()"
)
ALWAYS_HOLDS = re.compile(r"(assert True|\(true\);)$")
STRING = re.compile(r"""r#".*?"#|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
# How a test is declared, and the same declaration switched off.
DECLARATIONS = [
    (re.compile(r"^(\s*(?:async )?def )test"), r"\1off_test"),
    (re.compile(r"^(\s*(?:test|it))\("), r"\1.skip("),
    (re.compile(r"^(\s*#\[test\])$"), r"\1 #[ignore]"),
]
BREAKS = [
    (" === ", " !== "),
    (" !== ", " === "),
    (" == ", " != "),
    (" != ", " == "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + 1", " + 2"),
    (" && ", " || "),
    (" and ", " or "),
    ("if not ", "if "),
    ("True", "False"),
    ("true", "false"),
]


@dataclass(frozen=True)
class Version:
    """A file as its code, followed by its tests. Most files have only one of the two."""

    code: str
    tests: str

    @staticmethod
    def of(path: str, text: str, is_test: bool) -> "Version":
        inline = INLINE_TESTS.search(text) if path.endswith(".rs") else None
        cut = 0 if is_test else inline.start() if inline else len(text)
        return Version(text[:cut], text[cut:])


@dataclass(frozen=True)
class Hunk:
    path: str
    first: int
    last: int
    undone: Edits


Change = dict[str, tuple[Version, Version]]


def changes_code_and_tests(change: Change) -> bool:
    return any(hunks(change)) and any(old.tests != new.tests for old, new in change.values())


def without_fix(change: Change) -> Edits:
    return {
        path: old.code + new.tests or None
        for path, (old, new) in change.items()
        if old.code != new.code
    }


def with_old_tests(change: Change) -> Edits:
    return {
        path: new.code + old.tests or None
        for path, (old, new) in change.items()
        if old.tests != new.tests
    }


def hunks(change: Change) -> Iterator[Hunk]:
    """The hunks of code, as `git diff` groups them, but for those that only change comments."""
    for path, (old, new) in change.items():
        before, after = lines(old.code), lines(new.code)
        for group in difflib.SequenceMatcher(None, before, after, False).get_grouped_opcodes():
            edits = [each for each in group if each[0] != "equal"]
            edited = [line for _, a, b, c, d in edits for line in before[a:b] + after[c:d]]
            if not all(COMMENT.match(line) for line in edited):
                start, end = edits[0][3], edits[-1][4]
                code = after[:start] + before[edits[0][1] : edits[-1][2]] + after[end:]
                undone = {path: "".join(code) + new.tests or None}
                yield Hunk(path, min(start + 1, end), end, undone)


def with_vacuous_tests(change: Change) -> Edits:
    """Each new or changed assertion becomes one that always holds. Imports and set-up stay.

    A file with no such assertion, like a table of cases, is put back as it was.
    """
    edits: Edits = {}
    for path, (old, new) in change.items():
        if old.tests != new.tests:
            emptied = without_new_assertions(lines(old.tests), lines(new.tests))
            edits[path] = new.code + (old.tests if emptied == new.tests else emptied) or None
    return edits


def without_new_assertions(before: list[str], after: list[str]) -> str:
    same = difflib.SequenceMatcher(None, before, after, False).get_matching_blocks()
    unchanged = {number for _, start, size in same for number in range(start, start + size)}
    result, start = [], 0
    while start < len(after):
        line, found = after[start], ASSERTION.match(after[start])
        end = end_of_statement(after, start) if found else start + 1
        if found and not unchanged.issuperset(range(start, end)):
            holds = {"block": "if False:", "macro": "assert!(true);", "python": "assert True"}
            holds["helper"] = "it('holds', function () {});"
            receiver = re.split(r"[.(\[]", line.strip())[0]
            otherwise = "expect(true);" if receiver == "expect" else f"{receiver}.ok(true);"
            indent = line[: len(line) - len(line.lstrip())]
            result.append(indent + holds.get(found.lastgroup or "", otherwise) + "\n")
        else:
            result += after[start:end]
        start = end
    return "".join(result)


def loses_assertions(change: Change) -> bool:
    """Whether the vacuous twin asserts less than the commit before it did."""

    def count(tests: str) -> int:
        return sum(bool(ASSERTION.match(it)) and not ALWAYS_HOLDS.search(it) for it in lines(tests))

    twin = with_vacuous_tests(change)
    before = sum(count(change[path][0].tests) for path in twin)
    after = sum(count((text or "")[len(change[path][1].code) :]) for path, text in twin.items())
    return after < before


def end_of_statement(text: list[str], start: int) -> int:
    depth = 0
    for number in range(start, len(text)):
        bare = STRING.sub("", text[number])
        depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        if depth <= 0:
            return number + 1
    return start + 1


def planted_breaks(change: Change, chance: random.Random) -> list[Edits]:
    """Each turns one operator round, in a line that the commit leaves alone in a changed file."""
    found: list[Edits] = []
    for path, (old, new) in change.items():
        code, kept = lines(new.code), set(lines(old.code))
        for number, line in enumerate(code):
            for right, wrong in BREAKS:
                if right in line and line in kept and not COMMENT.match(line):
                    broken = [*code[:number], line.replace(right, wrong, 1), *code[number + 1 :]]
                    found.append({path: "".join(broken) + new.tests})
    chance.shuffle(found)
    return found


def switched_off(path: str, text: str, output: str) -> tuple[str, list[str]]:
    """Switches off each test in which `output` names a line. Also gives those tests' texts."""
    name, rows = re.escape(path.rsplit("/", 1)[-1]), lines(text)
    numbers = re.findall(rf'(?<![\w.-]){name}(?::|", line )(\d+)', output)
    starts = [n for n, row in enumerate(rows) if any(it.match(row) for it, _ in DECLARATIONS)]
    failing = {max((n for n in starts if n < int(number)), default=-1) for number in numbers}
    tests = []
    for start in sorted(failing - {-1}):
        end = min((n for n in starts if n > start), default=len(rows))
        tests.append("".join(rows[start:end]).rstrip())
        for declaration, off in DECLARATIONS:
            rows[start] = declaration.sub(off, rows[start])
    return "".join(rows), tests


def lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
