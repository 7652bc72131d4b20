# SPDX-License-Identifier: GPL-2.0-only
"""Choosing and grouping samples by their fields, and the habits of perf's users."""

import json
import struct

import forge
import pytest
from forge import Forge, error, output

FORMAT = """name: call
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int ret;\toffset:4;\tsize:4;\tsigned:1;
\tfield:size_t size;\toffset:8;\tsize:8;\tsigned:0;
\tfield:enum why reason;\toffset:16;\tsize:4;\tsigned:0;
\tfield:char name[4];\toffset:20;\tsize:4;\tsigned:0;

print fmt: "%lx %s", REC->size, __print_symbolic(REC->reason, { 1, "FULL" }, { 2, "LATE" })
"""


@pytest.fixture
def path(tmp_path):
    made = Forge(tmp_path / "cctrace.data")
    event = made.event("demo:call", forge.TRACEPOINT, FORMAT)
    kernel = made.half("entry", file=Forge.VMLINUX)
    for caller, times, *values in [("fails", 3, -2, 4096, 1, b"a\n"), ("works", 5, 9, 16, 2, b"b")]:
        fields = struct.pack("<4xiQI4s", *values)
        made.sample(
            made.half("main", caller), kernel, event=event, times=times, period=1, fields=fields
        )
    made.sample(made.half("main", "spins"), times=2)
    made.sample(kernel=made.half("idle", file=Forge.VMLINUX), thread=made.thread("swapper/1", 0, 0))
    return made.finish()


def report(path, *options):
    return json.loads(output("report", "-i", path, "--json", *options))


def rows(path, *options):
    (view,) = report(path, *options)["profiles"][0]["views"]
    return {row["name"]: row["self"] for row in view["rows"] if row["self"]}


@pytest.mark.parametrize(
    "field, expected",
    [
        ("ret", {"ENOENT": 3, "9": 5}),
        ("size", {"4096": 3, "16": 5}),
        ("reason", {"FULL": 3, "LATE": 5}),
        ("name", {r"a\x0a": 3, "b": 5}),
    ],
)
def test_a_table_by_a_field(path, field, expected):
    assert rows(path, "-e", "call", "--by", f"field:{field}") == expected


def test_the_weight_is_first_and_the_value_last(path):
    text = output("report", "-i", path, "--by", "field:ret", "--weight", "size")
    assert [line.split() for line in text.splitlines()[-2:]] == [
        ["12,288", "99.4%", "ENOENT"],
        ["80", "0.6%", "9"],
    ]


@pytest.mark.parametrize(
    "options, samples",
    [
        (["--where", "ret < 0"], 3),
        (["--where", "size < 1K", "--where", "name == b"], 5),
        (["--where", "comm ~ sw*"], 1),
        (["--no-idle"], 10),
        (["--cpu", "0,1-3"], 11),
        (["--cpu", "0"], 0),
    ],
)
def test_filters(path, options, samples):
    assert report(path, *options)["summary"]["samples"] == samples
    assert output("script", "-i", path, *options).count("\n\n") == samples


def test_without_user_frames(path):
    assert rows(path, "--no-user", "--flat") == {"[user]": 2_000_000, "idle": 1_000_000}
    assert "main" not in output("script", "-i", path, "--no-user")


@pytest.mark.parametrize(
    "options, words",
    [
        (["--where", "count > 1"], "demo:call has ret, size, reason, name"),
        (["--by", "field:count"], "choose from name, reason, ret, size"),
        (["--cpu", "3-1"], "such as 0-3,8"),
        (["--tui"], "cctrace flamegraph"),
        (["-g", "folded"], "export --format folded"),
        (["--sort", "parent"], "--callers"),
    ],
)
def test_errors_name_the_nearest_thing(path, options, words):
    assert words in error("report", "-i", path, *options)


@pytest.mark.parametrize(
    "line, views",
    [
        ("--stdio -n -g --no-children", ["function", "top-down"]),
        ("--children --sort comm,dso,symbol", ["comm", "file", "function"]),
        ("-g none", ["function"]),
        ("-g graph,0.5,callee --stdio", ["function", "bottom-up"]),
        ("-s cpu -n", ["cpu"]),
    ],
)
def test_a_line_from_a_perf_tutorial(path, line, views):
    assert [view["view"] for view in report(path, *line.split())["profiles"][0]["views"]] == views


@pytest.mark.parametrize(
    "line, words",
    [
        ("--call-graph lbr -a", "leave it out"),
        ("-b -a", "branch-misses"),
        ("--filter x -e cpu-clock -a", "put the event first"),
        ("-F 9 -c 9 -a", "exclude each other"),
        ("-u no-such-user", "no user"),
        ("-m 0 -a", "out of range"),
    ],
)
def test_record_refuses_before_it_touches_anything(line, words):
    assert words in error("record", *line.split())
