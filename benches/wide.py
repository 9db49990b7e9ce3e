"""Every command on a tiny repository and on a huge one, to show what grows with what."""

import shlex
import shutil
import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import inputs
from figures import duration, faster, medians, print_table
from goals import HEADING, NewPlace
from sealed import Place, require

Timings = Iterator[tuple[str, float]]

# These change nothing, so each is timed several times. @ stands for the task.
LOOKS = """status @; log @; show @; diff @; plan @; brief @; usage @; recap @; graph @; report @
    report @ --html; path @; wait @; watch @; try @ -- true; run @; gate main..task/@"""
SURVEYS = """list; list --json; inbox; usage; rollup; schedule; graph; doctor; fsck; hooks status
    hook pre-commit; memory list; memory search greeter; completions bash; man
    watch; list --everywhere; inbox --everywhere; usage --everywhere; rollup --everywhere
    watch --everywhere"""
CHANGES = """note @ Remember; waive @ --reason Urgent; handoff @ --no-pr --include-private
    update @; revise @ Shorter; revoke @; close @; reopen @; clean @ --force"""
RELEASED = "git-okstra-released"


def commands(new_place: NewPlace) -> None:
    tiny = inputs.project(new_place(), 0)
    huge = inputs.project(new_place(), 100_000, commits=100_000, file_size=100)
    both = zip(tour(tiny, tasks=1, records=50), tour(huge, tasks=10_000, records=5000), strict=True)
    rows = ((label, duration(small), duration(large)) for (label, small), (_, large) in both)
    print_table(("Command", "Tiny", "100,000 files and commits, 10,000 tasks"), rows)
    roles = zip(prompt_sizes(tiny).items(), prompt_sizes(huge).values(), strict=True)
    sizes = ((role, f"{small:,}", f"{large:,}") for (role, small), large in roles)
    print_table(("Largest prompt, in bytes", "Tiny", "Huge"), sizes)


def tour(place: Place, tasks: int, records: int) -> Timings:
    def once(line: str, code: int = 0, note: str = "", task: str = "greet") -> tuple[str, float]:
        ran = place.okstra(*shlex.split(line.replace("@", task)), code=code)
        return f"`{line.replace(' @', '').replace('@', task)}`{note}", ran.seconds

    def often(line: str, note: str = "", task: str = "greet") -> tuple[str, float]:
        label, seconds = once(line, note=note, task=task)
        return label, statistics.median(
            once(line, task=task)[1] for _ in range(3 if seconds < 2 else 1)
        )

    yield once("init --yes")
    inputs.copy_tasks(place, inputs.planned_template(place), range(tasks))
    place.git("pack-refs", "--all")
    yield once("list", note=", with no cache yet")
    yield once(f"new @ '{inputs.REQUEST}'")
    yield once("path @", note=", making the worktree")
    yield often("run @ --render-only")
    yield once("run @ --full", 3, ", three phases")
    yield once("select @ 1")
    yield once("run @", 3, ", planning")
    yield "`approve`", inputs.approve(place, "greet")
    yield once("run @", note=", a stage and the verdict")
    yield from map(often, lines(LOOKS) + lines(SURVEYS))
    key = place.json("status", "greet")["key"]
    checkout = inputs.worktree(place, "greet")
    yield "`blame`", place.okstra("blame", "greet.sh:3", at=checkout).seconds
    yield "`status`, by its key from outside", place.okstra("status", key, at=place.root).seconds
    yield from everyday(place)
    yield once("skills install")
    yield once("discuss talk 'How to greet'")
    yield often("discuss status talk")
    copies = [f"refs/okstra/{kind}/group-*" for kind in ("tasks", "keep")]
    place.git("push", "-q", "origin", *(f"{pattern}:{pattern}" for pattern in copies))
    yield once("sync", note=", sending three tasks and first seeing the rest")
    yield once("sync", note=", with nothing new")

    inputs.fast_import(place, [inputs.Template(place, "greet").lengthened(records)])
    long = ", a task of 50 or 5,000 records"
    yield from (often(line, long) for line in lines(LOOKS))
    yield from (once(line, note=long) for line in lines(CHANGES))


def everyday(place: Place) -> Timings:
    """`do` up to its plan, `fix` on the finished task, and `review` of a person's own branch."""
    planned = place.okstra("do", "Refuse to greet a name that is empty", code=3)
    yield "`do`, up to the plan", planned.seconds
    place.script("all.executor", "echo '# An empty name is refused.' >>greet.sh; finished")
    yield "`fix`, to the new verdict", place.okstra("fix", "greet", "Explain the refusal").seconds
    (place.agents / "all.executor").unlink()
    place.git("switch", "-qc", "by-hand")
    place.git("checkout", "task/greet", "--", "greet.sh")
    place.git("commit", "-qm", inputs.REQUEST, "greet.sh")
    place.git("switch", "-q", "main")
    yield "`review`", place.okstra("review", "by-hand").seconds


def released(new_place: NewPlace, tasks: int = 10_000) -> None:
    """Each version has a repository of its own, since neither keeps the other's cache."""
    ours, theirs = new_place(), new_place()
    (theirs.root / "bin" / RELEASED).replace(theirs.root / "bin/git-okstra")
    for place in (ours, theirs):
        inputs.project(place, 0).okstra("init", "--yes")
        inputs.copy_tasks(place, inputs.planned_template(place), range(tasks))
        place.git("pack-refs", "--all")

    def seconds(place: Place, command: str, last_words: str) -> float:
        if command == "list":
            shutil.rmtree(place.repo / ".git/okstra/cache", ignore_errors=True)
        ran = place.okstra(command)
        require(last_words in ran.stdout, f"`{command}` does not say {last_words}")
        return ran.seconds

    def row(command: str) -> tuple[str, ...]:
        said = f"{tasks + 1} tasks" if command == "doctor" else f"task-{tasks - 1}"
        both = (partial(seconds, place, command, said) for place in (ours, theirs))
        new, old = medians(3, *both, warm_ups=1)
        note = ", with no cache" if command == "list" else ""
        return faster(f"`{command}`{note}, {tasks:,} tasks", new, "version 0.1.0", old, 5)

    print_table(HEADING, map(row, ("list", "usage", "schedule", "graph", "doctor")))
    read_all = ("cat-file", "--batch", "--batch-all-objects", "--unordered", "--buffer")
    (floor,) = medians(3, lambda: ours.git(*read_all).seconds, warm_ups=1)
    print(f"Git itself takes {duration(floor)} on one core to read those tasks' objects.\n")


def lines(commands: str) -> list[str]:
    return [line.strip() for line in commands.replace("\n", ";").split(";")]


def prompt_sizes(place: Place) -> dict[str, int]:
    sizes = defaultdict[str, int](int)
    for prompt in sorted((place.agents / "prompts").iterdir()):
        role = prompt.name.split(".")[1]
        sizes[role] = max(sizes[role], prompt.stat().st_size)
    return sizes


def push(new_place: NewPlace) -> None:
    def timings(commits: int) -> Timings:
        place = inputs.gated_project(new_place(), 5000)
        inputs.approved_task(place, "many", [{"files": ["greet.sh"]}])
        stage = inputs.worktree(place, "many", "--stage", "1")
        ref, message = "refs/heads/task/many-s1", "Change\n\nOkstra-Task: repo:general:many\n"
        work = [[("greet.sh", b"echo %d\n" % number)] for number in range(commits)]
        first = inputs.commit(ref, work[0], message, parent=f"{ref}^0")
        rest = [inputs.commit(ref, files, message, at) for at, files in enumerate(work[1:], 1)]
        inputs.fast_import(place, [first, *rest])
        place.git("reset", "-q", "--hard", at=stage)

        def pushing(branch: str, code: int) -> float:
            command = ["git", "push", "--dry-run", "origin", branch]
            return medians(3, lambda: place.run(command, code=code).seconds, warm_ups=1)[0]

        yield "`git push --dry-run`, refused", pushing("task/many-s1", 1)
        manual = ["--executor", "manual", "--workers", "none"]
        yield "`run` to the verdict, with a note on each", place.okstra("run", *manual).seconds
        yield "`git push --dry-run`, verified", pushing("task/many", 0)
        place.git("commit", "-q", "--allow-empty", "-m", "Move on")
        place.git("push", "-q", "origin", "main")
        place.git("switch", "-qc", "rebased", "task/many")
        place.git("-c", "core.hooksPath=/dev/null", "rebase", "-q", "main")
        yield "`git push --dry-run`, rebased since", pushing("rebased", 0)

    tenfold("commits", 100, timings(100), timings(1000))


def stages(new_place: NewPlace) -> None:
    def timings(length: int) -> Timings:
        for shape, chained in (("in a chain", True), ("independent", False)):
            place = inputs.gated_project(new_place(), 0)
            inputs.staged_task(place, "long", length, chained)
            yield f"`run`, {shape}", place.okstra("run").seconds
            parts = place.git("ls-tree", "task/long:parts").stdout.splitlines()
            require(len(parts) == length, "the task's branch lacks a stage")
            for line in ("status", "report --html", "clean --force"):
                yield f"`{line}`, {shape}", place.okstra(*line.split()).seconds

    tenfold("stages", 20, timings(20), timings(200))


def tenfold(unit: str, count: int, few: Timings, many: Timings) -> None:
    rows = (
        (label, duration(small), duration(large), f"{large / small:.1f}x")
        for (label, small), (_, large) in zip(few, many, strict=True)
    )
    print_table(("Work", f"{count} {unit}", f"{count * 10:,} {unit}", "Growth"), rows)


CASES = {"commands": commands, "push": push, "stages": stages, "released": released}
