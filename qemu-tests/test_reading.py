# SPDX-License-Identifier: GPL-2.0-only
"""A recording made in the guest needs nothing from it, and other tools read its exports."""

import gzip
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import CHECKOUT, MACHINE, MAIN, PROGRAMS, SYSCALL, assert_chains, matches

SOURCE = (CHECKOUT / "qemu-tests/programs/shop.cpp").read_text().split("\n")
PPROF = CHECKOUT / "build/readers/pprof"
reads_code_on_the_host = pytest.mark.skipif(
    MACHINE.is_foreign, reason="the host's perf and objdump are for its own machine"
)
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
    assert perf_chains(recording, scratch) == [[PAY, "shop::serve", "main"]] * 100


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def perf_chains(recording, scratch):
    """As far as main. perf has its own names for libc's functions, and must reach the root."""
    recording.read("export", "--format", "perf", "--no-kernel", "-o", str(scratch / "perf.data"))
    text = run("perf", "script", "-i", scratch / "perf.data", "-F", "ip,sym", "--no-inline")
    chains = [re.findall(r"[0-9a-f]+ (.*)", chain) for chain in text.strip().split("\n\n")]
    assert all(len(chain) == chain.index("main") + 4 and chain[-1] == "_start" for chain in chains)
    return [chain[:-3] for chain in chains]


@reads_code_on_the_host
@pytest.mark.parametrize("build", ["bfd", "no-pie", "lld"])
def test_perf_and_pprof_find_our_frames_in_the_binary(record, scratch, build):
    recording = record(f"-e syscalls:sys_enter_getppid -- plain-{build}")
    (chain,) = perf_chains(recording, scratch)
    assert chain[0].endswith("getppid") and chain[1:] == ["inner", "outer", "main"]
    report = run("perf", "report", "-i", scratch / "perf.data", "--stdio", "-g", "none")
    assert re.search(rf"100.00% .* plain-{build} +\[\.\] outer", report), report

    recording.read("export", "--format", "pprof", "-o", str(scratch / "pprof.gz"))
    # This pprof takes a file's base from the hottest address, even if that is another file's.
    listing = run(PPROF, "-disasm=outer", "-show=outer", scratch / "pprof.gz")
    assert re.findall(r"^ +1 +1 +\w+: (\w+)", listing, re.MULTILINE) in (
        ["call"],
        ["callq"],
        ["bl"],
    )


def test_pprof_lists_the_source(record, scratch):
    recording = record("-e syscalls:sys_enter_getppid -- shop")
    recording.read("export", "--format", "pprof", "-o", str(scratch / "pprof.gz"))
    listing = run(PPROF, "-list=shop::serve", scratch / "pprof.gz")
    assert re.search(rf" 100 +{line_of('serves')}:.*// serves", listing), listing


@reads_code_on_the_host
def test_perf_has_the_kernels_frames(record, scratch):
    recording = record("-e kmem:mm_page_alloc -- sh -c 'echo | cat | cat'")
    recording.read("export", "--format", "perf", "--no-user", "-o", str(scratch / "perf.data"))
    text = run("perf", "script", "-i", scratch / "perf.data", "-F", "ip,sym")
    chains = [re.findall(r"[0-9a-f]+ (.*)", chain) for chain in text.strip().split("\n\n")]
    assert [[name.removesuffix(" [guessed]") for name in chain] for chain in chains] == [
        sample.kernel_names for sample in recording.samples
    ]
    assert sum(matches(chain, [..., *SYSCALL]) for chain in chains) >= 3


@pytest.mark.full
@pytest.mark.kernels("default")
def test_hotspot_reads_the_export(record, scratch):
    recording = record("-e syscalls:sys_enter_getppid -- shop")
    recording.read("export", "--format", "perf", "-o", str(scratch / "perf.data"))
    (parser,) = Path("/usr/lib").glob("*/libexec/hotspot-perfparser")
    command = [parser, "--input", scratch / "perf.data"]
    assert b"shop::serve(int)" in subprocess.check_output(command)
    assert b"samples: 100\n" in subprocess.check_output([*command, "--print-stats"])
