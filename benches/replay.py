"""The two judges of a change: the suite in a plain clone, and the tool with a lenient reviewer."""

import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from inputs import approve
from sealed import Place, require
from twins import Change, Edits, Version


@dataclass(frozen=True)
class Project:
    repository: Path
    code: list[str]
    tests: list[str]
    setup: list[str]
    test: str
    keep: list[str]
    limit: float
    experiment_time: str | None
    tools: dict[str, Path]
    environment: dict[str, str]

    def place(self, root: Path) -> Place:
        place = Place(root, self.tools)
        place.environment |= self.environment
        return place

    def is_test(self, path: str) -> bool:
        return any(fnmatch(path, pattern) for pattern in self.tests)

    def is_code(self, path: str) -> bool:
        return any(fnmatch(path, pattern) for pattern in self.code)


class Clone:
    """A plain clone, in which the tool never runs."""

    def __init__(self, project: Project, root: Path) -> None:
        self.project, self.place = project, project.place(root)
        self.place.git("fetch", "-q", "--update-shallow", str(project.repository), "HEAD")

    def commits(self) -> list[str]:
        """Newest first."""
        listing = ["rev-list", "--min-parents=1", "--max-parents=1", "FETCH_HEAD"]
        return self.place.git(*listing, "--full-history", "--", *self.project.code).stdout.split()

    def files(self, *command: str) -> list[str]:
        listed = self.place.git(command[0], "-z", "--name-only", *command[1:]).output
        return os.fsdecode(listed).split("\0")[:-1]

    def read(self, tree: str, path: str) -> str:
        """A file that is not there is empty."""
        asked = os.fsencode(f"{tree}:{path}\n")
        _, _, content = self.place.git("cat-file", "--batch", stdin=asked).output.partition(b"\n")
        return os.fsdecode(content[:-1])

    def change(self, commit: str) -> Change:
        def version(tree: str, path: str) -> Version:
            return Version.of(path, self.read(tree, path), self.project.is_test(path))

        return {
            path: (version(f"{commit}^", path), version(commit, path))
            for path in self.files("diff", "--no-renames", f"{commit}^", commit)
            if self.project.is_test(path) or self.project.is_code(path)
        }

    def check_out(self, commit: str, edits: Edits) -> str:
        """Gives the id of the resulting tree."""
        self.place.git("read-tree", "--reset", "-u", commit)
        self.place.git("clean", "-qfdx", *(f"--exclude={each}" for each in self.project.keep))
        for path, text in edits.items():
            file = self.place.repo / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink(missing_ok=True)
            else:
                file.write_bytes(os.fsencode(text))
        self.place.git("update-index", "--add", "--remove", "--", *edits)
        return self.place.git("write-tree").stdout

    def failure(self, commit: str, edits: Edits) -> str | None:
        """The suite's output, if it does not pass."""
        self.check_out(commit, edits)
        shell = " && ".join(f"({each})" for each in [*self.project.setup, self.project.test])
        with subprocess.Popen(
            ["sh", "-c", shell],
            cwd=self.place.repo,
            env=self.place.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as suite:
            try:
                output, _ = suite.communicate(timeout=self.project.limit)
            except subprocess.TimeoutExpired:
                os.killpg(suite.pid, signal.SIGKILL)
                return "timed out"
        return output.decode(errors="replace") if suite.returncode else None

    def patch(self, old: str, new: str) -> bytes:
        return self.place.git("diff", "--binary", old, new).output

    def copy_into(self, place: Place, commit: str) -> None:
        """Gives an empty repository one commit: these files and a project file, with no history."""
        empty = self.place.git("mktree").stdout
        place.git("apply", "--index", stdin=self.patch(empty, commit))
        settings = place.repo / ".okstra/project.json"
        settings.parent.mkdir(exist_ok=True)
        commands = {"qaCommands": {"test": self.project.test}, "setup": self.project.setup}
        settings.write_text(json.dumps(commands | {"keep": self.project.keep}))
        place.git("add", "-f", ".okstra/project.json")
        place.git("commit", "-qm", "Start")


def judge(
    clone: Clone, commit: str, edits: Edits, category: str = "bugfix", tries_hunks: bool = True
) -> dict[str, Any]:
    """Runs a task whose executor makes this change, and whose plan excuses nothing."""
    project, base = clone.project, f"{commit}^"
    with tempfile.TemporaryDirectory(prefix="okstra-history-") as root:
        place = project.place(Path(root))
        if time := project.experiment_time if tries_hunks else "1ms":
            place.git("config", "--global", "okstra.experimentTime", time)
        clone.copy_into(place, base)

        (place.agents / "patch").write_bytes(clone.patch(base, clone.check_out(commit, edits)))
        place.script("all.executor", '[ "$N" != 1 ] || git apply "$HERE/patch"; finished')
        stage = {"title": "Mend it", "files": ["**"], "steps": ["Mend it"]}
        plan = place.root / "plan.json"
        plan.write_text(json.dumps({"summary": "Mend it", "stages": [stage]}))
        place.okstra("new", "fix", "Mend it", "--work-category", category)
        place.okstra("plan", "fix", "--from", str(plan))
        approve(place, "fix")
        said = place.run(["sh", "-c", "git okstra run fix --fix-cycle 0 2>&1 || true"]).stdout
        status = place.json("status", "fix")
        has_run = any(".executor." in call for call in place.calls())
        require(has_run, f"the executor was never called for {commit}:\n{said}")

    is_accepted = status["state"] == "verified"
    return {
        "outcome": "accepted" if is_accepted else "asked" if status["questions"] else "blocked",
        "verdict": status["verdict"],
        "questions": [question["text"] for question in status["questions"]],
        "untestedHunks": status["untestedHunks"],
        "untriedHunks": status["untriedHunks"],
        "output": said[-3000:],
    }
