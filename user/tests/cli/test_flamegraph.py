# SPDX-License-Identifier: GPL-2.0-only
"""Flame graphs: the graph of a page in each browser, and pictures as XML."""

import itertools
from xml.etree import ElementTree

import profiles
import pytest
from forge import Forge, error, output, run
from profiles import HOSTILE_SHOWN

SVG = "{http://www.w3.org/2000/svg}"
PUSH = "std::vector<int, std::allocator<int> >::push_back(int const&)"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return profiles.busy(tmp_path_factory.mktemp("flame") / "test.data")


def picture(tmp_path, *command):
    """Each frame's tooltip, with its left edge and width in percent, its level and its colour."""
    output(*command, "-o", tmp_path / "picture.svg")
    root = ElementTree.parse(tmp_path / "picture.svg").getroot()
    assert {one.tag[len(SVG) :] for one in root.iter()} <= {"svg", "g", "title", "rect", "text"}
    frames = {}
    for group in root.iter(SVG + "g"):
        box = group.find(SVG + "rect").attrib
        left, width = (float(box["x"]) - 12) / 11.76, float(box["width"]) / 11.76
        place = round(left), round(width), (int(box["y"]) - 64) // 17
        frames[group.findtext(SVG + "title")] = (*place, box["fill"])
    return frames


def test_incomplete_chains_gather_under_their_reason(show, busy):
    page = show("flamegraph", "-i", busy)
    assert page.rows() == [
        {"all": 100},
        {"main": 90, "[incomplete: depth limit]": 10},
        {"parse": 60, "walk": 25, "jit": 5, "deep": 10},
        {"next": 30, "read": 20, "walk": 25},
        {"entry": 20, "walk": 25},
        {"vfs_read": 20, PUSH: 25},
    ]
    assert "85.0% complete, 5.0% guessed, 10.0% incomplete, 3 lost" in page.text("#summaries")
    assert "user: depth limit (10)" in page.browser.evaluate("page.ui.whole.textContent")


def test_each_kind_of_frame_has_its_colour(show, busy):
    page = show("flamegraph", "-i", busy)
    names = "main", "vfs_read", "next", "jit", "[incomplete: depth limit]"
    for one, other in itertools.combinations(map(page.pixel, names), 2):
        assert sum(abs(a - b) for a, b in zip(one, other)) > 50
    assert page.text("#legend").split() == ["user", "kernel", "inlined", "guessed", "incomplete"]


def test_hover_and_zoom(show, browser, busy):
    page = show("flamegraph", "-i", busy)
    whole = page.rows()
    browser.hover(page.find("parse"))
    assert " ".join(page.text("#tooltip").split()) == (
        "parse user · /usr/bin/app Total 60.0 ms 60.0% Self 10.0 ms 10.0% Samples 60"
    )
    page.click_frame("parse")
    assert page.rows()[1:4] == [{"main": 100}, {"parse": 100}, {"next": 50, "read": 33}]
    browser.press("Escape")
    assert page.rows() == whole
    browser.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.rows()[2] == {"walk": 100}
    page.click_frame("all")
    assert page.rows() == whole


def test_search_counts_a_stack_once(show, busy):
    page = show("flamegraph", "-i", busy)
    assert page.search("walk") == "25.0% matched"
    assert page.pixel("walk")[3] == 255 and page.pixel("parse")[3] < 100
    assert page.search("^(parse|read|jit)$") == "65.0% matched"
    assert page.search("push_back(") == "25.0% matched"
    assert page.search("Walk") == "0.0% matched"
    assert page.search("") == "" and page.pixel("parse")[3] == 255


def test_the_inverted_view(show, browser, busy):
    page = show("flamegraph", "-i", busy)
    browser.press("i")
    inverted = page.rows()
    assert inverted[1] == {"next": 30, PUSH: 25, "vfs_read": 20, "parse": 10, "deep": 10, "jit": 5}
    assert inverted[-1] == {"main": 20}
    assert show("flamegraph", "-i", busy, "--inverted").rows() == inverted


def test_the_choice_of_weight_and_thread(show, tmp_path):
    page = show("flamegraph", "-i", profiles.waiting(tmp_path / "test.data"))
    assert page.rows()[2] == {"work": 100}
    page.choose("measure", "off-CPU")
    assert page.text("#status") == "off-CPU time: 168.0 ms in 3 samples"
    page.choose("thread", "app 100/101")
    assert page.rows()[-1] == {"[sleeping]": 66, "[runnable]": 7, "[uninterruptible]": 26}
    page.choose("measure", "wall-clock")
    assert page.rows()[2] == {"read": 57, "work": 23, "fsync": 20}


def test_the_choice_of_event_and_field(show, tmp_path):
    path = profiles.allocating(tmp_path / "test.data")
    page = show("flamegraph", "-i", path, "--weight", "bytes")
    assert page.rows()[2] == {"big": 98, "small": 2}
    page.choose("measure", "mem:alloc")
    assert page.rows()[2] == {"small": 82, "big": 9, "failed": 9}
    page.choose("measure", "mem:free")
    assert page.rows()[2] == {"tidy": 100}


def test_a_stack_deeper_than_any_canvas(show, browser, tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half(*["down"] * 20_000, "bottom"))
    page = show("flamegraph", "-i", made.finish())
    browser.evaluate("page.ui.scroller.scrollTop = 1e6")
    browser.settle()
    assert page.pixel("bottom")[3] == 255
    assert len(show("flamegraph", "-i", made.path, "--fold").rows()) == 3


def test_what_is_drawn_follows_the_screen_and_not_the_profile(show, browser, tmp_path):
    stacks = {f"main;f{outer};g{inner}": 1 for outer in range(40) for inner in range(100)}
    page = show("flamegraph", "-i", profiles.of_stacks(tmp_path / "test.data", stacks))
    assert browser.evaluate("page.chart.rows.flat().length") == 2 + 40 + 40
    assert page.search("^g7$") == "1.0% matched"
    page.click_frame("f3")
    assert len(page.rows()[3]) == 100


def test_a_page_without_samples(show, tmp_path):
    page = show("flamegraph", "-i", Forge(tmp_path / "test.data").finish())
    page.browser.press("ArrowDown", "i")
    assert page.rows() == [] and page.text("main") == "There are no samples to show."


@pytest.mark.parametrize("command", ["flamegraph -i", "diff @"])
def test_untrusted_names_stay_text(show, browser, tmp_path, command):
    path = profiles.hostile(tmp_path / "<b>&.data")
    command = [path if word == "@" else word for word in command.split()] + [path]
    page = show(*command)
    browser.hover(page.find(HOSTILE_SHOWN))
    assert page.text("#tooltip b") == HOSTILE_SHOWN
    assert browser.evaluate("document.title") == page.text("h1")
    assert browser.evaluate("[window.hacked ?? 0, document.scripts.length]") == [0, 2]
    assert all(title.startswith(HOSTILE_SHOWN) for title in picture(tmp_path, *command))


def test_the_differential_page(show, browser, tmp_path):
    page = show("diff", *profiles.before_and_after(tmp_path))
    assert page.rows()[2] == pytest.approx({"same": 50, "slower": 22, "gone": 20, "new": 7}, abs=1)
    warmth = {name: page.pixel(name)[0] - page.pixel(name)[2] for name in page.rows()[2]}
    assert warmth["gone"] < -100 and abs(warmth["same"]) < 10 < warmth["new"] < warmth["slower"]
    browser.hover(page.find("slower"))
    assert "Before 10.0 ms 10.0% After 70.0 ms 35.0% Change +25.0 points" in page.words("#tooltip")
    assert page.search("slower") == "10.0% → 35.0% matched"
    page.choose("measure", "Widths: after")
    assert page.rows()[2] == {"same": 50, "slower": 35, "new": 15}


def test_the_picture(tmp_path, busy):
    frames = picture(tmp_path, "flamegraph", "-i", busy, "--fold")
    assert {title: frame[:3] for title, frame in frames.items()} == {
        "main (user, 90.0 ms, 90.0%)": (0, 90, 0),
        "parse (user, 60.0 ms, 60.0%)": (0, 60, 1),
        "next (inlined, 30.0 ms, 30.0%)": (0, 30, 2),
        "read (user, 20.0 ms, 20.0%)": (30, 20, 2),
        "entry (kernel, 20.0 ms, 20.0%)": (30, 20, 3),
        "vfs_read (kernel, 20.0 ms, 20.0%)": (30, 20, 4),
        "walk (user, 25.0 ms, 25.0%)": (60, 25, 1),
        f"{PUSH} (user, 25.0 ms, 25.0%)": (60, 25, 2),
        "jit (guessed, 5.0 ms, 5.0%)": (85, 5, 1),
        "[incomplete: depth limit] (incomplete, 10.0 ms, 10.0%)": (90, 10, 0),
        "deep (user, 10.0 ms, 10.0%)": (90, 10, 1),
    }
    inverted = picture(tmp_path, "flamegraph", "-i", busy, "--inverted")
    assert inverted["next (inlined, 30.0 ms, 30.0%)"][:3] == (0, 30, 0)
    assert picture(tmp_path, "flamegraph", "-i", Forge(tmp_path / "empty.data").finish()) == {}


def test_the_differential_picture(tmp_path):
    frames = picture(tmp_path, "diff", *profiles.before_and_after(tmp_path))
    assert frames["same (50.0% → 50.0%)"] == (0, 50, 1, "#dedee2")
    assert frames["gone (40.0% → 0.0%)"][1:] == (20, 1, "#5498ee")
    green = {title.split()[0]: int(frame[3][3:5], 16) for title, frame in frames.items()}
    assert green["slower"] < green["new"] < green["same"]


def test_where_it_writes(tmp_path, busy):
    assert run("flamegraph", "-i", busy, cwd=tmp_path).stderr == b"Wrote flamegraph.html\n"
    assert output("flamegraph", "-i", busy, "-o", "-") == (tmp_path / "flamegraph.html").read_text()
    assert ".html or .svg" in error("flamegraph", "-i", busy, "-o", tmp_path / "graph.png")
    assert "missing" in error("flamegraph", "-i", busy, "-o", tmp_path / "missing/graph.svg")
