# SPDX-License-Identifier: GPL-2.0-only
"""Measures the CPU time of a command and its profiler together, in a cgroup of their own."""

import functools
from dataclasses import dataclass
from typing import Callable

from vmlib import Guest

from .works import FILES

CGROUP = "/sys/fs/cgroup/bench"
JOIN = f"echo $$ >{CGROUP}/cgroup.procs"
TIMEOUT = 3600
RUNS = 2

# The first run loads tables and fills caches. The rests let a profiler finish
# what a run gave it, and bring the scheduler's accounts up to date.
DRIVER = f"""
used() {{
    read -r _ total <{CGROUP}/cpu.stat
    printf -v "$1" %d $((total * 1000))
}}
# The stack is at the very top of memory, where perf's copy of it would be cut short.
export PADDING=$(printf %16384s)
"$@"; sleep 2; used before
"$@"; sleep 2; used after
echo $((after - before)) >/tmp/nanoseconds
"""


@dataclass(frozen=True)
class Usage:
    """In nanoseconds: the second run, and everything from a profiler's start to its exit."""

    steady: int
    whole: int


class Meter:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        guest.cwd = guest.scratch
        guest.environment["PYTHONHASHSEED"] = "0"
        for name, text in {**FILES, "driver.sh": DRIVER}.items():
            (guest.scratch / name).write_text(text)
            guest.run(["cp", name, "/tmp"])
        # Without address randomization, two runs take nearly the same instructions.
        guest.run(f"mkdir {CGROUP}; echo 0 >/proc/sys/kernel/randomize_va_space")
        guest.run("mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug")
        guest.run("echo 1100 >/proc/sys/kernel/perf_event_max_stack")
        self.alone = functools.cache(self.usage)

    def run(self, line: str) -> str:
        return self.guest.run(f"cd /tmp; {line}", timeout=TIMEOUT).stdout

    def usage(self, command: str, profile: Callable[[str], str] = str) -> Usage:
        """`profile` turns a command line into one that runs it under a profiler."""
        line = profile(f"/bin/bash driver.sh {command}")
        before = self.used()
        self.run(f"rm -f nanoseconds; {JOIN}; {line}")
        return Usage(int(self.run("cat nanoseconds")), self.used() - before)

    def used(self) -> int:
        return 1000 * int(self.run(f"cat {CGROUP}/cpu.stat").split()[1])
