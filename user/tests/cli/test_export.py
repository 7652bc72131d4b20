# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace export`, and the text of `cctrace script`, in the hands of their real readers."""

import json
import os
import pty
import re
import struct
import subprocess

import forge
import pytest
import readers
from forge import Forge, Wait, error, output, run
from harness import parse_script

EXPORTS = [readers.folded, readers.pprof, readers.speedscope]
ALLOCATION = """name: alloc
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:size_t bytes;\toffset:8;\tsize:8;\tsigned:0;

print fmt: "bytes=%zu", REC->bytes
"""
HOSTILE = b'</script>;"\\ \n\x1b[31m\xff\xe2\x80\xae caf\xc3\xa9'
ESCAPED = r'</script>;"\ \x0a\x1b[31m\xff\xe2\x80\xae café'


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    made = Forge(tmp_path_factory.mktemp("mixed") / "test.data")
    worker = made.thread("pool worker", 100, 102)
    inlining = made.frame("work", source=[("step", "/src/a.h", 3), ("work", "/src/a.c", 40)])
    made.sample(made.half("main", inlining), times=5)
    made.sample(made.half("main", inlining), thread=worker, times=2)
    made.sample(made.half("main"), made.half("entry", "vfs_read", file=Forge.VMLINUX), times=3)
    guess = made.frame("guess", guessed=True)
    made.sample(made.half(guess, "leaf", ending=forge.DEPTH_LIMIT), thread=worker)

    waits = made.event("off-cpu", forge.OFF_CPU)
    made.sample(made.half("main", "read"), event=waits, period=7_000_000, wait=Wait(runnable=500))
    made.sample(made.half("main", "yield"), event=waits, period=400, wait=Wait(), times=100)
    allocations = made.event("kmem:alloc", forge.TRACEPOINT, ALLOCATION)
    for size in (4096, 32):
        fields = struct.pack("<8xQ", size)
        made.sample(made.half("main", "grow"), event=allocations, period=1, fields=fields)
    return made.finish()


@pytest.mark.parametrize("reader", [*EXPORTS, readers.firefox])
def test_every_reader_finds_the_same_stacks(mixed, reader):
    assert reader(mixed, "--event", "cpu-clock") == {
        ("main", "work", "step"): 7,
        ("main", "entry", "vfs_read"): 3,
        ("[incomplete: depth limit]", "guess [guessed]", "leaf"): 1,
    }


def test_perf_has_names_without_the_binaries(mixed):
    assert readers.perf(mixed, "--event", "cpu-clock") == {
        ("main", "work"): 7,
        ("main", "entry", "vfs_read"): 3,
        ("[incomplete: depth limit]", "guess [guessed]", "leaf"): 1,
    }
    assert readers.perf(mixed).total() == 11 + 101 + 2
    assert "leave out --weight" in error("export", "-i", mixed, "-f", "perf", "--weight", "wall")


def test_perf_gets_each_event_and_thread(mixed, tmp_path):
    (path := tmp_path / "perf.data").write_bytes(run("export", "-i", mixed, "-f", "perf").stdout)
    fields = "comm,pid,tid,period,event"
    lines = subprocess.check_output(["perf", "script", "-i", path, "-F", fields], text=True)
    assert {" ".join(line.split()) for line in lines.splitlines()} == {
        "app 100/101 1000000 cpu-clock:",
        "pool worker 100/102 1000000 cpu-clock:",
        "app 100/101 7000000 off-cpu:",
        "app 100/101 400 off-cpu:",
        "app 100/101 1 kmem:alloc:",
    }


def test_a_chain_too_long_for_perf_says_so(tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half(*["down"] * 20_000, "bottom"))
    (stack,) = readers.perf(made.finish())
    assert (stack[0], stack[-1]) == ("[incomplete: depth limit]", "bottom") and len(stack) > 8000


def test_firefox_takes_lines_fields_and_waits(mixed):
    stacks = readers.firefox(mixed, "--lines")
    assert stacks.total() == 11 + 101 + 2
    assert (stacks["main", "work", "step"], stacks["main", "grow"]) == (7, 2)


@pytest.mark.parametrize("reader", EXPORTS)
def test_waits_weigh_microseconds_and_short_ones_add_up(mixed, reader):
    assert reader(mixed, "--event", "off-cpu") == {("main", "read"): 7000, ("main", "yield"): 40}
    assert reader(mixed, "--weight", "wall").total() == 11_000 + 7_040


@pytest.mark.parametrize("reader", EXPORTS)
def test_a_field_is_a_weight(mixed, reader):
    assert reader(mixed, "--event", "kmem:alloc") == {("main", "grow"): 2}
    assert reader(mixed, "--weight", "bytes") == {("main", "grow"): 4128}


@pytest.mark.parametrize("reader", EXPORTS)
def test_a_recording_without_samples_gives_an_empty_profile(tmp_path, reader):
    path = Forge(tmp_path / "test.data").finish()
    assert b"no samples" in run("export", "-f", "folded", "-i", path).stderr
    assert reader(path) == {}


def test_folded_text(mixed):
    result = run("export", "-i", mixed, "--format", "folded", "--no-inline", "--no-kernel")
    assert result.stdout.decode().splitlines() == [
        "app;main 3",
        "app;main;work 5",
        "pool worker;main;work 2",
        "pool worker;[incomplete: depth limit];guess [guessed];leaf 1",
    ]
    assert b"--event chooses among cpu-clock, off-cpu, kmem:alloc" in result.stderr


def test_pprof_has_lines_inlining_labels_and_units(mixed):
    top = readers.run_pprof(mixed, (), "-top", "-lines", "-tagfocus=comm=worker")
    assert "File: app\nBuild ID: abcd\n" in top
    assert re.search(r"^ +2 .* step /src/a.h:3 \(inline\)$", top, re.MULTILINE), top
    assert "Total samples = 7.04ms" in readers.run_pprof(mixed, ("-e", "off-cpu"), "-top")


def test_speedscope_has_a_profile_for_each_thread(mixed):
    document = json.loads(output("export", "-i", mixed, "-f", "speedscope", "--weight", "wall"))
    assert [(one["name"], one["unit"], one["endValue"]) for one in document["profiles"]] == [
        ("app 100/101", "microseconds", 15_040),
        ("pool worker 100/102", "microseconds", 3_000),
    ]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Every text that a recording can hold is HOSTILE."""
    made = Forge(tmp_path_factory.mktemp("hostile") / "test.data", HOSTILE)
    file = made.file(b"/" + HOSTILE, build_id=HOSTILE)
    frame = made.frame(HOSTILE, file, source=[(HOSTILE, b"/a (b).c", 1), (HOSTILE, b"/a.c", 2)])
    nameless = made.frame("", file, source=[("", HOSTILE, 3)])
    made.add(forge.Chunk.RULES, frame, HOSTILE)
    thread = made.thread(HOSTILE, 1, 2)
    made.sample(made.half(frame, "leaf", ending=forge.NO_UNWIND_DATA), thread=thread)
    wait = Wait(waker=(1, thread, forge.NO_HALF, made.half(nameless)))
    made.sample(made.half(nameless), event=made.event(HOSTILE, forge.OFF_CPU), wait=wait)
    return made.finish()


@pytest.mark.parametrize("reader", [*EXPORTS, readers.firefox])
def test_untrusted_names_reach_each_reader_as_text(hostile, reader):
    stack = ("[incomplete: no unwind data]", ESCAPED, ESCAPED, "leaf")
    lines = ["--lines"] if reader is readers.firefox else []
    assert reader(hostile, "--event", "cpu-clock", *lines) == {stack: 1}


@pytest.mark.parametrize(
    "command",
    [
        "script --lines --wakers",
        "script --event none",
        "explain",
        "export -f folded",
        "export -f folded --weight wall",
        "export -f speedscope --weight wall",
    ],
)
def test_untrusted_text_does_nothing_to_a_terminal(hostile, command):
    result = run(*command.split(), "-i", hostile)
    text = (result.stdout + result.stderr).decode()
    assert "café" in text
    assert not re.search("[\0-\x08\x0b-\x1f\u202e]", text)
    assert not re.search(r"^\\+x1b", text, re.MULTILINE), "a newline got through"


def test_untrusted_names_reach_perf_as_text(hostile):
    stack = ("[incomplete: no unwind data]", ESCAPED, "leaf")
    assert readers.perf(hostile, "--event", "cpu-clock") == {stack: 1}


def test_odd_names_do_not_derail_a_parser_of_script(tmp_path):
    made = Forge(tmp_path / "test.data")
    file = made.file("/opt/My App (x86)/app")
    user = made.half("_ZN12_GLOBAL__N_14mainEv", made.frame("JS:*f (/a.js:1)", file))
    for tid, comm in enumerate(["{", "", " lead", "#1", "a 1/2 [3] 4.5:"], 1):
        made.sample(user, thread=made.thread(comm, 1, tid))
    path = made.finish()
    assert [s.tid for s in parse_script(output("script", "-i", path))] == [1, 2, 3, 4, 5]
    assert readers.firefox(path) == {("::(anonymous namespace)::main", "JS:*f (/a.js:1)"): 5}


def test_mistakes_get_one_line_and_overwrite_nothing(mixed, tmp_path):
    before = mixed.read_bytes()
    export = ["export", "-i", mixed, "-e", "cpu-clock"]
    assert "give --format folded, pprof or speedscope" in error(*export)
    assert "'json' is not a format" in error(*export, "-f", "json")
    assert "is a recording; read it with -i" in error(*export, "-f", "folded", "-o", mixed)
    assert "No space left" in error(*export, "-f", "pprof", "-o", "/dev/full")
    assert "cannot write" in error(*export, "-f", "pprof", "-o", tmp_path / "no/file")
    assert mixed.read_bytes() == before

    (kept := tmp_path / "kept").write_text("old")
    assert "cannot weigh by" in error(*export, "-f", "folded", "--weight", "x", "-o", kept)
    assert kept.read_text() == "old"


def test_pprof_is_not_written_to_a_terminal(mixed):
    ends = pty.openpty()
    command = [forge.CCTRACE, "export", "-i", mixed, "-f", "pprof"]
    result = subprocess.run(command, stdout=ends[1], stderr=subprocess.PIPE)
    for end in ends:
        os.close(end)
    assert result.returncode == 1 and b"give -o FILE" in result.stderr
