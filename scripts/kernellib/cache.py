# SPDX-License-Identifier: GPL-2.0-only
"""The cache, which several processes share, and the commands that fill it."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, Iterator

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cctrace/kernels"
# A calling make's variables and job server must not reach the kernel's.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
} | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "LC_ALL": "C"}


class KernelError(Exception):
    """A kernel is not to be had. The text says why."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(
        command, cwd=cwd, env=ENVIRONMENT, stdin=subprocess.DEVNULL, text=True
    )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def is_recent(file: Path, seconds: float) -> bool:
    return file.exists() and file.stat().st_mtime > time.time() - seconds


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def entry_named(name: str) -> Path:
    """make and QEMU both give a meaning to some of a version's punctuation."""
    return CACHE / re.sub(r"[^a-zA-Z0-9.-]", "_", name)


def fill(entry: Path, prepare: Callable[[Path], None]) -> Path:
    """Has `prepare` make the entry if it is missing: in a staging folder, so it appears whole."""
    with locked(entry):
        if not entry.is_dir():
            print(f"Preparing {entry}", file=sys.stderr)
            staging = Path(f"{entry}.partial")
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            prepare(staging)
            staging.rename(entry)
    return entry


def index_modules(staging: Path, entry: Path, release: str) -> None:
    """The last step in preparing any entry."""
    (staging / "release").write_text(f"{release}\n")
    modules = staging / "lib/modules" / release
    for link in ("build", "source"):
        (modules / link).unlink(missing_ok=True)
    (modules / "build").symlink_to(entry / "build")
    run("depmod", "-b", staging, release)
