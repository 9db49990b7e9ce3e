"""A repository with its own home, PATH and git config, so that no agent CLI can be started."""

import json
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = """git sh bash env cat cp mv rm ls mkdir chmod touch grep sed awk sleep head tail tr
    cut wc sort dirname basename uname mktemp true false printf yes xargs"""
SCRIPTED = Path(__file__).resolve().parent.parent / "tests/cli/support/scripted.sh"
GIT_CONFIG = """[user]
name = Bench
email = bench@example.com
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
[okstra]
workers = ann,bob
[okstra "sandbox"]
allowWrite = ~/../agents
"""


@dataclass(frozen=True)
class Ran:
    seconds: float
    output: bytes

    @property
    def stdout(self) -> str:
        return self.output.decode(errors="replace").strip()


class Place:
    def __init__(self, root: Path, tools: dict[str, Path]) -> None:
        self.root, self.repo, self.agents = root, root / "repo", root / "agents"
        for folder in ("bin", "home", "tmp", "repo", "agents/prompts"):
            (root / folder).mkdir(parents=True)
        found = {name: shutil.which(name) for name in PROGRAMS.split()}
        for name, path in {**found, **tools}.items():
            (root / "bin" / name).symlink_to(path or f"/bin/{name}")
        self.environment = {
            "HOME": str(root / "home"),
            "PATH": str(root / "bin"),
            "TMPDIR": str(root / "tmp"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
        }
        (root / "home/.gitconfig").write_text(GIT_CONFIG)
        shutil.copy(SCRIPTED, self.agents)
        self.git("init", "-q")
        self.set_call_time(0)

    def run(
        self,
        command: Sequence[str],
        at: Path | None = None,
        code: int = 0,
        stdin: bytes | None = b"",
    ) -> Ran:
        """Any other exit code ends the benchmark: a refusal is quick, and measures nothing.

        With no `stdin`, the command gets a socket that stays open, as a supervisor needs.
        """
        silent = socket.socketpair() if stdin is None else ()
        started = time.perf_counter()
        ended = subprocess.run(
            command,
            cwd=at or self.repo,
            env=self.environment,
            input=stdin,
            stdin=silent[0].fileno() if silent else None,
            capture_output=True,
            check=False,
        )
        seconds = time.perf_counter() - started
        for end in silent:
            end.close()
        said = (ended.stdout + ended.stderr)[-2000:].decode(errors="replace")
        require(ended.returncode == code, f"{command} exited {ended.returncode}:\n{said}")
        return Ran(seconds, ended.stdout)

    def git(self, *arguments: str, at: Path | None = None, stdin: bytes = b"") -> Ran:
        return self.run(["git", *arguments], at, stdin=stdin)

    def okstra(self, *arguments: str, at: Path | None = None, code: int = 0) -> Ran:
        return self.run(["git", "okstra", *arguments], at, code)

    def json(self, *arguments: str) -> Any:
        return json.loads(self.okstra(*arguments, "--json").stdout)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """The binary itself, so that the process is the tool's and not git's."""
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            ["git-okstra", *arguments],
            cwd=self.repo,
            env=self.environment,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
        )

    def set_call_time(self, seconds: int) -> None:
        """The scripted answer is worked out while the time runs, and adds nothing to it."""
        for name in ("ann", "bob"):
            answer = f"sh '{self.agents}/scripted.sh' {name}"
            command = f"sleep {seconds} & {answer}; wait" if seconds else answer
            self.git("config", "--global", f"okstra.provider.{name}.command", command)

    def script(self, who: str, shell: str) -> None:
        """Overrides an answer, as `scripted.sh` describes."""
        (self.agents / who).write_text(shell)

    def calls(self) -> list[str]:
        log = self.agents / "calls"
        return log.read_text().split() if log.exists() else []


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"error: {otherwise}")
