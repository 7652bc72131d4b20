# SPDX-License-Identifier: GPL-2.0-only
"""What guest tests import. Their fixtures are in conftest.py."""

from vmlib import CHECKOUT, Guest, GuestError, Hardware

from .chains import ANY, MAIN, SYSCALL, THREAD, assert_chains, describe, matches
from .recorder import CCTRACE, Recorder, Recording
from .samples import Frame, Sample, parse_script

PROGRAMS = CHECKOUT / "build/programs"

__all__ = [
    "ANY",
    "CCTRACE",
    "CHECKOUT",
    "MAIN",
    "PROGRAMS",
    "SYSCALL",
    "THREAD",
    "Frame",
    "Guest",
    "GuestError",
    "Hardware",
    "Recorder",
    "Recording",
    "Sample",
    "assert_chains",
    "describe",
    "matches",
    "parse_script",
]
