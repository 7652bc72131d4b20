# SPDX-License-Identifier: GPL-2.0-only
"""What guest tests import. Their fixtures are in conftest.py."""

from vmlib import CHECKOUT, Guest, GuestError, Hardware

from .chains import (
    ANY,
    MAIN,
    PIPE_READ,
    PIPE_WRITE,
    SYSCALL,
    THREAD,
    Perhaps,
    assert_chains,
    assert_exactly,
    cancellable,
    describe,
    libc,
    matches,
)
from .example import assert_example_works
from .recorder import CCTRACE, PHASE, Recorder, Recording
from .samples import Frame, Sample, parse_script
from .scenes import MARKS, PROGRAMS, QUICK, assert_balanced, workload_chain

__all__ = [
    "ANY",
    "CCTRACE",
    "CHECKOUT",
    "MAIN",
    "MARKS",
    "PHASE",
    "PIPE_READ",
    "PIPE_WRITE",
    "PROGRAMS",
    "QUICK",
    "SYSCALL",
    "THREAD",
    "Frame",
    "Guest",
    "GuestError",
    "Hardware",
    "Perhaps",
    "Recorder",
    "Recording",
    "Sample",
    "assert_balanced",
    "assert_chains",
    "assert_exactly",
    "assert_example_works",
    "cancellable",
    "describe",
    "libc",
    "matches",
    "parse_script",
    "workload_chain",
]
