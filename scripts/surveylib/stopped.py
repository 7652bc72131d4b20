# SPDX-License-Identifier: GPL-2.0-only
"""Runs a program on the host, and compares the walker with libdwfl where it is stopped."""

import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from vmlib import CHECKOUT

from .programs import Program

STOPS = 200
SECONDS = 20


def compare(program: Program, folder: Path) -> Counter[str]:
    """Counts the lines of compare-stops."""
    verdicts: Counter[str] = Counter()
    quiet = subprocess.DEVNULL
    loop = ["bash", "-c", f"while :; do {program.command}\ndone"]
    with subprocess.Popen(loop, cwd=folder, stdout=quiet, stderr=quiet, process_group=0) as shell:
        try:
            deadline = time.monotonic() + SECONDS
            while verdicts.total() < STOPS and time.monotonic() < deadline:
                if pid := find_descendant(shell.pid, program.name):
                    tool = [str(CHECKOUT / "build/tests/compare-stops"), str(pid)]
                    output = subprocess.run(tool, capture_output=True, text=True).stdout
                    verdicts.update(output.splitlines())
        finally:
            os.killpg(shell.pid, signal.SIGKILL)
    return verdicts


def find_descendant(pid: int, name: str) -> int | None:
    try:
        if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n":
            return pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return None
    return next(filter(None, (find_descendant(int(child), name) for child in children)), None)
