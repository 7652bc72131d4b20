# SPDX-License-Identifier: GPL-2.0-only
"""How the reading commands show Python frames, and generated code that changes its name."""

import gzip
import json
import os
import re

import pytest
from forge import JIT, OFF_CPU, PYTHON, Chunk, Forge, Wait, error, output


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    """main() calls a C extension, which calls _Z3foov() back, which calls the interpreter."""
    forge = Forge(tmp_path_factory.mktemp("python") / "test.data")
    source, extension = forge.file("/srv/job.py", PYTHON), forge.file("/lib/fast.so")
    main, callback = (
        forge.frame(name, source, source=[(name, "/srv/job.py", line)])
        for name, line in (("Job.<locals>.main", 7), ("_Z3foov", 3))
    )
    outer = ["_start", "Py_Main", "loop", main, "call", forge.frame("each", extension)]
    forge.sample(forge.half(*outer, "call_back", "loop", callback, "list_sort"), times=3)
    forge.sample(forge.half(*outer))
    return forge.finish()


def tree(path, *options):
    report = json.loads(output("report", "-i", path, "--json", "--top-down", *options))
    return [
        (row["name"], row["kind"], row["total"] // 10**6)
        for row in report["profiles"][0]["views"][0]["rows"]
    ]


def test_the_interpreters_frames_are_hidden_only_where_python_frames_follow(script):
    assert tree(script) == [
        ("_start", "user", 4),
        ("Job.<locals>.main", "python", 4),
        ("each", "user", 3),
        ("_Z3foov", "python", 3),
        ("list_sort", "user", 3),
        ("call", "user", 1),
        ("each", "user", 1),
    ]
    everything = "_start Py_Main loop Job.<locals>.main call each call_back loop _Z3foov list_sort"
    assert [name for name, _, _ in tree(script, "--interpreter")] == everything.split()


def test_the_flame_graph_hides_them_too_and_has_a_colour_for_python(script, tmp_path):
    def picture(*options):
        output("flamegraph", "-i", script, "-o", tmp_path / "graph.svg", *options)
        return (tmp_path / "graph.svg").read_text()

    assert "call_back" not in picture() and "call_back" in picture("--interpreter")
    assert re.search(r"_Z3foov[^<]*python", picture()) and ">python</text>" in picture()


def test_script_and_the_exports_keep_every_frame(script):
    assert "_Z3foov+0x10 (/srv/job.py)\n  /srv/job.py:3\n" in output(
        "script", "-i", script, "--lines"
    )
    assert ";loop;_Z3foov;list_sort 3\n" in output(
        "export", "-i", script, "--format", "folded", "-o", "-"
    )
    frames = json.loads(output("export", "-i", script, "--format", "speedscope", "-o", "-"))[
        "shared"
    ]["frames"]
    assert {"name": "_Z3foov", "file": "/srv/job.py"} in frames
    output("export", "-i", script, "--format", "pprof", "-o", script.with_suffix(".pb.gz"))
    assert b"Job.<locals>.main" in gzip.decompress(script.with_suffix(".pb.gz").read_bytes())


def test_a_sample_has_the_name_that_its_address_had_at_its_time(tmp_path):
    forge = Forge(tmp_path / "test.data")
    code = forge.frame("first", forge.file("/tmp/perf-100.map", JIT))
    forge.add(Chunk.RENAMES, code, 300, "third", 0x100, [])
    forge.add(Chunk.RENAMES, code, 200, "second", 0x100, [("second", "b.js", 4)])
    half = forge.half("main", code, "leaf")
    for time in (100, 199, 200, 300):
        forge.sample(half, time=time)
    woken = Wait(waker=(1, 0, (1, 0), half))
    forge.sample(half, time=150, period=100, event=forge.event("off-cpu", OFF_CPU), wait=woken)

    text = output("script", "-i", forge.finish(), "--wakers", "--lines")
    names = re.findall(r" leaf\+.*\n.* (\w+)\+0x10 .*\n(?:  b.js:4\n)?.* main\+", text)
    assert names == ["first", "first", "first", "second", "second", "third"]
    assert text.count("b.js:4") == 2


@pytest.fixture
def unnamed(tmp_path):
    """A recording of generated code, and the path of the perf map that was not written."""
    forge = Forge(tmp_path / "test.data")
    perf_map = tmp_path / "perf-100.map"
    forge.sample(forge.half("main", forge.frame("", forge.file(str(perf_map), JIT))))
    return forge.finish(), perf_map


def test_symbolize_reads_a_perf_map_that_came_late(unnamed):
    path, perf_map = unnamed
    assert "its runtime must write that map" in output("symbolize", "-i", path)
    perf_map.write_text("0x100 0x80 void Late.run()\n")
    assert "added 1 name" in output("symbolize", "-i", path)
    assert "void Late.run()+0x10" in output("script", "-i", path)


def test_a_perf_map_from_before_the_recording_must_be_asked_for(unnamed):
    path, perf_map = unnamed
    perf_map.write_text("100 80 old\n")
    os.utime(perf_map, (1e9, 1e9))
    assert "Found nothing" in output("symbolize", "-i", path)
    other = perf_map.with_name("perf-101.map")
    other.touch()
    assert "would have written perf-101.map" in error("symbolize", "-i", path, other)
    assert "added 1 name" in output("symbolize", "-i", path, perf_map)
