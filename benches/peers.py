"""Installs the peers, at the versions that the figures name."""

import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "git-okstra-benches"
WORKTRUNK = "0.67.0"
LEFTHOOK = "2.3.3"


def wt() -> Path:
    root = CACHE / f"worktrunk-{WORKTRUNK}"
    if not (root / "bin/wt").exists():
        install = ["cargo", "install", "worktrunk", "--version", WORKTRUNK, "--root", str(root)]
        features = ["--locked", "--no-default-features", "--features", "cli"]
        subprocess.run(install + features, stdout=sys.stderr, check=True)
    return root / "bin/wt"


def lefthook() -> Path:
    """Its native binary: the launcher that npm links would add the start of Node to its time."""
    root = CACHE / f"lefthook-{LEFTHOOK}"
    native = "node_modules/lefthook-*/bin/lefthook"
    if not any(root.glob(native)):
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(root)]
        subprocess.run([*install, f"lefthook@{LEFTHOOK}"], stdout=sys.stderr, check=True)
    return next(root.glob(native))
