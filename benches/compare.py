#!/usr/bin/env python3
"""Times git okstra beside its peers, and prints Markdown tables. docs/speed.md has the method."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

import goals
import peers
import wide
from figures import print_table
from sealed import Place


def main() -> None:
    arguments = parse_arguments()
    cases = arguments.cases or list(wide.CASES if arguments.wide else goals.CASES)
    tools = {"git-okstra": arguments.binary or build()}
    if {"list", "worktrees"} & set(cases):
        tools["wt"] = arguments.wt or peers.wt()
    if "hooks" in cases:
        tools["lefthook"] = arguments.lefthook or peers.lefthook()
    if arguments.released:
        tools[wide.RELEASED] = arguments.released
    elif "released" in arguments.cases:
        raise SystemExit("error: the case `released` needs --released")
    elif "released" in cases:
        cases.remove("released")
    for program in ["git", *(path.resolve(strict=True) for path in tools.values())]:
        subprocess.run([program, "--version"], check=True)
    if "sandbox" in cases:
        tools |= peers.sandboxes()
    tools = {name: path.resolve(strict=True) for name, path in tools.items()}
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start\n")

    with tempfile.TemporaryDirectory(prefix="okstra-bench-") as temporary:
        folder = Path(arguments.keep or temporary).resolve()
        folder.mkdir(parents=True, exist_ok=True)

        def new_place() -> Place:
            return Place(Path(tempfile.mkdtemp(prefix="", dir=folder)), tools)

        if chosen := [goals.CASES[case] for case in cases if case in goals.CASES]:
            print_table(goals.HEADING, (row for case in chosen for row in case(new_place)))
        for case in filter(wide.CASES.__contains__, cases):
            wide.CASES[case](new_place)


def parse_arguments() -> argparse.Namespace:
    known = [*goals.CASES, *wide.CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(known)}")
    parser.add_argument("--wide", action="store_true", help=f"run {', '.join(wide.CASES)}")
    parser.add_argument("--binary", type=Path, help="git-okstra (default: build a release)")
    parser.add_argument("--released", type=Path, help="git-okstra 0.1.0, for the case `released`")
    parser.add_argument("--wt", type=Path, help=f"wt (default: install {peers.WORKTRUNK})")
    parser.add_argument(
        "--lefthook", type=Path, help=f"lefthook (default: install {peers.LEFTHOOK})"
    )
    parser.add_argument("--keep", metavar="FOLDER", help="build the inputs here, and leave them")
    arguments = parser.parse_args()
    if unknown := [case for case in arguments.cases if case not in known]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(known)}")
    return arguments


def build() -> Path:
    """As the release workflow does. On Linux that needs `musl-gcc`."""
    root = Path(__file__).resolve().parent.parent
    command = ["cargo", "build", "--profile=dist", "--locked"]
    command.append("--message-format=json-render-diagnostics")
    if sys.platform == "linux":
        target = f"{platform.machine()}-unknown-linux-musl"
        subprocess.run(["rustup", "target", "add", target], check=True)
        os.environ["CC_" + target.replace("-", "_")] = "musl-gcc"
        command.append(f"--target={target}")
    messages = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    built = (json.loads(message).get("executable") for message in messages.splitlines())
    return Path(next(filter(None, built)))


if __name__ == "__main__":
    main()
