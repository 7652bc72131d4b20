# SPDX-License-Identifier: GPL-2.0-only
"""What the tests know of programs/scene.h and programs/workload.c."""

from vmlib import CHECKOUT

from .chains import MAIN, Pattern
from .machine import MACHINE
from .recorder import Recording

# For the guest. CCTRACE is the host's client.
CLIENT = CHECKOUT / MACHINE.output / "cctrace"
PROGRAMS = CHECKOUT / MACHINE.output / "programs"
# Source lines take an emulated guest longer than most tests do.
QUICK = "--no-debuginfo"
MARKS = f"{QUICK} -e syscalls:sys_enter_getppid"
LOSSES = ["lost_ring_full", "lost_nested", "lost_untracked"]


def workload_chain(mode: str) -> Pattern:
    return [mode, *(f"step_{number}" for number in range(1, 26)), *MAIN]


def assert_balanced(recording: Recording) -> None:
    """Asserts that every event is in the file, or in a counter of losses."""
    counters = recording.summary["counters"]
    assert counters["fired"] == counters["recorded"] + sum(counters[name] for name in LOSSES)
    assert recording.summary["samples"] == counters["recorded"]
