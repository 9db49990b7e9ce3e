"""Adds up the results of `history.py`."""

import json
from pathlib import Path
from typing import Any

from figures import Row, print_table

Result = dict[str, Any]

NO_FIX = "the fix left out"
HUNK_UNDONE = "one hunk undone"
VACUOUS = "the test made vacuous"
SWITCHED_OFF = "an old test switched off"


def load(files: list[Path]) -> list[Result]:
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def report(results: list[Result]) -> None:
    commits = [each for each in results if "real" in each]
    twins = [twin for each in commits for twin in each["twins"]]
    kinds = {
        kind: [twin for twin in twins if twin["kind"] == kind]
        for kind in (NO_FIX, HUNK_UNDONE, VACUOUS, SWITCHED_OFF)
    }
    # Where the real commit is stopped too, stopping its twin proves little.
    clean = [twin for it in commits if it["real"]["outcome"] == "accepted" for twin in it["twins"]]
    groups = kinds | {"all": twins, "those of accepted commits": clean}
    heading = "Twin", "Made", "The suite stops", "Pass the suite", "We stop", "We name", "Missed"
    print_table((*heading, "Caught"), (twin_row(*group) for group in groups.items()))

    names = dict.fromkeys(each["project"] for each in commits)
    projects = {name: [it for it in commits if it["project"] == name] for name in names}
    asked = "Asked: an old test fails", "Asked otherwise", "Of those, no test needs the change"
    rows = (commit_row(*group) for group in (projects | {"all": commits}).items())
    print_table(("Project", "Commits", "Accepted", "Blocked", *asked), rows)


def twin_row(name: str, twins: list[Result]) -> Row:
    outcomes = [twin["outcome"] for twin in twins]
    fail, named, missed = map(outcomes.count, ("fails", "named", "accepted"))
    passing = len(twins) - fail
    counts = len(twins), fail, passing, passing - named - missed, named, missed
    return name, *map(str, counts), share(passing - missed, passing)


def commit_row(name: str, commits: list[Result]) -> Row:
    outcomes = [each["real"]["outcome"] for each in commits]
    accepted, blocked, asked = map(outcomes.count, ("accepted", "blocked", "asked"))
    others = [it for it in commits if it["real"]["outcome"] == "asked" and not it["changesPinned"]]
    twins = [twin for each in others for twin in each["twins"]]
    unshown = sum(twin["kind"] == NO_FIX and twin["outcome"] != "fails" for twin in twins)
    counts = len(commits), accepted, blocked, asked - len(others)
    return (
        name,
        *map(str, counts),
        f"{len(others)} ({share(len(others), len(commits))})",
        str(unshown),
    )


def share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "-"
