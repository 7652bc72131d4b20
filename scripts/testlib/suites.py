# SPDX-License-Identifier: GPL-2.0-only
"""Runs one pytest or Catch2 program, and writes what became of its tests to a journal."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from .journal import Journal

UNIT_TIME_LIMIT = "1200"
# As after Ctrl-C, or when the machine shuts down.
CUT_SHORT = [-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP]


class Interrupted(Exception):
    """What a program has not written to its journal is still to be run."""


def stream(label: str, command: list[str]) -> tuple[int, str]:
    """Shows a command's lines as they come, and returns its status and output."""
    lines = []
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            lines.append(line)
            if line.strip("=\n"):
                print(f"[{label}] {line}", end="", flush=True)
    if process.returncode in CUT_SHORT:
        raise Interrupted
    return process.returncode, "".join(lines)


def run_catch(journal: Journal, program: str, select: str) -> None:
    """A program takes seconds, so it is run whole or not at all."""
    if journal.outcomes():
        return
    name = Path(program).name
    chosen = [f"*{select}*"] if select and select != name else []
    status, output = stream(name, ["timeout", "--foreground", UNIT_TIME_LIMIT, program, *chosen])

    counts = []
    if match := re.search(r"^All tests passed .* in (\d+) test case", output, re.MULTILINE):
        counts = [(match[1], "passed")]
    elif match := re.search(r"^test cases:.*", output, re.MULTILINE):
        counts = re.findall(r"(\d+) (passed|failed|skipped)(?! as expected)", match[0])
    for count, outcome in counts:
        for number in range(int(count)):
            journal.add(f"{outcome} case {number + 1}", outcome)
    if status and not journal.tally()["failed"] and "No test cases matched" not in output:
        journal.add("the program", "failed")


def run_pytest(journal: Journal, label: str, arguments: list[str]) -> None:
    command = [sys.executable, "-u", "-m", "pytest", "-v", "--no-header", "--tb=short"]
    command += ["-p", "testlib.plugin", f"--journal={journal.path}", *arguments]
    status, output = stream(label, command)
    if status == 2 and "KeyboardInterrupt" in output:
        raise Interrupted
    # 5 says that no test was chosen. A program that crashed has failed, whatever it reported.
    if status not in (0, 5) and not (status == 1 and journal.tally()["failed"]):
        journal.add("pytest", "failed")
