# SPDX-License-Identifier: GPL-2.0-only
"""How the command line is read. --help ends a command before it touches the system."""

import subprocess
from pathlib import Path

import pytest

CCTRACE = Path(__file__).resolve().parents[3] / "build/cctrace"


@pytest.mark.parametrize("value", ["output", "all", "duration"])
def test_a_value_may_be_spelled_like_an_option(value):
    text = subprocess.check_output([CCTRACE, "record", "-o", value, "--help"], text=True)
    assert text.startswith("Usage: cctrace record")
