# SPDX-License-Identifier: GPL-2.0-only
"""Stacks whose pages are not present when the event fires."""

import pytest
from harness import MARKS, ON_ARM64, QUICK, THREAD, assert_chains

DIVE = [*["descend"] * 300, "diver", *THREAD]
both_builds = pytest.mark.parametrize("program", ["paging", "paging-frame-pointers"])


def page_deferrals(recording):
    """The deferred walks that did not wait for a table."""
    counters = recording.summary["counters"]
    return counters["deferrals"] - counters["pauses"]


@pytest.fixture
def eager_numa_balancing(guest, kernel):
    if not kernel.has("NUMA_BALANCING"):
        pytest.skip("this kernel has no NUMA balancing")
    settings = "/sys/kernel/debug/sched/numa_balancing/scan_{delay,period_min,period_max}_ms"
    files = guest.run(f"ls {settings}", check=False).stdout.split()
    saved = {file: int(guest.run(["cat", file]).stdout) for file in files}
    guest.run("".join(f"echo 100 >{file};" for file in files))
    yield
    if guest.agent.alive:
        guest.run("".join(f"echo {value} >{file};" for file, value in saved.items()))


@both_builds
def test_numa_balancing(eager_numa_balancing, guest, record, program):
    job = guest.start([program, "numa"])
    job.wait_for("ready")
    recording = record.start(f"{QUICK} -F 200 -p {job.pid}")
    guest.run(
        'count() { cctrace status | awk -v name=$1 \'$1 == name { gsub(",", ""); print $2 }\'; };'
        "until (($(count deferrals) - $(count pauses) > 3 && $(count recorded) > 600)); do"
        "    sleep 1; "
        "done"
    )
    assert_chains(recording.stop().samples, minimum=600, user=["spin", *DIVE])
    assert page_deferrals(recording) > 3


@pytest.mark.quick
@both_builds
def test_swapped_out(record, swap, program):
    recording = record(f"{MARKS} -- {program} swap 20")
    assert_chains(recording.samples, minimum=40, user=["page_out", *DIVE])
    assert page_deferrals(recording) >= 40


@pytest.mark.smoke
def test_swapped_out_while_a_signal_is_delivered(record, swap):
    """By the time of the deferred walk, the registers are the handler's."""
    recording = record(f"{QUICK} -e signal:signal_deliver -- paging signal 20")
    assert_chains(recording.samples, minimum=20, user=["signal_paged_out", *DIVE])
    assert page_deferrals(recording) >= 20


def test_frame_pointers_alone_also_survive_swapping(record, swap):
    recording = record(f"{MARKS} --unwind fp -- paging-frame-pointers swap 20")
    chain = ["page_out", *(DIVE if ON_ARM64 else DIVE[:-1])]
    assert_chains(recording.samples, minimum=40, user=chain, guessed=True)
    assert page_deferrals(recording) >= 40
    assert recording.summary["counters"]["table_pieces"] == 0


def test_not_yet_mapped_in_a_child(record):
    recording = record(f"{MARKS} -- paging fork 20")
    assert_chains(recording.samples, minimum=20, user=["mark_in_children", *DIVE])
    assert page_deferrals(recording) >= 20


def test_a_stack_is_read_from_tmpfs_but_not_from_a_device(record, disk):
    line = f"truncate -s 1M /tmp/stack; paging file 20 <>/tmp/stack; paging file 20 <>{disk}"
    samples = record(f"{MARKS} -- sh -c '{line}'").select(comm="paging")
    assert_chains(samples[:20], minimum=20, user=["leave_to_the_file", *DIVE])
    depth = len(samples[20].user) - 1
    assert 100 < depth < 300
    chain = ["leave_to_the_file", *["descend"] * depth]
    assert_chains(samples[20:], minimum=20, user=chain, ending="unreadable page")


@pytest.mark.quick
def test_userfaultfd_that_nobody_serves(record):
    samples = record(f"{MARKS} -- paging userfaultfd 20").samples
    depth = len(samples[0].user) - 1
    assert 100 < depth < 300
    chain = ["hand_to_nobody", *["descend"] * depth]
    assert_chains(samples, minimum=20, user=chain, ending="unreadable page")


def test_a_walk_that_keeps_failing_does_not_trap_the_task(record):
    """rseq_update fires after task-work, so deferring for it could go round for ever."""
    recording = record(f"{QUICK} -e rseq:rseq_update -- paging userfaultfd 50")
    samples = recording.in_phase
    chain = [..., "hand_to_nobody", *["descend"] * 100, ...]
    assert_chains(samples, minimum=50, user=chain, ending="unreadable page")
    assert len(samples) < 2000
