"""Installs the peers, at the versions that the figures name."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "git-okstra-benches"
WORKTRUNK = "0.67.0"
LEFTHOOK = "2.3.3"
CODEX = "0.177.4"
SRT = "0.0.78"


def wt() -> Path:
    root = CACHE / f"worktrunk-{WORKTRUNK}"
    if not (root / "bin/wt").exists():
        install = ["cargo", "install", "worktrunk", "--version", WORKTRUNK, "--root", str(root)]
        features = ["--locked", "--no-default-features", "--features", "cli"]
        subprocess.run(install + features, stdout=sys.stderr, check=True)
    return root / "bin/wt"


def lefthook() -> Path:
    """Its native binary: the launcher that npm links would add the start of Node to its time."""
    return from_npm("lefthook", LEFTHOOK, "lefthook-*/bin/lefthook")


def sandboxes() -> dict[str, Path]:
    """`codex` and `srt` as npm links them, and the programs that they need."""
    tools = {
        "codex": from_npm("@openai/codex", CODEX, ".bin/codex"),
        "codex-native": from_npm("@openai/codex", CODEX, "@openai/*/vendor/*/bin/codex"),
        "rg": from_npm("@openai/codex", CODEX, "@openai/*/vendor/*/codex-path/rg"),
        "srt": from_npm("@anthropic-ai/sandbox-runtime", SRT, ".bin/srt"),
    }
    for name in ("node", "bwrap", "socat", "which"):
        found = shutil.which(name)
        if found is None:
            raise SystemExit(f"error: the other sandboxes need {name}")
        tools[name] = Path(found)
    return tools


def from_npm(package: str, version: str, file: str) -> Path:
    root = CACHE / f"{package.rpartition('/')[2]}-{version}"
    if not any(root.glob(f"node_modules/{file}")):
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(root)]
        subprocess.run([*install, f"{package}@{version}"], stdout=sys.stderr, check=True)
    return next(root.glob(f"node_modules/{file}"))
