# SPDX-License-Identifier: GPL-2.0-only
"""A recording made in the guest needs nothing from it."""

import gzip
import json

from harness import CHECKOUT, MAIN, PROGRAMS, assert_chains

SOURCE = (CHECKOUT / "qemu-tests/programs/shop.cpp").read_text().split("\n")
PAY = "shop::Till<long>::pay"
RING = "shop::Till<long>::ring"


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE, 1) if line.endswith(f"// {comment}"))


def test_every_view_of_a_program_that_is_gone(guest, record, scratch):
    guest.run(f"cp {PROGRAMS}/shop /tmp/shop")
    recording = record("-e syscalls:sys_enter_getppid -- /tmp/shop")
    guest.run("rm /tmp/shop")
    assert_chains(recording.samples, minimum=100, user=[PAY, "shop::serve", *MAIN])

    text = recording.read("script", "--lines")
    for comment in ("rings", "pays", "serves"):
        assert text.count(f"shop.cpp:{line_of(comment)}\n") == 100
    inlined = [frame.symbol for frame in recording.samples[0].user if frame.inlined]
    assert inlined == ["system_call", RING]

    (folded,) = recording.read("export", "--format", "folded").splitlines()
    assert folded.endswith(f";main;shop::serve(int);{PAY}(long);{RING}();system_call 100")
    speedscope = json.loads(recording.read("export", "--format", "speedscope"))
    assert sum(speedscope["profiles"][0]["weights"]) == 100
    recording.read("export", "--format", "pprof", "-o", str(scratch / "pprof.gz"))
    assert RING.encode() in gzip.decompress((scratch / "pprof.gz").read_bytes())
    for name in ("graph.html", "graph.svg"):
        recording.read("flamegraph", "-o", str(scratch / name))
        assert "shop::serve" in (scratch / name).read_text()
    assert "shop::serve" in recording.read("report")
