# SPDX-License-Identifier: GPL-2.0-only
"""Several files as one recording, and the options that make them."""

import json

import pytest
from forge import Chunk, Forge, error, output


def forge(path, function, times, machine="x86_64"):
    one = Forge(path)
    one.add(Chunk.ATTRIBUTES, 0, 0, "machine", machine)
    one.sample(one.half("main", function), times=times)
    return one.finish()


def folded(*arguments):
    return sorted(output("export", "--format", "folded", *arguments).splitlines())


@pytest.fixture
def files(tmp_path):
    return [forge(tmp_path / f"x.00000{n}", name, n) for n, name in enumerate("aba", 1)]


def test_each_way_to_name_them(files, tmp_path):
    (tmp_path / "notes.txt").write_text("not a recording")
    first, second, third = files
    expected = folded("-i", forge(tmp_path.parent / "whole", "a", 4)) + folded("-i", second)
    assert len(expected) == 2
    assert folded("-i", tmp_path) == expected
    assert folded("-i", tmp_path / "x") == expected
    assert folded("-i", first, "-i", second, "-i", third, "-i", first) == expected
    assert folded("-i", *files) == expected


def test_files_of_different_runs_say_so(files, tmp_path):
    assert "from 3 runs" in output("report", "-i", tmp_path)
    assert json.loads(output("report", "--json", "-i", tmp_path))["summary"]["samples"] == 6


def test_what_cannot_be_joined(files, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no recording" in error("report", "-i", tmp_path / "empty")
    assert "is no file" in error("report", "-i", files[0], tmp_path / "absent")
    forge(tmp_path / "other", "a", 1, "aarch64")
    assert "cannot be read as one" in error("report", "-i", tmp_path)


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--rotate soon", "is not a time"),
        ("--rotate 1ms", "from 100ms to 7d"),
        ("--rotate 1K", "or more"),
        ("--rotate 1s --keep 0", "a number of files"),
        ("--rotate 1s --leaks malloc", "only at the end"),
        ("--keep 3", "is for --rotate"),
        ("--trigger page-faults", "is for --last"),
        ("--last 1s --rotate 1s", "excludes"),
        ("--label a=b", "is for --push"),
        ("--push 127.0.0.1:4040", "such as http://"),
        ("--push http://127.0.0.1:4040 --push-interval 1h", "every 30m"),
        ("--push http://127.0.0.1:4040 --push-credentials absent", "cannot read absent"),
    ],
)
def test_bad_options_are_refused_before_anything_is_touched(options, cause, tmp_path):
    assert cause in error("record", "-a", *options.split(), cwd=tmp_path)
    assert not list(tmp_path.iterdir())
