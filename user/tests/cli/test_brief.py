# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace report` on a terminal: the brief report, and the pager."""

import json
import random

import forge
import profiles
import pytest
from forge import Forge, Wait, error, on_terminal, output
from profiles import HOSTILE_SHOWN, MS


def brief(path, *arguments, rows=200, columns=100):
    command = "report", "-i", path, *arguments
    return on_terminal(*command, rows=rows, columns=columns, NO_COLOR="1", PAGER="sed s/^/paged:/")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """An idle CPU, a busy thread that also waits, and two that only sleep."""
    made = Forge(tmp_path_factory.mktemp("brief") / "test.data")
    libc = made.file("/lib/libc.so.6")
    waits = made.event("off-cpu", forge.OFF_CPU)

    def kernel(*frames):
        return made.half(*frames, file=Forge.VMLINUX)

    def calling(*frames):
        return made.half(*frames[:-2], *(made.frame(name, libc) for name in frames[-2:]))

    idle = made.thread("swapper/1", 0, 0)
    made.sample(kernel=kernel("do_idle", "safe_halt"), thread=idle, times=900)
    made.sample(kernel=kernel("do_idle", "handle_softirqs", "net_rx"), thread=idle, times=10)
    made.sample(made.half("main", "parse"), times=60)
    made.sample(calling("main", "load", "read", "inner"), kernel("entry", "copy"), times=30)
    reading = kernel("entry", "vfs_read", "pipe_read", "schedule_timeout", "schedule", "__schedule")
    made.sample(
        calling("main", "load", "read", "inner"), reading, event=waits, period=200 * MS, wait=Wait()
    )
    preempted = kernel("asm_sysvec_apic_timer_interrupt", "schedule", "__schedule")
    runnable = Wait(forge.RUNNABLE, 100 * MS)
    made.sample(made.half("main", "parse"), preempted, event=waits, period=100 * MS, wait=runnable)
    for tid in 102, 103:
        made.sample(
            calling("worker", "next_job", "pthread_cond_wait", "futex"),
            kernel("entry", "futex_wait", "futex_wait_queue", "schedule"),
            event=waits,
            thread=made.thread("pool", 100, tid),
            period=1000 * MS,
            wait=Wait(),
        )
    return made.finish()


def test_the_answer_comes_first_and_the_options_last(server):
    opening, findings, *rest = brief(server).split("\n\n")
    assert opening.endswith("1,004 samples in 2.00 s, 100.0% complete.")
    assert " ".join(findings.split()) == (
        "on-CPU time: 100.0 ms, in 2 threads, 90.0% of it in app 100/101. "
        "The hottest function is parse (60.0%). The kernel takes 40.0%. "
        "The work is for parse (60.0%), load (30.0%) and net_rx (10.0%). "
        "wall-clock time: 400.0 ms, 50.0% of it blocked and 25.0% waiting for a CPU. "
        "The longest wait, 200.0 ms in all, is read < load [sleeping in pipe_read]. "
        "Idle CPUs, left out below: 900.0 ms of on-CPU time "
        "Threads that only sleep, left out below: "
        "2.00 s pool 100/102 and 1 more: pthread_cond_wait < next_job [sleeping in futex_wait]"
    )
    assert [part.split("\n")[0] for part in rest[1:3]] == ["Hottest functions", "Call tree"]
    assert rest[-1].startswith("More: --full, --callers FUNCTION")


def test_a_wait_is_the_programs_call_and_the_reason(server):
    tree = brief(server, "--wall").split("Call tree")[1]
    assert "[sleeping in pipe_read]" in tree and "[runnable]" in tree
    for noise in "schedule", "vfs_read", "timer_interrupt", "safe_halt", "next_job":
        assert noise not in tree


def test_threads_that_only_sleep_stay_if_there_is_nothing_else(server):
    text = brief(server, "--wall", "--comm", "pool")
    assert "left out" not in text and "next_job" in text.split("Call tree")[1]


@pytest.fixture(scope="module")
def sprawling(tmp_path_factory):
    """Forty events, deep stacks that fork, and one hot leaf at the bottom."""
    made = Forge(tmp_path_factory.mktemp("brief") / "test.data")
    chance = random.Random(1)
    events = [0, *(made.event(f"counter{number}", forge.HARDWARE) for number in range(39))]
    for event in events:
        made.sample(made.half(*(f"layer{n}" for n in range(150)), "hot"), event=event, times=30)
    for branch in range(70):
        frames = [f"f{chance.randrange(3)}" for _ in range(3)] + [
            f"{branch}.{n}" for n in range(20)
        ]
        made.sample(made.half("main", *frames), times=2)
    return made.finish()


@pytest.mark.parametrize("rows, most", [(24, 60), (80, 79), (500, 120)])
def test_it_fits_and_keeps_the_hot_leaf(sprawling, rows, most):
    text = brief(sprawling, "-e", "cpu-clock", rows=rows, columns=60)
    assert len(text.splitlines()) <= most and max(map(len, text.splitlines())) <= 70
    tree = text.split("Call tree")[1]
    assert " frames\n" in tree and " hot\n" in tree and "paged:" not in text


def test_many_events_still_take_120_lines(sprawling):
    text = brief(sprawling)
    assert len(text.splitlines()) <= 120 and "other events; -e chooses one" in text


def test_longer_output_goes_through_the_pager(sprawling, server):
    piped = output("report", "-i", sprawling, "--width", "100")
    assert brief(sprawling, "--full") == "".join(f"paged:{one}\n" for one in piped.splitlines())
    assert brief(sprawling, "--full", "--no-pager") == piped
    assert "paged:" not in brief(server, "--flat")
    command = "report", "-i", sprawling, "--width", "100", "--full"
    assert on_terminal(*command, NO_COLOR="1", PAGER="") == piped
    assert on_terminal(*command, NO_COLOR="1", PAGER="no-such-pager").endswith(piped)
    assert on_terminal(*command, NO_COLOR="1", PAGER="head -1") == piped.split("\n")[0] + "\n"


def test_a_pipe_gets_it_only_on_request(server):
    assert output("report", "-i", server, "--brief") == brief(server)
    assert "safe_halt" in output("report", "-i", server)
    assert "leave out views" in error("report", "-i", server, "--brief", "--flat")


def test_a_sample_without_a_user_stack_to_walk_is_no_fault(tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main"), times=3)
    made.sample((forge.EXITED, 0), made.half("do_exit", file=Forge.VMLINUX))
    path = made.finish()
    for text in brief(path), output("report", "-i", path), output("explain", "-i", path):
        summary = text.split("\n\n")[0]
        assert "in exit or exec" in summary and "incomplete" not in summary
    assert json.loads(output("report", "-i", path, "--json"))["summary"]["exited"] == 1


def test_untrusted_names_stay_text(tmp_path):
    text = brief(profiles.hostile(tmp_path / "test.data"), "--full-names", columns=2000)
    assert HOSTILE_SHOWN in text and text.replace("\n", "").isprintable()


def test_a_recording_without_samples(tmp_path):
    assert "0 samples." in brief(Forge(tmp_path / "test.data").finish())
