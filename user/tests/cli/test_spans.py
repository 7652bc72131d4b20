# SPDX-License-Identifier: GPL-2.0-only
"""Reading slow spans and leaks, and the options that record them."""

import json
import struct

import forge
import pytest
from forge import Chunk, Forge, error, output

MS = 1_000_000


def format_of(*names):
    lines = [
        f"\tfield:s64 {name};\toffset:{8 * n};\tsize:8;\tsigned:1;\n"
        for n, name in enumerate(names, 1)
    ]
    common = "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    return "name: made\nID: 1\nformat:\n" + common + "".join(lines) + "\n"


def fields(*values):
    return struct.pack(f"<8x{len(values)}q", *values)


@pytest.fixture
def spans(tmp_path):
    made = Forge(tmp_path / "cctrace.data")
    event = made.event("slow:syscalls:fsync", forge.SPAN, format_of("ret", "open"))
    for caller, begin, length, ret, is_open in [
        ("save", 100, 20, -5, 0),
        ("flush", 200, 300, 0, 0),
        ("save", 900, 100, 0, 1),
    ]:
        made.sample(
            made.half("main", caller),
            event=event,
            time=begin * MS,
            period=length * MS,
            fields=fields(ret, is_open),
        )
    made.add(Chunk.SHORT_SPANS, event, 0, 197, 197 * 1100, 1200)
    return made.finish()


@pytest.fixture
def leaks(tmp_path):
    made = Forge(tmp_path / "cctrace.data")
    event = made.event("leak", forge.LEAK, format_of("bytes", "age", "site"))
    for step in range(10):
        time, age = (100 * step + 10) * MS, (990 - 100 * step) * MS
        made.sample(
            made.half("main", "drips"),
            event=event,
            time=time,
            period=100,
            fields=fields(100, age, 0),
        )
        made.add(Chunk.GROWTH, 0, time, 100, 0)
    made.sample(
        made.half("main", "caches"),
        event=event,
        time=1000 * MS - 700,
        period=700,
        fields=fields(700, 700, 1),
    )
    made.add(Chunk.GROWTH, 1, 0, 900, 0)
    made.add(Chunk.GROWTH, 1, 650 * MS, 0, 200)
    return made.finish(missed_frees=2)


def profile(path, *options):
    return json.loads(output("report", "-i", path, "--json", *options))["profiles"][0]


def test_spans_weigh_their_duration(spans):
    assert (profile(spans)["unit"], profile(spans)["weight"]) == ("nanoseconds", 420 * MS)
    assert profile(spans, "--time", "@0.4,@0.95")["weight"] == 150 * MS
    folded = output("export", "--format", "folded", "-i", spans)
    assert sorted(folded.splitlines()) == ["app;main;flush 300000", "app;main;save 120000"]


def test_the_longest_come_first_and_can_be_selected(spans):
    longest = profile(spans, "--longest", "--limit", "2")["longest"]
    assert [(one["duration"], one["open"], one["stack"]) for one in longest] == [
        (300 * MS, False, ["flush", "main"]),
        (100 * MS, True, ["save", "main"]),
    ]
    selected = profile(spans, "--time", longest[0]["time"])
    assert (selected["samples"], selected["weight"]) == (1, 300 * MS)
    assert output("report", "-i", spans, "--longest").count("still open at the stop") == 1


def test_fast_spans_count_in_the_histogram_and_the_totals(spans):
    (histogram,) = profile(spans, "--histogram")["histograms"]
    assert [histogram[key] for key in ("count", "p50", "p99", "maximum")] == [
        200,
        1100,
        20 * MS,
        300 * MS,
    ]
    assert {one["from"]: one["count"] for one in histogram["bins"] if one["count"]} == {
        1024: 197,
        2**24: 1,
        2**26: 1,
        2**28: 1,
    }
    (thread,) = profile(spans)["spans"]["threads"]
    assert (thread["slow"], thread["fast"], thread["fast_time"]) == (3, 197, 197 * 1100)
    assert profile(spans, "--histogram", "--symbol", "save")["histograms"][0]["count"] == 2


def test_a_histogram_of_a_field(spans):
    (histogram,) = profile(spans, "--histogram", "ret")["histograms"]
    assert histogram["bins"] == [{"from": -1, "count": 1}, {"from": 0, "count": 2}]
    assert "p50 0, p99 0, maximum 0, of 3" in output("report", "-i", spans, "--histogram=ret")
    assert "choose from open, ret" in error("report", "-i", spans, "--histogram", "size")


def test_leaks_weigh_their_bytes(leaks):
    assert (profile(leaks)["unit"], profile(leaks)["weight"]) == ("bytes", 1700)
    folded = output("export", "--format", "folded", "-i", leaks)
    assert sorted(folded.splitlines()) == ["app;main;caches 700", "app;main;drips 1000"]
    assert "leaked bytes" in output("flamegraph", "-i", leaks, "-o", "-")


def test_growth_tells_a_leak_from_a_cache(leaks):
    drips, caches = profile(leaks)["leaks"]["chains"]
    assert (drips["bytes"], drips["blocks"], drips["oldest"]) == (1000, 10, 990 * MS)
    assert drips["held"] == list(range(100, 1100, 100))
    assert caches["held"] == [900] * 6 + [700] * 4
    text = output("report", "-i", leaks)
    assert "+500 B in the second half" in text and "-200 B in the second half" in text
    assert "2  frees were missed, so some leaks may be false" in text


def test_young_blocks_can_be_left_out(leaks):
    assert profile(leaks, "--min-age", "0.5")["weight"] == 500


def test_lists_need_something_to_list(tmp_path):
    made = Forge(tmp_path / "cctrace.data")
    made.sample(made.half("main"))
    path = made.finish()
    assert "record with --slow" in error("report", "-i", path, "--longest")
    assert "nothing to draw" in error("report", "-i", path, "--histogram")


@pytest.mark.parametrize(
    "options, message",
    [
        ("--leaks heap", "no kind of leak"),
        ("--leaks malloc --leaks pages", "one kind"),
        ("--leaks malloc --filter 1", "takes no --filter"),
        ("--min-time 5", "is for --slow"),
        ("--slow block --min-age 5", "is for --leaks"),
        ("--slow block --min-time soon", "--min-time"),
        ("--leaks pages --max-spans 1G", "out of range"),
        ("--slow block " * 9, "at most 8"),
    ],
)
def test_bad_options_get_one_line(options, message):
    assert message in error("record", *options.split(), "--", "true")
