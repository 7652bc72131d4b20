# SPDX-License-Identifier: GPL-2.0-only
"""Recordings that released versions wrote. Never make one anew: add the next version's beside it.

v1.data has the timer, two trace events with fields, waits with wakers, a module's frames, inlined
frames with lines, deferred walks and incomplete chains.
"""

import gzip
import json
from pathlib import Path

from forge import run

RELEASED = Path(__file__).parent / "released"
V1 = RELEASED / "v1.data"


def test_every_sample_of_version_1():
    result = run("script", "--lines", "--wakers", "-i", V1)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout == gzip.decompress((RELEASED / "v1.script.gz").read_bytes())


def test_the_totals_of_version_1():
    report = json.loads(run("report", "--json", "--wall", "-i", V1).stdout)
    summary = report["summary"]
    assert summary["user_endings"] == {"complete": 231, "depth limit": 2, "exited": 7}
    assert (summary["duration"], summary["counters"]["pause_ns"]) == (973165472, 24841449)
    assert "filtered" not in summary["counters"], "that release did not count it"
    assert sum(thread["paused"] for thread in report["profiles"][0]["wall_clock"]["threads"]) > 0
