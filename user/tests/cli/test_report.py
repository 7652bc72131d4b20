# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace report`, and the filters that the reading commands share."""

import json

import forge
import profiles
import pytest
from forge import Forge, error, on_terminal, output
from profiles import HOSTILE_SHOWN, MS


def recording(make):
    @pytest.fixture(scope="module")
    def fixture(tmp_path_factory):
        return make(tmp_path_factory.mktemp("report") / "test.data")

    return fixture


busy = recording(profiles.busy)
waiting = recording(profiles.waiting)
allocating = recording(profiles.allocating)
hostile = recording(profiles.hostile)


def report(path, arguments=""):
    return output("report", "-i", path, *arguments.split())


def document(path, arguments=""):
    return json.loads(report(path, "--json " + arguments))


def table(path, arguments, scale=MS):
    """The self and total weights of the one view, by name."""
    (profile,) = document(path, arguments)["profiles"]
    (view,) = profile["views"]
    return {row["name"]: (row["self"] / scale, row["total"] / scale) for row in view["rows"]}


def leaves(path, arguments, scale=MS):
    rows = table(path, "--flat " + arguments, scale)
    return {name: own for name, (own, _) in rows.items() if own}


def test_the_default_is_the_summary_the_hottest_functions_and_the_tree(busy):
    summary, rest = report(busy, "-n 4").split("\n\n", 1)
    assert "85.0%  complete (85)" in summary and "depth limit (10)" in summary
    assert rest == (
        "== on-CPU time: 100.0 ms in 100 samples ==\n"
        "\n"
        "Hottest functions\n"
        "      Time    Self   Total  Function\n"
        "   30.0 ms   30.0%   30.0%  next (inlined)                app\n"
        "   25.0 ms   25.0%   25.0%  std::vector<…>::push_back(…)  app\n"
        "   20.0 ms   20.0%   20.0%  vfs_read                      [kernel.kallsyms]\n"
        "   10.0 ms   10.0%   60.0%  parse                         app\n"
        "  and 7 more; --limit 0 shows all\n"
        "\n"
        "Call tree\n"
        "      Time   Total    Self  Function\n"
        "   90.0 ms   90.0%          ├ main  app\n"
        "   60.0 ms   60.0%   10.0%  │ ├ parse\n"
        "   30.0 ms   30.0%   30.0%  │ │ ├ next (inlined)\n"
        "   20.0 ms   20.0%          │ │ └ read  libc.so.6\n"
        "   20.0 ms   20.0%          │ │   entry  [kernel.kallsyms]\n"
        "   20.0 ms   20.0%   20.0%  │ │   vfs_read\n"
        "   25.0 ms   25.0%          │ ├ walk (recursive)\n"
        "   25.0 ms   25.0%   25.0%  │ │ std::vector<…>::push_back(…)\n"
        "    5.0 ms    5.0%    5.0%  │ └ jit [guessed]\n"
        "   10.0 ms   10.0%          └ [incomplete: depth limit]\n"
        "   10.0 ms   10.0%   10.0%    deep  app\n"
    )


def test_shortening_and_folding_can_be_turned_off(busy):
    text = report(busy, "--top-down --full-names --no-fold")
    assert "std::vector<int, std::allocator<int> >::push_back(int const&)" in text
    assert text.count(" walk\n") == 3


def test_a_table_tells_overloads_apart(tmp_path):
    stacks = {"_Z3addi": 3, "_Z3addd": 2, "_Z3subi": 1}
    text = report(profiles.of_stacks(tmp_path / "test.data", stacks), "--flat")
    names = [line.split()[-2] for line in text.splitlines()[-3:]]
    assert names == ["add(int)", "add(double)", "sub(…)"]


def test_the_summary_as_json(busy):
    summary = document(busy)["summary"]
    counters = summary.pop("counters")
    assert (counters["fired"], counters["lost_ring_full"], counters["deferrals"]) == (103, 3, 0)
    assert summary == {
        "samples": 100,
        "complete": 85,
        "guessed": 5,
        "incomplete": 10,
        "exited": 0,
        "without_user_stack": 0,
        "lost": 3,
        "duration": 101 * MS,
        "file_size": busy.stat().st_size,
        "user_endings": {"complete": 90, "depth limit": 10},
        "kernel_endings": {"complete": 20, "none": 80},
    }


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("--by file", {"/usr/bin/app": (80, 100), "/lib/libc.so.6": (0, 20)}),
        ("--by source", {"src/lex.h": (30, 30), "src/parse.c": (10, 60)}),
        (
            "--by line",
            {"src/lex.h:7": (30, 30), "src/parse.c:30": (0, 30), "src/parse.c:41": (10, 30)},
        ),
        ("--by thread", {"app 100/101": (90, 90), "worker 100/102": (10, 10)}),
        ("--by process", {"app 100": (100, 100)}),
        ("--by event", {"cpu-clock": (100, 100)}),
        ("--flat --no-inline", {"parse": (40, 60)}),
        ("--flat --no-kernel", {"read": (20, 20)}),
        ("--flat --sort total -n 1", {"main": (0, 90)}),
        ("--bottom-up --max-depth 1", {"parse": (10, 10), "vfs_read": (20, 20)}),
        ("--callers push_back", {"walk": (0, 25), "main": (0, 25)}),
        ("--callees parse", {"parse": (10, 60), "next": (30, 30), "vfs_read": (20, 20)}),
    ],
)
def test_views(busy, arguments, expected):
    assert table(busy, arguments).items() >= expected.items()


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("--tid 102", {"deep": 10}),
        ("--pid 5,100 --comm work*", {"deep": 10}),
        ("--symbol read", {"vfs_read": 20}),
        ("--symbol vfs_* --symbol jit", {"vfs_read": 20, "jit": 5}),
        ("--symbol next", {"next": 30}),
        ("--time 0.025,0.035", {"next": 5, "parse": 5}),
        ("--time ,0.003", {"next": 3}),
        ("--time @0.099,", {"deep": 2}),
    ],
)
def test_filters(busy, arguments, expected):
    assert leaves(busy, arguments) == expected
    assert document(busy, arguments)["summary"]["samples"] == sum(expected.values())


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-e cycles", "has no event 'cycles'; it has cpu-clock"),
        ("--pid 1", "no thread"),
        ("--pid 100,", "--pid takes numbers"),
        ("--tid -1", "--tid takes numbers"),
        ("--symbol nowhere", "no function"),
        ("--callers nowhere", "matches 'nowhere'"),
        ("--time 3", "FROM,TO"),
        ("--time 0.05,0.01", "is empty"),
        ("--time nan,", "is not a time"),
        ("--time 50,", "begins after"),
        ("--by colour", "choose from function, file"),
        ("--sort name", "self or total"),
        ("--color red", "auto, always or never"),
        ("--min-percent 101", "from 0 to 100"),
        ("--wall", "record with --off-cpu"),
        ("--wall --weight samples", "leave out --weight"),
        ("--weight size", "cannot weigh by 'size'"),
        ("stray", "unexpected argument"),
    ],
)
def test_a_mistake_gets_one_line(busy, arguments, words):
    assert words in error("report", "-i", busy, *arguments.split())


def test_events_of_different_units_are_never_added_up(allocating):
    parts = [(one["measure"], one["weight"]) for one in document(allocating)["profiles"]]
    assert parts == [("on-CPU time", 2 * MS), ("all trace events", 15)]
    assert leaves(allocating, "-e free", scale=1) == {"tidy": 4}


def test_weight_by_a_field(allocating):
    assert leaves(allocating, "--weight bytes", scale=1) == {"big": 4096, "small": 72}
    assert leaves(allocating, "--weight samples -e alloc", scale=1)["small"] == 9
    assert error("report", "-i", allocating, "--weight", "size").endswith("samples, bytes")


def thread_times(path, arguments=""):
    clock = document(path, "--wall " + arguments)["profiles"][0]["wall_clock"]
    names = "total running runnable sleeping uninterruptible paused".split()
    return {row["comm"]: [row[name] / MS for name in names] for row in clock["threads"]}


def test_the_wall_clock_view_charges_no_pause_to_the_program(waiting):
    assert thread_times(waiting) == {
        "app": [90, 20, 5, 47, 18, 10],
        "writer": [100, 0, 0, 100, 0, 0],
    }
    text = report(waiting, "--wall --comm app --no-kernel")
    assert text.split("\n\n", 1)[1] == (
        "== wall-clock time: 88.0 ms in 22 samples ==\n"
        "\n"
        "Threads\n"
        "     Total   Running  Runnable  Sleeping   Unintr.  Thread\n"
        "   90.0 ms   20.0 ms    5.0 ms   47.0 ms   18.0 ms  app 100/101\n"
        "  Under --min-wait, and so not in the tree: 40 waits, 2.0 ms\n"
        "  Paused by cctrace, and charged to no thread: 10.0 ms\n"
        "\n"
        "Call tree\n"
        "      Time   Total    Self  Function\n"
        "   88.0 ms  100.0%          main  app\n"
        "   50.0 ms   56.8%          ├ read\n"
        "   45.0 ms   51.1%   51.1%  │ ├ [sleeping]\n"
        "    5.0 ms    5.7%    5.7%  │ └ [runnable]\n"
        "   20.0 ms   22.7%   22.7%  ├ work\n"
        "   18.0 ms   20.5%          └ fsync\n"
        "   18.0 ms   20.5%   20.5%    [uninterruptible]\n"
        "\n"
        "Who ended the waits\n"
        "   45.0 ms  1 wait of app 100/101, ended by writer 200/201\n"
        "    waiter  read < main\n"
        "     waker  write < main\n"
        "   18.0 ms  1 wait of app 100/101, ended by an interrupt\n"
        "    waiter  fsync < main\n"
        "     waker  [kernel]\n"
    )


def test_a_recording_with_waits_gets_the_wall_clock_view_unasked(waiting):
    on_cpu, wall = document(waiting)["profiles"]
    assert (on_cpu["measure"], wall["measure"]) == ("on-CPU time", "wall-clock time")
    assert wall["wall_clock"]["counted"]
    assert wall["wall_clock"]["wakeups"][1]["waker_stack"] == ["complete", "irq"]


def test_a_wait_is_the_own_time_of_the_function_that_waits(waiting):
    assert leaves(waiting, "--weight off-cpu --no-kernel") == {
        "pause": 100,
        "read": 50,
        "fsync": 18,
    }


def test_a_time_range_clips_waits(waiting):
    assert thread_times(waiting, "--time 0.060,0.075") == {
        "app": [15, 0, 5, 5, 5, 0],
        "writer": [15, 0, 0, 15, 0, 0],
    }
    assert "estimated from the samples" in report(waiting, "--wall --time 0.060,0.075")


def test_colour_and_width_follow_the_terminal(busy):
    command = "report", "-i", busy, "--top-down", "--full-names"
    assert "\x1b[36mvfs_read\x1b[0m" in on_terminal(*command, columns=60, TERM="xterm")
    for plain in {"TERM": "dumb"}, {"TERM": "xterm", "NO_COLOR": "1"}:
        text = on_terminal(*command, columns=60, **plain)
        assert "\x1b" not in text
        assert max(map(len, text.splitlines())) == 60 and "std::vector<int, std::alloc…" in text
    assert "\x1b" not in report(busy) and "\x1b" in report(busy, "--color always")


@pytest.mark.parametrize("width", [1, 30, 80])
def test_a_tree_with_many_forks_keeps_to_the_width(tmp_path, width):
    stacks = {";".join([*(f"f{n}" for n in range(depth)), "leaf"]): 1 for depth in range(1, 70)}
    text = report(profiles.of_stacks(tmp_path / "test.data", stacks), f"--top-down --width {width}")
    tree = text.split("\n\n")[-1]
    assert len(tree.splitlines()) == 2 + 2 * 69 and max(map(len, tree.splitlines())) <= width
    assert width < 80 or "f68" in tree


def test_a_recording_without_samples(tmp_path):
    path = Forge(tmp_path / "test.data").finish()
    assert "in 0 samples" in report(path)
    assert table(path, "--bottom-up") == {}


def test_a_cut_kernel_half_hangs_under_its_reason(tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main"), made.half("irq", ending=forge.BAD_FRAME, file=Forge.VMLINUX))
    assert list(table(made.finish(), "--top-down")) == ["main", "[incomplete: bad frame]", "irq"]


@pytest.mark.parametrize(
    "arguments",
    ["", "--wall", "--bottom-up --callers * --callees *"]
    + [f"--by {key}" for key in "function file source line thread process event".split()],
)
def test_untrusted_names_stay_text(hostile, arguments):
    text = report(hostile, "--full-names " + arguments).split("\n\n", 1)[1]
    assert HOSTILE_SHOWN in text
    assert report(hostile, arguments).replace("\n", "").isprintable()
    assert json.dumps(HOSTILE_SHOWN)[1:-1] in json.dumps(document(hostile, arguments)["profiles"])
