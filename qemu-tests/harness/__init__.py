# SPDX-License-Identifier: GPL-2.0-only
"""What guest tests import. Their fixtures are in conftest.py."""

from vmlib import CHECKOUT, Guest, GuestError, Hardware

from .chains import ANY, MAIN, SYSCALL, THREAD, assert_chains, describe, libc, matches
from .recorder import CCTRACE, Recorder, Recording
from .samples import Frame, Sample, parse_script
from .scenes import MARKS, QUICK, assert_balanced, workload_chain

PROGRAMS = CHECKOUT / "build/programs"

__all__ = [
    "ANY",
    "CCTRACE",
    "CHECKOUT",
    "MAIN",
    "MARKS",
    "PROGRAMS",
    "QUICK",
    "SYSCALL",
    "THREAD",
    "Frame",
    "Guest",
    "GuestError",
    "Hardware",
    "Recorder",
    "Recording",
    "Sample",
    "assert_balanced",
    "assert_chains",
    "describe",
    "libc",
    "matches",
    "parse_script",
    "workload_chain",
]
