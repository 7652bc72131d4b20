# SPDX-License-Identifier: GPL-2.0-only
"""The table of `cctrace diff`. test_flamegraph.py has its graphs."""

import json

import profiles
import pytest
from forge import Forge, error, output


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return profiles.before_and_after(tmp_path_factory.mktemp("diff"))


def changes(*arguments):
    functions = json.loads(output("diff", "--json", *arguments))["functions"]
    return {one["name"]: round(one["self"]["change"], 6) for one in functions}


def test_shares_are_compared_across_lengths_and_paths(pair):
    heading, table = output("diff", *pair).split("\n\n")
    assert "old.data, 100 samples" in heading and "new.data, 200 samples" in heading
    assert table.splitlines()[2:] == [
        "  Before   After  Change   Before   After  Change  Function",
        "   40.0%           -40.0    40.0%           -40.0  gone",
        "   10.0%   35.0%   +25.0    10.0%   35.0%   +25.0  slower",
        "           15.0%   +15.0            15.0%   +15.0  new",
        "                           100.0%  100.0%          main",
        "   50.0%   50.0%            50.0%   50.0%          same",
    ]


def test_json_and_the_limit(pair):
    assert changes(*pair, "-n", "2") == {"gone": -0.4, "slower": 0.25}
    assert changes(*reversed(pair), "-n", "2") == {"gone": 0.4, "slower": -0.25}


def test_a_recording_does_not_differ_from_itself(tmp_path):
    path = profiles.busy(tmp_path / "test.data")
    assert set(changes(path, path).values()) == {0}


def test_a_function_is_the_same_once_it_is_inlined(tmp_path):
    before = profiles.of_stacks(tmp_path / "old.data", {"main;step": 3})
    made = Forge(tmp_path / "new.data")
    made.sample(made.half(made.frame("main", source=[("step", "a.c", 1), ("main", "a.c", 9)])))
    table = output("diff", before, made.finish(), "-o", tmp_path / "diff.svg")
    assert "100.0%  100.0%" in table
    assert (tmp_path / "diff.svg").read_text().count("<title>step (100.0% → 100.0%)") == 1


def test_filters_apply_to_both(pair):
    assert changes(*pair, "--symbol", "s*") == {"same": -0.245098, "slower": 0.245098, "main": 0}


def test_a_symbol_may_be_in_one_recording_alone(pair):
    assert changes(*pair, "--symbol", "same", "--symbol", "gone")["gone"] == -0.444444


def test_mistakes(pair, tmp_path):
    assert "two recordings" in error("diff", pair[0])
    assert ".html or .svg" in error("diff", *pair, "-o", tmp_path / "diff.png")
    empty = Forge(tmp_path / "empty.data").finish()
    assert "empty.data has no on-CPU time" in error("diff", pair[0], empty)
    other = profiles.allocating(tmp_path / "other.data")
    waits = profiles.waiting(tmp_path / "waits.data")
    assert "measures" in error("diff", other, waits, "-e", "*[eu]")


def test_untrusted_names_stay_text(tmp_path):
    path = profiles.hostile(tmp_path / "a\x1b[31m\n.data")
    text = output("diff", path, path, "--full-names")
    assert profiles.HOSTILE_SHOWN in text and text.replace("\n", "").isprintable()
    assert list(changes(path, path)) == [profiles.HOSTILE_SHOWN]
