# SPDX-License-Identifier: GPL-2.0-only
"""A flame graph's page around the graph: search, summary, timeline, functions and address."""

import json
import re
import subprocess

import forge
import profiles
import pytest
from forge import CHECKOUT, Forge, Wait, output
from profiles import MS

RELEASED = CHECKOUT / "user/tests/cli/released/v1.data"
LONG = "_ZN3app4LongI" + "St6vectorIiSaIiEE" * 60 + "E3runEv"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return profiles.busy(tmp_path_factory.mktemp("page") / "test.data")


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    return profiles.waiting(tmp_path_factory.mktemp("page") / "test.data")


@pytest.fixture(scope="module")
def tricky(tmp_path_factory):
    """100 ms, under names that hold one another, or that read as patterns."""
    made = Forge(tmp_path_factory.mktemp("page") / "test.data")
    stacks = {"main;_Z4savev": 11, "main;_Z8save_allv": 7, "main;_ZdlPv": 5, "main;_ZdlPvm": 3}
    stacks |= {"domain_init;qsort": 13, "main_loop;_ZN3app4sortEv": 17, f"main;{LONG}": 2}
    stacks |= {"main;_ZorRK1AS1_": 4, "main;a.b": 6, "main;axb": 8, "main;Main": 1}
    for stack, times in stacks.items():
        made.sample(made.half(*stack.split(";")), times=times)
    waits = made.event("off-cpu", forge.OFF_CPU)
    made.sample(made.half("main", "read"), event=waits, period=23 * MS, wait=Wait())
    return made.finish()


def test_a_name_is_not_taken_for_a_pattern(show, tricky):
    page = show("flamegraph", "-i", tricky, "--weight", "wall")
    assert page.search("[sleeping]") == "23.0% matched"
    assert page.search("save()") == "11.0% matched"
    assert page.search("operator delete(void*)") == "5.0% matched"
    page.choose("measure", "on-CPU")
    assert page.search("[sleeping]") == "0.0% matched"


@pytest.mark.parametrize("which", ["tricky", "busy", "released"])
def test_every_name_of_the_report_has_its_share(show, browser, request, which):
    path = RELEASED if which == "released" else request.getfixturevalue(which)
    show("flamegraph", "-i", path)
    text = output("report", "-i", path, "--flat", "--limit=0", "--full-names").split("\n==")[1]
    shares = re.findall(r"^.{18} *(\S+%)  ", text, re.MULTILINE)
    profile = json.loads(output("report", "-i", path, "--flat", "--json"))["profiles"][0]
    names = [row["name"] for row in profile["views"][0]["rows"]]
    assert len(names) == len(shares) >= 10

    found = browser.evaluate(
        f"""{json.dumps(names)}.map(name => {{
            page.ui.search.value = name;
            page.change({{ search: name }}, true);
            return [page.ui.matched.value, [...page.ui.rows.rows].filter(row =>
                row.querySelector("button").title === name).map(row => row.cells[1].textContent)];
        }})"""
    )
    for name, share, (matched, listed) in zip(names, shares, found, strict=True):
        assert share in listed, name
        assert names.count(name) > 1 or matched == f"{share} matched", name


def test_matches_are_counted_listed_chosen_and_visited(show, browser, tricky):
    page = show("flamegraph", "-i", tricky, "--weight", "wall")
    assert page.search("main") == "70.0% matched"
    assert page.text("#hits") == "1 of 4 functions"
    assert page.text("#caption").startswith("4 functions: 100.0% together")
    assert [row[-1] for row in page.table()] == ["main", "Main", "main_loop", "domain_init"]
    page.click("#rows tr:nth-child(3) button")
    assert page.text("#matched") == "17.0% matched"

    page.search("sort")
    visited = []
    for key in "Enter", "Enter", "Enter":
        browser.press(key)
        visited.append(page.text("#status b"))
    assert visited == ["app::sort()", "qsort", "app::sort()"]
    page.click("#invert")
    browser.press("n", "n", "N")
    assert page.text("#status b") == "app::sort()"


@pytest.mark.parametrize("glob", ["*sort*", "save*", "a?b", "a[x-z]b", "Long::ru?"])
def test_globs_are_those_of_the_client(show, tricky, glob):
    report = json.loads(output("report", "-i", tricky, "--symbol", glob, "--json"))
    share = report["profiles"][0]["weight"] / MS
    assert show("flamegraph", "-i", tricky, "--weight=wall").search(glob) == f"{share}% matched"


def test_a_bad_pattern_says_so_and_a_slow_one_is_answered(show, tricky):
    page = show("flamegraph", "-i", tricky, "--weight", "wall")
    assert page.search("sort|(").startswith("bad pattern")
    assert page.search(r"(s)\1").startswith("bad pattern")
    assert page.search(".*.*sort") == "30.0% matched"
    assert page.search("(.*.*.*)*q$") == "0.0% matched"
    assert page.search("operator|") == "4.0% matched"


def test_patterns_agree_with_the_browsers_own():
    fuzzer = CHECKOUT / "user/tests/fuzz/page_pattern_fuzz.js"
    assert "20000 patterns" in subprocess.check_output(["node", fuzzer, "20000", "1"], text=True)


@pytest.mark.parametrize("frame", ["[incomplete: depth limit]", "deep", "jit"])
def test_a_chain_that_falls_short_has_its_cause_and_cure(show, browser, busy, frame):
    page = show("flamegraph", "-i", busy)
    browser.hover(page.find(frame))
    advice = re.search("Cause: .* Cure: .*", page.words("#tooltip"))[0]
    assert ("--max-stack" in advice) == (frame != "jit")
    assert advice in " ".join(output("explain", "-i", busy).split())
    page.click("#summaries")
    assert advice in page.words("#whole") and "cctrace explain" not in page.text("body")


def test_a_thread_has_its_own_completeness_and_one_count(show, busy):
    page = show("flamegraph", "-i", busy)
    page.choose("thread", "worker")
    assert page.text("#summaries").startswith("10 samples in 100.0 ms, 0.0% complete, 100.0% inc")
    assert re.findall(r"(\d+) samples", page.text("body")) == ["10", "10"]


def test_a_cut_file_and_filters_are_announced(show, busy, tmp_path):
    (cut := tmp_path / "cut.data").write_bytes(busy.read_bytes()[:-5])
    assert "is missing: it is truncated" in show("flamegraph", "-i", cut).text("#notices")
    assert "is missing: it is truncated" in show("diff", busy, cut).text("#notices")
    page = show("flamegraph", "-i", busy, "--comm", "app", "--time", "0.02,0.05")
    assert page.text("#notices") == (
        "Filtered by --comm app --time 0.02,0.05. It shows 0.020 s to 0.050 s of 0.100 s."
    )
    assert page.text("#summaries").startswith("30 samples in 30.0 ms")
    assert not show("flamegraph", "-i", busy).is_in_sight("#notices")


def test_the_view_outlasts_leaving_reloading_and_sharing(show, browser, waiting):
    page = show("flamegraph", "-i", waiting)

    def view():
        controls = page.chosen("measure"), page.chosen("thread"), page.ask("#search", "it.value")
        return page.rows(), controls, page.text("#matched"), page.ask("#from", "it.value")

    page.choose("measure", "off-CPU")
    page.choose("thread", "app")
    browser.drag(page.moment(0.03), page.moment(0.08))
    unzoomed = view()
    page.click_frame("read")
    page.search("sched")
    before, address = view(), browser.evaluate("location.href")
    assert before[0][2] == {"read": 100} and before[1][0] == "off-CPU time"

    browser.open("about:blank")
    browser.evaluate("setTimeout(() => history.back())")
    browser.until("Boolean(window.page)")
    assert view() == before
    browser.evaluate("(window.old = true, setTimeout(() => location.reload()))")
    browser.until("window.page && !window.old")
    assert view() == before
    browser.evaluate("history.go(-2)")
    browser.until("page.view.zoom.length === 0")
    assert view() == unzoomed
    show("flamegraph", "-i", waiting, fragment="#" + address.split("#")[1])
    assert view() == before


def test_an_address_that_makes_no_sense_gives_the_whole_graph(show, busy):
    whole = show("flamegraph", "-i", busy).rows()
    nonsense = "#measure=x&thread=9&range=5,1&zoom=zz.-1&function=999&sort=7&skip=99"
    assert show("flamegraph", "-i", busy, fragment=nonsense).rows() == whole


@pytest.mark.parametrize("width", [640, 390])
def test_a_narrow_screen_has_each_frames_name_binary_and_share(show, browser, busy, width):
    page = show("flamegraph", "-i", busy, width=width)
    name = "std::vector<int, std::allocator<int> >::push_back(int const&)"
    if width == 640:
        browser.press("ArrowDown", "ArrowDown", "ArrowRight", *["ArrowDown"] * 3)
    else:
        browser.tap(page.find(name))
        browser.until("page.selected !== null")
    assert (
        page.words("#status")
        .replace(" ", "")
        .startswith(f"{name}user·/usr/bin/appTotal25.0ms25.0%".replace(" ", ""))
    )
    assert all(map(page.is_in_sight, ["#status b", "#status p", "#status tr", "#legend"]))


def test_the_keys_work_after_a_click_on_a_button(show, browser, busy):
    page = show("flamegraph", "-i", busy)
    page.click("#invert")
    browser.press("ArrowDown", "Enter")
    assert page.rows()[1] == {"next": 100} and page.ask("#invert", "it.ariaPressed") == "true"


def test_each_frame_of_a_pale_strip_can_be_reached(show, browser, tmp_path):
    stacks = {"main;big": 3000} | {f"main;f{leaf}": 1 for leaf in range(166)}
    page = show("flamegraph", "-i", profiles.of_stacks(tmp_path / "test.data", stacks), width=640)
    seen = set(page.rows()[2])
    assert seen == {"big"}
    while len(seen) < len(stacks):
        page.click_frame(None)
        assert set(page.rows()[2]) - seen
        seen |= set(page.rows()[2])

    browser.press("Escape", "ArrowDown", "ArrowDown", *["ArrowRight"] * 166)
    assert page.text("#status b") == "f165" and "f165" in page.rows()[2]


@pytest.mark.parametrize("width, key", [(1200, "Escape"), (390, "/")])
def test_the_summary_covers_nothing_and_closes(show, browser, busy, width, key):
    page = show("flamegraph", "-i", busy, width=width)
    page.click("#summaries")
    assert page.is_in_sight("#whole") and page.is_in_sight("#search")
    assert "3  found the ring full" in page.text("#whole")
    browser.press(key)
    assert not page.is_in_sight("#whole")


def test_the_outline_shows_in_the_dark_and_stays_on_its_frame(show, browser, busy):
    page = show("flamegraph", "-i", busy)
    assert page.ask("body", "getComputedStyle(it).backgroundColor") == "rgb(22, 24, 29)"
    browser.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert "rgb(232, 232, 236) 0px 0px 0px 2px" in page.ask(
        "#outline", "getComputedStyle(it).boxShadow"
    )
    for width in 1500, 1100:
        browser.resize(width, 700)
        assert page.box("#outline")["right"] == pytest.approx(page.find("walk")[0] + 3, abs=1)


def test_a_thread_that_renames_itself_is_one(show, tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main"), times=3)
    made.sample(made.half("main"), thread=made.thread("renamed", 100, 101))
    page = show("flamegraph", "-i", made.finish())
    assert page.options("thread") == ["All threads (1)", "renamed 100/101 · 100.0%"]


def test_a_diff_has_its_largest_change_reddest_both_names_and_a_unit(show, browser, tmp_path):
    before = {"main;hot": 1000, "main;a": 2501, "main;b": 1499}
    after = {"main;hot": 1700, "main;a": 2500, "main;b": 780, "main;sliver": 20}
    paths = [tmp_path / f"a-rather-long-name-of-the-{which}.data" for which in ("old", "new")]
    page = show("diff", *map(profiles.of_stacks, paths, (before, after)), width=1300)
    redness = {name: page.pixel(name)[0] - page.pixel(name)[2] for name in page.rows()[2]}
    assert redness["hot"] > 150 > 50 > redness["sliver"]
    assert page.words("#legend") == "-14.4 same +14.4 percentage points"
    assert page.table()[:2] == [["-14.4", "-14.4", "b"], ["+14.0", "+14.0", "hot"]]
    browser.hover(page.find("a"))
    assert page.words("#tooltip").endswith("Change 0.0 points")
    browser.resize(390, 700)
    assert page.is_in_sight("#summaries")
    assert all(str(path) in page.text("#summaries") for path in paths)


def test_everything_follows_a_range_and_agrees_with_the_report(show, browser, waiting):
    page = show("flamegraph", "-i", waiting, "--weight", "wall")
    assert page.pixel_at("#activity", page.moment(0.050, lane=1))[:3] == (158, 176, 196)
    assert page.pixel_at("#activity", page.moment(0.095, lane=1))[3] == 0
    for start, end in (0.0105, 0.067), (0.0675, 0.09):
        browser.drag(page.moment(start), page.moment(end))
        chosen = [page.ask(one, "it.value") for one in ("#from", "#to")]
        assert list(map(float, chosen)) == pytest.approx([start, end], abs=0.0003)
        arguments = "--weight=wall", "--flat", "--time", ",".join(chosen)
        text = output("report", "-i", waiting, *arguments)
        heading = re.search("== (.*) ==", text)[1]
        assert page.text("#status") == heading
        assert page.text("#summaries").startswith(heading.split(" in ")[1])
        totals = {name: total for _, total, name in page.table()}
        assert totals == {name: share for share, name in re.findall(r"(\S+%)  (\w+) ", text)[1:]}
    page.click_at(page.moment(0.05))
    assert page.ask("#from", "it.value") == ""


def test_millions_of_samples_are_added_up_in_slots(show, tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main", "often"), times=2)
    made.sample(made.half("main", "seldom"))
    made.columns = [column * 700_000 for column in made.columns]
    made.end = 2_100_001 * MS
    page = show("flamegraph", "-i", made.finish(), fragment="#range=100,200")
    assert page.rows()[2] == {"often": 67, "seldom": 33}
    chosen = ",".join(page.ask(one, "it.value") for one in ("#from", "#to"))
    assert chosen != "100,200"
    assert f"== {page.text('#status')} ==" in output("report", "-i", made.path, "--time", chosen)


def test_a_slow_span_is_marked_and_a_click_chooses_it(show, tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main", "work"), time=0)
    made.sample(made.half("main", "work"), times=49)
    made.sample(made.half("main", "flush"), times=50)
    span = made.event("slow:syscalls:fsync", forge.SPAN)
    made.sample(made.half("main", "fsync"), event=span, time=60 * MS, period=20 * MS)
    page = show("flamegraph", "-i", made.finish(), "--weight", "on-cpu")
    assert page.pixel_at("#activity", page.moment(0.07, down=0.05))[:3] == (217, 45, 63)
    assert page.pixel_at("#activity", page.moment(0.03, down=0.05))[3] == 0
    page.click_at(page.moment(0.07))
    assert page.rows()[2] == {"flush": 100}
    assert page.text("#status") == "on-CPU time: 20.0 ms in 20 samples"


def test_the_table_sorts_and_a_function_has_callers_callees_and_lines(show, busy):
    page = show("flamegraph", "-i", busy)
    assert page.table()[0] == ["30.0%", "30.0%", "next"]
    page.click("#columns th:nth-child(3) button")
    assert [row[-1] for row in page.table()][:3] == ["[incomplete: depth limit]", "deep", "entry"]
    page.click("#columns th:nth-child(2) button")
    assert page.table()[:2] == [["", "90.0%", "main"], ["10.0%", "60.0%", "parse"]]
    page.click("#rows tr:nth-child(2) button")
    assert page.table(".callers") == [["60.0%", "main"]]
    assert page.table(".callees") == [["30.0%", "next"], ["20.0%", "read"]]
    assert sorted(page.table(".sites")) == [["30.0%", "parse.c:30"], ["30.0%", "parse.c:41"]]
    page.click(".callers button")
    page.click(".callees tr:nth-child(2) button")
    assert page.table(".callees") == [["25.0%", "std::vector<…>::push_back(…)"]]


def test_python_frames_have_their_colour_and_lines(show, tmp_path):
    made = Forge(tmp_path / "test.data")
    script = made.file("/srv/job.py", forge.PYTHON)
    for line, times in (7, 3), (9, 1):
        frame = made.frame("Job.run", script, source=[("Job.run", "/srv/job.py", line)])
        made.sample(made.half("_start", frame, "PyLong_Add"), times=times)
    page = show("flamegraph", "-i", made.finish())
    assert page.rows()[2] == {"Job.run": 100} and "python" in page.text("#legend")
    page.search("Job.run")
    page.click("#rows button")
    assert page.table(".sites") == [["75.0%", "job.py:7"], ["25.0%", "job.py:9"]]
