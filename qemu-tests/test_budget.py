# SPDX-License-Identifier: GPL-2.0-only
"""What a session may take from the machine: CPU time, pauses, and nothing from bystanders."""

import re

import pytest
from harness import MAIN, MARKS, QUICK, assert_balanced, assert_chains, gated, status

DEEP = ["dive"] * 10_001


@pytest.mark.not_on("debug")
@pytest.mark.own_guest(icount=True)
def test_deep_stacks_at_a_high_rate_get_a_share_of_the_cpu(record):
    """The guest's clock counts instructions, so these times do not depend on the host."""
    recording = record(
        f"{QUICK} --max-stack 32767 -F 10000 --buffer-size 64M -- hostile deep 10000"
    )
    counters = recording.summary["counters"]
    assert counters["over_budget"] > counters["recorded"] and "--max-overhead" in recording.stderr
    assert_balanced(recording)
    samples = recording.read_samples("--comm", "phase", "--time", "0,0.2")
    assert_chains(samples, minimum=10, user=["burn", *DEEP, "run_deep", *MAIN])


def test_the_share_can_be_chosen(record):
    recording = record(f"{MARKS} --max-overhead 1% -- workload syscalls 100000")
    counters = recording.summary["counters"]
    assert counters["fired"] == 100_000 and counters["over_budget"] > 50_000
    assert_balanced(recording)


@pytest.mark.quick
def test_a_stack_too_deep_for_a_handler_is_deferred(record):
    recording = record(f"{MARKS} --max-stack 32767 -- hostile deep_marks 10000")
    assert_chains(recording.samples, minimum=10, user=["ten_marks", *DEEP, "run_deep_marks", *MAIN])
    assert recording.summary["counters"]["deferrals"] >= 10


def test_a_waker_that_is_not_traced_is_never_paused(guest, record):
    guest.run("mkfifo /tmp/wakes; cp $(which dash) /tmp/waker")
    sleeper = gated.start(guest, "echo ready; exec cat <>/tmp/wakes")
    # Once the stopped client is given up on, no walk is deferred.
    recording = record.start(f"{QUICK} --wakers --max-pause 4000 -F 1 -p {sleeper.pid}")
    guest.run(f"kill -STOP {recording.job.pid}")
    guest.run("/tmp/waker -c 'for n in $(seq 40); do echo $n >/tmp/wakes; sleep 0.01; done'")
    counters = {name: status.counter(guest, name) for name in ("deferrals", "pauses")}
    guest.run(f"kill -CONT {recording.job.pid}; rm /tmp/wakes /tmp/waker")
    assert counters["deferrals"] >= 20 and counters["pauses"] == 0
    assert recording.stop().read("script", "--wakers").count("waker") >= 20


def test_the_pauses_of_a_thread_have_a_limit(guest, record, mirror):
    """Each round meets a library that never answers, and would be paused for it."""
    mount = mirror(libraries=12)
    job = gated.start(guest, f"env -C {mount.path} gated unparkable 12")
    mount.stall()
    recording = record.start(f"{MARKS} --max-pause 500 -p {job.pid}")
    gated.go(job)
    gated.end(guest, recording.job)
    counters = recording.summary["counters"]
    assert counters["pauses"] >= 1 and counters["pauses_refused"] >= 6
    assert counters["pause_ns"] < 1e9 + recording.summary["duration"] / 10


@pytest.mark.quick
def test_a_probe_after_task_work_does_not_trap_the_thread(guest, record):
    """With one kernel frame the walk cannot tell that the user registers are saved."""
    # Each round of task-work is followed by these calls, in kernels that have them.
    after = "blkcg_maybe_throttle_current|__rseq_handle_notify_resume"
    names = guest.run(f"grep -Eo ' ({after})$' /proc/kallsyms")
    probe = f"kprobe:{names.stdout.split()[0]}"
    guest.run("echo 0 >/proc/sys/debug/kprobes-optimization", check=False)
    recording = record(f"{QUICK} --max-stack 1 -e {probe} -- waits naps 1")
    guest.run("echo 1 >/proc/sys/debug/kprobes-optimization", check=False)
    assert 0 < recording.summary["samples"] < 20_000


def test_each_ring_is_on_the_node_of_its_cpu(guest, kernel, record):
    if not kernel.has("NUMA"):
        pytest.skip("this kernel has no NUMA")
    recording = record.start(f"{QUICK} -a")
    maps = guest.run(f"grep /dev/cctrace /proc/{recording.job.pid}/numa_maps").stdout
    pages = 1 + (4 << 20) // kernel.page_size
    assert sorted(re.findall(r"N\d+=\d+", maps)) == [f"N0={pages}", f"N1={pages}"]
    recording.stop()
