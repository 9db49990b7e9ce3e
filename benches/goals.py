"""The cases that have a goal. Each checks that what it timed was also right."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import confined
import inputs
from figures import Row, faster, floor, medians, outcome, within
from sealed import Place, require

NewPlace = Callable[[], Place]

HEADING = ("Work", "git okstra", "Peer", "Ratio", "Goal", "Result")
LEFTHOOK_CONFIG = "".join(
    f'{hook}:\n  jobs:\n    - run: "true"\n' for hook in ("pre-commit", "pre-push")
)
CALL_SECONDS = 2
# The calls that must wait for each other. Quick: plan, review, execute, verify. The full route
# has analyse, cross-examine and write before those.
DEPTH = {"quick": 4, "full": 7}
CALLS = {"quick": 4, "full": 10}


def hooks(new_place: NewPlace) -> Iterator[Row]:
    ours, theirs = inputs.gated_project(new_place(), 5000), inputs.project(new_place(), 5000)
    (theirs.repo / "lefthook.yml").write_text(LEFTHOOK_CONFIG)
    theirs.run(["lefthook", "install"])
    inputs.staged_task(ours, "verified", 1)
    ours.okstra("run", "verified")
    inputs.staged_task(ours, "open", 1)
    stage = inputs.worktree(ours, "open", "--stage", "1")

    def stage_a_file(place: Place, at: Path, path: str) -> None:
        (at / path).parent.mkdir(exist_ok=True)
        (at / path).write_text("changed\n")
        place.git("add", path, at=at)

    def push_of(place: Place, branch: str) -> list[str]:
        ref, lines = f"refs/heads/{branch}", place.root / "pushed"
        lines.write_text(f"{ref} {place.git('rev-parse', ref).stdout} {ref} {'0' * 40}\n")
        return [f"--to-stdin={lines}", "pre-push", "--", "origin", str(place.root / "origin.git")]

    def race(work: str, at: Path, hook: list[str], peer: list[str], goal: int) -> Row:
        mine, lefthook = medians(
            100,
            lambda: ours.git("hook", "run", *hook, at=at).seconds,
            lambda: theirs.git("hook", "run", *peer).seconds,
        )
        return faster(work, mine, "lefthook", lefthook, goal)

    for place, at in ((ours, ours.repo), (ours, stage), (theirs, theirs.repo)):
        stage_a_file(place, at, "parts/1.txt")
    commit = ["pre-commit"]
    yield race("`pre-commit`, no task involved", ours.repo, commit, commit, 7)
    yield race("`pre-commit` on a stage branch, 5,000 files", stage, commit, commit, 4)
    yield floor_of_hook(new_place(), theirs)
    theirs.git("commit", "-qm", "Change a file")
    theirs.git("branch", "-q", "--set-upstream-to=origin/main")
    pushes = push_of(ours, "task/verified"), push_of(theirs, "main")
    yield race("`pre-push` of a verified task", ours.repo, *pushes, 3)

    ours.git("commit", "-qm", "Change a file", at=stage)
    ours.run(["git", "hook", "run", *push_of(ours, "task/open-s1")], code=3)
    stage_a_file(ours, stage, "outside.txt")
    ours.run(["git", "hook", "run", *commit], at=stage, code=3)


def floor_of_hook(bare: Place, theirs: Place) -> Row:
    """Our hook is a script, so that it can call the user's own and do without the program."""
    script = bare.repo / ".git/hooks/pre-commit"
    script.write_text(f"#!/bin/sh\n{bare.root}/bin/true\n")
    script.chmod(0o755)
    least, lefthook = medians(
        100,
        lambda: bare.git("hook", "run", "pre-commit").seconds,
        lambda: theirs.git("hook", "run", "pre-commit").seconds,
    )
    return floor("the floor: a hook that starts `true`", least, "lefthook", lefthook)


def worktree_list(new_place: NewPlace) -> Iterator[Row]:
    place = inputs.gated_project(new_place(), 5000)
    dirty = {}
    for number in range(20):
        place.okstra("new", f"task-{number}", inputs.REQUEST)
        dirty[inputs.worktree(place, f"task-{number}")] = False
    # Git reads again each file that is as new as the index, until a later status rewrites that.
    time.sleep(1.1)
    for path in dirty:
        place.git("status", at=path)

    def soil(paths: list[Path]) -> None:
        changes = itertools.cycle([inputs.source_path(4321), "src/1/7/new.txt"])
        for path, change in zip(paths, changes):
            (path / change).write_text("changed\n")
            dirty[path] = True
        shown = {Path(task["worktree"]): task["dirty"] for task in place.json("list")}
        require(shown == dirty, "`list` is wrong about uncommitted changes")

    soil(list(dirty)[:6])

    def stat_of_each() -> float:
        """With no file monitor, nothing less shows an edit. It does not look for new files."""
        command = ["git", "-c", "core.preloadIndex=false", "-C", "{}", "diff-files", "--name-only"]
        paths = b"\0".join(bytes(path) for path in dirty)
        each = ["xargs", "-0", f"-P{os.cpu_count()}", "-I{}"]
        return place.run(each + command, stdin=paths).seconds

    ours, theirs, statuses = medians(
        20,
        lambda: place.okstra("list").seconds,
        lambda: place.run(["wt", "list"]).seconds,
        stat_of_each,
    )
    soil(list(dirty)[6:10])
    yield faster("`list`, 20 worktrees of 5,000 files, 6 changed", ours, "`wt list`", theirs, 3)
    work = "the floor: `git diff-files` in each, one for each core at a time"
    yield floor(work, statuses, "`wt list`", theirs)


def task_list(new_place: NewPlace) -> Iterator[Row]:
    places = {count: inputs.gated_project(new_place(), 0) for count in (1000, 10_000)}
    for count, place in places.items():
        inputs.copy_tasks(place, inputs.planned_template(place), range(1, count))
        states = [task["state"] for task in place.json("list")]
        require(states == ["needs-approval"] * count, "`list` is wrong about the tasks")
    few, many = places.values()
    for refs in ("loose", "packed"):
        ours, theirs, tenfold = medians(
            15,
            lambda: few.okstra("list").seconds,
            lambda: few.git("for-each-ref", "refs/okstra").seconds,
            lambda: many.okstra("list").seconds,
        )
        yield within(f"`list`, 1,000 tasks, {refs} refs", ours, "`git for-each-ref`", theirs, 2)
        yield within(f"`list`, 10,000 tasks, {refs} refs", tenfold, "1,000 tasks", ours, 12)
        for place in places.values():
            place.git("pack-refs", "--all")


def worktrees(new_place: NewPlace) -> Iterator[Row]:
    place, rounds = inputs.gated_project(new_place(), 20_000), 5
    numbers, stages = itertools.count(), itertools.count(1)

    def settled(*command: str) -> float:
        """No contender pays for writing out another's files."""
        os.sync()
        return place.run(command).seconds

    def first() -> float:
        task = f"first-{next(numbers)}"
        place.okstra("new", task, inputs.REQUEST)
        return settled("git", "okstra", "path", task)

    def next_stage() -> float:
        stage = next(stages)
        place.okstra("run", "chain", "--stage", str(stage))
        seconds = settled("git", "okstra", "path", "chain", "--stage", str(stage + 1))
        path = inputs.worktree(place, "chain", "--stage", str(stage + 1))
        require((path / f"parts/{stage}.txt").exists(), "the stage lacks its dependency's work")
        require((path / "build/cache").exists(), "the stage lost the build cache")
        return seconds

    inputs.staged_task(place, "chain", rounds + 1)
    build = inputs.worktree(place, "chain", "--stage", "1") / "build"
    build.mkdir()
    (build / "cache").write_text("warm\n")
    ours_first, add, ours_next, switch = medians(
        rounds,
        first,
        lambda: settled("git", "worktree", "add", "-q", f"../git-{next(numbers)}"),
        next_stage,
        lambda: settled("wt", "switch", "--create", f"wt-{next(numbers)}", "--no-cd"),
        warm_ups=0,
    )
    work = "the next stage's worktree, 20,000 files"
    yield faster(work, ours_next, "`wt switch --create`", switch, 5)
    yield within("a first worktree, 20,000 files", ours_first, "`git worktree add`", add, 1)


def to_verdict(place: Place, route: str) -> float:
    """The time of every command that a person types, from `run` to the verdict."""
    seconds = place.okstra("run", f"--{route}", code=3).seconds
    if route == "full":
        seconds += place.okstra("select", "1").seconds + place.okstra("run", code=3).seconds
    return seconds + inputs.approve(place, "greet") + place.okstra("run").seconds


def whole_task(new_place: NewPlace) -> Iterator[Row]:
    for route, depth in DEPTH.items():
        place = inputs.gated_project(new_place(), 500)
        place.set_call_time(CALL_SECONDS)
        seconds = place.okstra("new", "greet", inputs.REQUEST).seconds + to_verdict(place, route)
        work = f"a whole task, {route} route, 500 files, {CALL_SECONDS} s a call"
        yield within(work, seconds, f"{depth} calls in a row", depth * CALL_SECONDS, 1.05)
        yield counted(f"model calls, {route} route", len(place.calls()), CALLS[route])


def experiments(new_place: NewPlace) -> Iterator[Row]:
    place = inputs.gated_project(new_place(), 500)
    stage: dict[str, object] = {"files": ["greet.sh"], "checks": ["sleep 1; sh test.sh"]}
    inputs.approved_task(place, "greet", [stage])
    place.script("all.executor", "sleep 4; answer")
    place.script("all.verifier", "sleep 8; answer")
    seconds = place.okstra("run").seconds
    basis = place.json("status", "greet")["requirements"][0]["basis"]
    require(basis == "shown", "no experiment showed the change")
    work = "a stage and its verdict, with the experiments"
    yield within(work, seconds, "executor 4 s, suite 1 s, verifiers 8 s", 13, 1.08)


def diamond(new_place: NewPlace) -> Iterator[Row]:
    place = inputs.gated_project(new_place(), 500)
    needs = {1: [], 2: [1], 3: [1], 4: [2, 3]}
    stages: list[dict[str, object]] = [
        {"files": [f"parts/{n}.txt"], "dependsOn": after} for n, after in needs.items()
    ]
    inputs.approved_task(place, "diamond", stages)
    write = 'mkdir -p parts; echo part >"parts/$OKSTRA_STAGE.txt"'
    place.script("all.executor", f"sleep {CALL_SECONDS}; {write}; finished")
    seconds = place.okstra("run").seconds
    require(place.json("status", "diamond")["state"] == "verified", "the diamond is not verified")
    work = f"a diamond of four stages, {CALL_SECONDS} s an executor"
    yield within(work, seconds, "3 executors in a row", 3 * CALL_SECONDS, 1.05)
    plain = inputs.project(new_place(), 500)
    script = str(Path(__file__).resolve().with_name("diamond.sh"))
    plain.run(["sh", script, "prepare"])
    least = plain.run(["sh", script, str(CALL_SECONDS)]).seconds
    require(len(list((plain.root / "task/parts").iterdir())) == 4, "plain git lost a stage")
    work = "the floor: the same steps by plain git"
    yield *within(work, least, "3 executors in a row", 3 * CALL_SECONDS, 1)[:4], "", ""


def queue(new_place: NewPlace) -> Iterator[Row]:
    """The calls share the jobs, and the checks run one at a time. Neither can be beaten."""
    place, tasks, jobs, check = inputs.gated_project(new_place(), 500), 20, 4, 0.25
    for number in range(tasks):
        path = f"parts/task-{number}.txt"
        logged = f"echo >>'{place.agents}/checks'; sleep {check}; test -s {path}"
        inputs.approved_task(place, f"task-{number}", [{"files": [path], "checks": [logged]}])
    place.script("all.executor", 'mkdir -p parts; echo new >"parts/${OKSTRA_TASK##*:}.txt"; finished')
    place.set_call_time(CALL_SECONDS)
    seconds = place.okstra("run", "--all", "--jobs", str(jobs)).seconds
    states = [task["state"] for task in place.json("list")]
    require(states == ["verified"] * tasks, "the queue left a task unverified")
    calls, checks = len(place.calls()), (place.agents / "checks").read_text().count("\n")
    bound = max(calls * CALL_SECONDS / jobs, checks * check)
    peer = f"{calls} calls on {jobs} jobs, or {checks} checks in a row"
    yield within(f"`run --all`, {tasks} tasks, {CALL_SECONDS} s a call", seconds, peer, bound, 1.1)


def crash(new_place: NewPlace) -> Iterator[Row]:
    place = inputs.gated_project(new_place(), 0)
    place.okstra("new", "greet", inputs.REQUEST)
    place.script("all.writer.requirements-discovery", '[ "$N" != 1 ] || sleep 60; answer')
    run = place.start("run", "--full")
    while "ann.writer.requirements-discovery" not in place.calls():
        require(run.poll() is None, "the run ended before it could be killed")
        time.sleep(0.01)
    run.kill()
    run.wait()
    to_verdict(place, "full")
    cut_short = 1
    repeated = len(place.calls()) - cut_short - CALLS["full"]
    yield counted("finished calls repeated after `kill -9`", repeated, 0)


def counted(work: str, count: int, goal: int) -> Row:
    return work, str(count), "", "", str(goal), outcome(count == goal)


def memory(new_place: NewPlace) -> Iterator[Row]:
    flood = "yes 'a line of output, as a build or a test prints it' | head -c 1000000000"
    # A worker's stdout is its answer, which has a limit of its own.
    for who, worker, check in (("worker", f"{flood} >&2", "true"), ("check", "true", flood)):
        place = inputs.gated_project(new_place(), 0)
        inputs.approved_task(place, "greet", [{"files": ["greet.sh"], "checks": [check]}])
        place.script("all.executor", f"{worker}; answer")
        run, peak = place.start("run"), 0
        while run.poll() is None:
            peak = max(peak, peak_bytes(run.pid))
            time.sleep(0.01)
        require(run.returncode == 0, f"the run failed while a {who} printed 1 GB")
        figures = f"{peak / 1e6:.0f} MB", "", "", "under 50 MB", outcome(peak < 50e6)
        yield f"peak memory, a {who} printing 1 GB", *figures


def peak_bytes(pid: int) -> int:
    """The high-water marks of the tool and its supervisors, summed. Shared pages count twice."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        threads = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for each in threads for child in each.read_text().split()]
    except OSError:
        return 0
    mark = re.search(r"VmHWM:\s*(\d+)", status)
    is_ours = re.match(r"Name:\s*(git-okstra|exe)", status)
    return int(mark[1]) * 1024 + sum(map(peak_bytes, children)) if mark and is_ours else 0


CASES = {
    "hooks": hooks,
    "list": worktree_list,
    "tasks": task_list,
    "worktrees": worktrees,
    "sandbox": confined.starts,
    "task": whole_task,
    "experiments": experiments,
    "diamond": diamond,
    "queue": queue,
    "crash": crash,
    "memory": memory,
}
