"""What the mock host holds. It is one JSON file, in the same shape for GitHub and GitLab.

    {"remote": PATH OF THE BARE REPOSITORY, "page": ITEMS TO A PAGE, "down": HTTP STATUS OR null,
     "issues": [{"number", "title", "body", "comments": [COMMENT]}],
     "pulls": [{"number", "title", "body", "base", "head", "owner", "draft", "conflicts",
                "state": "open" | "merged" | "closed",
                "comments": [COMMENT],
                "reviews": [COMMENT with "state": "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED"],
                "threads": [{"path", "line", "resolved", "comments": [COMMENT]}],
                "checks": [{"name", "result": "pass" | "fail" | "pending", "log"}]}]}

A COMMENT is {"author", "body"}. `me` is who is logged in, an author whose name starts with
`stranger` is no member of the project, and one whose name ends with `bot` is a bot. A test may leave
out whatever it does not care about.
"""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ME = "me"
PULL = {"title": "", "body": "", "base": "main", "owner": "acme", "state": "open", "draft": False, "conflicts": False}


class Failure(Exception):
    """An HTTP status and its message."""


class State:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data: Json = json.loads(path.read_text())
        self.page: int = self.data.get("page", 100)
        self.complete()

    def complete(self) -> None:
        """Fills in the defaults, and gives each new thing an id and a time."""
        for item in self.data.setdefault("issues", []) + self.data.setdefault("pulls", []):
            things = list(item.setdefault("comments", []))
            if "head" in item:
                item.update(PULL | item)
                for kind in ("reviews", "threads", "checks"):
                    things += item.setdefault(kind, [])
                things += [comment for thread in item["threads"] for comment in thread["comments"]]
            for thing in things:
                if "id" not in thing:
                    count = thing["id"] = self.data["lastId"] = self.data.get("lastId", 100) + 1
                    thing["at"] = f"2026-01-01T00:{count // 60:02}:{count % 60:02}Z"

    def save(self) -> None:
        self.complete()
        self.path.write_text(json.dumps(self.data, indent=1))

    def find(self, kind: str, number: int | str) -> Json:
        return one(item for item in self.data[kind] if item["number"] == int(number))

    def within(self, kind: str, key: int | str) -> Json:
        """The thread or check with this id."""
        return one(item for pull in self.data["pulls"] for item in pull[kind] if str(item["id"]) == str(key))

    def add(self, items: list[Json], item: Json) -> Json:
        items.append(item)
        self.complete()
        return item

    def open(self, pull: Json) -> Json:
        return self.add(self.data["pulls"], {"number": 7 + len(self.data["pulls"]), **pull})

    def git(self, *arguments: str) -> str:
        command = ["git", "-C", self.data["remote"], *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    def commit(self, branch: str) -> str:
        return self.git("rev-parse", "--verify", "-q", branch)

    def is_in_diff(self, pull: Json, path: str, line: int) -> bool:
        diff = self.git("diff", f"{pull['base']}...{pull['head']}", "--", path)
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", diff, re.MULTILINE)
        return any(0 <= line - int(start) < int(length or 1) for start, length in hunks)


def one(items: Any) -> Json:
    found: Json | None = next(iter(items), None)
    if found is None:
        raise Failure(404, "Not Found")
    return found


def is_member(author: str) -> bool:
    return not author.startswith("stranger") and not is_bot(author)


def is_bot(author: str) -> bool:
    return author.endswith("bot")
