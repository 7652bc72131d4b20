# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace stack`."""

import re

import pytest
from harness import MAIN, QUICK, SYSCALL, THREAD, cancellable, libc, matches, waits


def stacks(guest, job, options=QUICK):
    """Each paragraph's heading, and the names of its frames."""
    _, *paragraphs = guest.run(f"cctrace stack {options} {job.pid}").stdout.split("\n\n")
    return [
        (heading, [re.split(r"\+0x| \(", line)[0].strip() for line in lines])
        for heading, *lines in map(str.splitlines, paragraphs)
    ]


@pytest.mark.quick
def test_sleepers_are_grouped_and_not_woken(guest):
    job = waits.start(guest, "pool 20")
    before = waits.switches(guest, job)
    (main, in_read), (workers, in_pause) = stacks(guest, job)
    assert main == f"1 thread, sleeping: {job.pid} (waits)"
    assert matches(in_read, [*waits.READING, *waits.IN_READ, "run_pool", *MAIN]), in_read
    assert re.fullmatch(r"20 threads, sleeping: (\d+ ){20}\(worker\)", workers)
    paused = ["__schedule", ..., *SYSCALL, *cancellable("pause"), "idle_worker", *THREAD]
    assert matches(in_pause, paused), in_pause
    assert waits.switches(guest, job) == before


def test_a_deadlock_shows_its_lines(guest):
    text = guest.run(f"cctrace stack {waits.start(guest, 'deadlock').pid}").stdout
    for function, comment in (("lock_a_then_b", "wants b"), ("lock_b_then_a", "wants a")):
        assert re.search(
            rf"{function}\+\S+ \(waits\) at \S*waits.c:{waits.line_of(comment)}\n", text
        )


@pytest.mark.smoke
def test_a_running_thread(guest):
    ((heading, names),) = stacks(guest, waits.start(guest, "spin"))
    assert heading.startswith("1 thread, running")
    assert matches(names, [..., *waits.SPINNING]), names


def test_a_thread_in_state_d(guest):
    ((heading, names),) = stacks(guest, waits.start(guest, "vfork"))
    assert heading.startswith("1 thread, uninterruptible")
    assert matches(names, ["__schedule", ..., *SYSCALL, libc("vfork"), "run_vfork", *MAIN]), names


def test_a_stopped_process(guest):
    job = waits.start(guest, "spin")
    guest.run(f"kill -STOP {job.pid}")
    waits.until_blocked(guest, job)
    ((heading, names),) = stacks(guest, job)
    assert heading.startswith("1 thread, stopped")
    assert matches(names, ["__schedule", ..., "get_signal", ..., *waits.SPINNING]), names


def test_a_swapped_out_stack(guest, swap):
    _, (_, names) = stacks(guest, waits.start_swapped_out(guest))
    assert matches(names, ["__schedule", ..., *SYSCALL, *waits.SWAPPED]), names


def test_a_missing_process_does_not_hide_the_others(guest):
    job = waits.start(guest, "read")
    result = guest.run(f"cctrace stack {QUICK} 999999 {job.pid}", check=False)
    assert result.status == 1 and "999999" in result.stderr
    assert result.stdout.startswith(f"Process {job.pid}: 1 thread\n")
