"""How long a confined command takes to start, here and in two other sandboxes."""

import functools
import json
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import inputs
from figures import Row, duration, faster, medians
from sealed import Place, require

GOAL = 10
CHECKS = 40


def starts(new_place: Callable[[], Place]) -> Iterator[Row]:
    place = inputs.project(new_place(), 500)
    (place.root / "home/.ssh").mkdir()
    (place.root / "home/.codex").mkdir()
    with executor_at_work(place) as (tree, policy):
        settings = place.root / "srt.json"
        rules = {"allowWrite": [str(tree)], "denyRead": ["~/.ssh"], "denyWrite": []}
        network: dict[str, list[str]] = {"allowedDomains": [], "deniedDomains": []}
        settings.write_text(json.dumps({"filesystem": rules, "network": network}))
        codex = ["sandbox", "-c", "sandbox_mode=workspace-write"]
        codex += ["-c", "sandbox_workspace_write.exclude_slash_tmp=true", "--"]
        sandboxes = {
            "git okstra": ["git-okstra", "--supervise", "-", "/dev/null", policy, "", "null"],
            "`codex sandbox`": ["codex", *codex],
            "`srt`": ["srt", "--settings", str(settings), "--"],
            "ours alone": ["git-okstra", "--confine", policy],
            "codex alone": ["codex-native", *codex],
        }

        def seconds(sandbox: list[str], *command: str, code: int = 0) -> float:
            return place.run([*sandbox, *(command or ["true"])], tree, code, stdin=None).seconds

        for sandbox in sandboxes.values():
            seconds(sandbox, "touch", "inside")
            (tree / "inside").unlink()
            seconds(sandbox, "touch", str(place.root / "home/outside"), code=1)
        contenders = [functools.partial(seconds, sandbox) for sandbox in sandboxes.values()]
        ours, by_codex, by_srt, ours_alone, codex_alone = medians(30, *contenders)
    work = "a confined start of `true`"
    yield faster(work, ours, "`codex sandbox`", by_codex, GOAL)
    yield faster(work, ours, "`srt`", by_srt, GOAL)
    yield faster(f"{work}, unsupervised", ours_alone, "codex's native binary", codex_alone, GOAL)

    runs = [functools.partial(check, new_place, is_confined) for is_confined in (True, False)]
    on, off = medians(3, *runs, warm_ups=0)
    work = "a check in a run, with making its rules"
    yield work, duration(on), f"the sandbox off: {duration(off)}", "", "", ""


@contextmanager
def executor_at_work(place: Place) -> Iterator[tuple[Path, str]]:
    """The worktree of a real run, and the file with its executor's rules."""
    inputs.staged_task(place, "greet", 1)
    noted = place.agents / "tree"
    place.script("all.executor", f"pwd >{shlex.quote(str(noted))}; sleep 3600")
    run = place.start("run")
    try:
        while not (noted.exists() and noted.read_text()):
            require(run.poll() is None, "the run ended before its executor started")
            time.sleep(0.01)
        files = (place.root / "home/.okstra/sandbox").glob("*/*")
        [policy] = filter(Path.is_file, files)
        yield Path(noted.read_text().strip()), str(policy)
    finally:
        run.terminate()
        run.wait()


def check(new_place: Callable[[], Place], is_confined: bool) -> float:
    """The time from one check's start to the next one's."""
    place = inputs.project(new_place(), 500)
    place.git("config", "okstra.sandbox.enabled", str(is_confined))
    marks = [place.agents / f"check-{number}" for number in range(CHECKS + 1)]
    checks = [f"echo >{shlex.quote(str(mark))}" for mark in marks]
    inputs.approved_task(place, "greet", [{"files": ["greet.sh"], "checks": checks}])
    place.okstra("run")
    times = [mark.stat().st_mtime for mark in marks]
    return (max(times) - min(times)) / CHECKS
