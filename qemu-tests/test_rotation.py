# SPDX-License-Identifier: GPL-2.0-only
"""`record --rotate`: files that open alone, and together are the whole recording."""

import json
import signal

import pytest
from harness import MAIN, MARKS, PHASE, assert_chains, waits, workload_chain
from harness.faults import Faults

GETPPID = "syscalls:sys_enter_getppid"
SYSCALLS = workload_chain("syscalls")


def wall_clock(recording):
    return recording.report("--wall")["wall_clock"]


@pytest.mark.smoke
def test_each_event_is_in_one_file_with_its_names(record, scratch):
    loop = "for n in 1 2 3 4 5 6 7 8; do workload syscalls 250; sleep 0.2; done"
    recording = record(f"{MARKS} --rotate 200ms -- sh -c '{loop}'")
    parts = recording.parts()
    assert len(parts) >= 3 and len(list(scratch.iterdir())) == len(parts)
    alone = [sample for part in parts for sample in part.select(event=GETPPID, comm=PHASE)]
    assert_chains(alone, minimum=2000, user=SYSCALLS)
    assert len({sample.time for sample in alone}) > 1900 and len(alone) == 2000
    assert len(recording.select(event=GETPPID, comm=PHASE)) == 2000
    summaries = [part.summary for part in parts]
    assert sum(one["duration"] for one in summaries) == recording.summary["duration"]
    assert all(one["samples"] == one["counters"]["fired"] for one in summaries)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "options", ["--wakers", pytest.param("--wakers --min-wait 1ms", marks=pytest.mark.quick)]
)
def test_a_wait_is_split_among_the_files_and_read_as_one(guest, record, options):
    job = waits.start(guest, "read")
    before = waits.switches(guest, job)
    recording = record.start(f"{options} -e {GETPPID} --rotate 500ms -p {job.pid}")
    recording.until_file(6)
    assert waits.switches(guest, job) == before
    job.write(b"x")
    recording.wait()

    parts = recording.parts()[:4]
    for part in parts:
        (wait,) = part.samples
        assert_chains([wait], minimum=1, kernel=waits.READING, user=[*waits.IN_READ, *MAIN])
        (thread,) = wall_clock(part)["threads"]
        assert wait.period == thread["sleeping"] == part.summary["duration"]
        assert "waker" not in wait.fields
    (whole,) = [one for one in recording.select("await_input") if one.fields["state"] == "sleeping"]
    assert whole.period > sum(part.summary["duration"] for part in parts)
    assert "waker" in whole.fields


def test_busy_threads_times_add_up_across_files(record):
    recording = record("--off-cpu -F 10 --rotate 200ms -- waits migrate 100")
    *lines, _ = recording.stdout.splitlines()
    threads = {thread["tid"]: thread for thread in wall_clock(recording)["threads"]}
    assert len(lines) == 4 and len(recording.parts()) >= 3
    for tid, wall, _ in (map(int, line.split()) for line in lines):
        thread = threads[tid]
        assert thread["total"] + thread["paused"] >= 0.98 * wall
        sampled = recording.select(event="off-cpu", tid=tid)
        assert sum(wait.period for wait in sampled) == thread["total"] - thread["running"]


def test_what_is_still_in_use_outlasts_forgetting(record, scratch):
    """A span holds its chain from its start, and Python code is described only once."""
    (scratch / "job.py").write_text(
        "import os, select, sys, threading, time\n"
        "def tick():\n"
        "    while not select.select([sys.stdin], [], [], 0.2)[0]: os.getppid()\n"
        "def nap():\n"
        "    time.sleep(9); print('woke', flush=True)\n"
        "threading.Thread(target=nap).start(); tick()\n"
    )
    options = f"-e {GETPPID} --slow kprobe:do_nanosleep --min-time 5s --rotate 500ms"
    recording = record.start(f"{options} -- /usr/bin/python3 -IS job.py")
    recording.job.wait_for("woke")
    recording.job.write(b"x")
    recording.wait()
    ticks = recording.select(event=GETPPID)
    assert_chains(ticks, minimum=20, user=[..., "tick", "<module>", ..., "_start"])
    assert len(recording.select("nap")) == 1 and recording.summary["incomplete"] == 0


def test_keep_deletes_only_its_own_files(guest, record, scratch):
    others = {"1.data": "a plain one", "1.data.000002": "an earlier run's", "1.data.x": "a note"}
    for name, text in others.items():
        (scratch / name).write_text(text)
    recording = record.start("--rotate 200ms --keep 3 -- head -c1")
    recording.until_file(9)
    recording.stop()
    assert {name: (scratch / name).read_text() for name in others} == others
    numbers = [int(part.path.suffix[1:]) for part in recording.parts()[1:]]
    assert numbers == list(range(numbers[0], numbers[0] + 3)) and numbers[-1] >= 9


def test_sizes(record):
    loop = "for n in 1 2 3 4 5 6; do workload syscalls 3000; sleep 1; done"
    recording = record(f"{MARKS} --rotate 4K --keep 20k -- sh -c '{loop}'")
    parts = recording.parts()
    sizes = [part.path.stat().st_size for part in parts]
    assert min(sizes[:-1], default=4096) >= 4096 and (sum(sizes) <= 20 << 10 or len(sizes) == 1)
    assert int(parts[0].path.suffix[1:]) > 1


def test_a_killed_client_leaves_all_but_its_last_moments(guest, record):
    command = "sh -c 'workload syscalls 100; echo done; head -c1'"
    recording = record.start(f"{MARKS} --rotate 1h -- {command}")
    recording.job.wait_for("done")
    guest.run(f"until cctrace script -i {recording.path} | grep -q main; do sleep 0.5; done")
    guest.run("sleep 2")
    recording.job.signal(signal.SIGKILL)
    recording.job.write(b"x")
    recording.wait(check=False)
    assert_chains(recording.select(event=GETPPID, comm=PHASE), minimum=100, user=SYSCALLS)


def test_a_full_disk_ends_the_recording_and_keeps_the_files(guest, scratch):
    guest.run("mount --mkdir -t tmpfs -o nr_blocks=6 tmpfs /tmp/small")
    result = guest.run("cctrace record -a -F 50 --rotate 200ms -o /tmp/small/x", check=False)
    report = guest.run("cctrace report --json -i /tmp/small; umount /tmp/small").stdout
    assert result.status == 1 and "No space left" in result.stderr
    assert json.loads(report)["summary"]["samples"] > 0


@pytest.mark.kernels("debug")
@pytest.mark.own_guest
def test_cuts_and_the_stop_do_without_their_acknowledgments(guest, kernel, record):
    faults = Faults(guest, kernel, "run_slow")
    script = "head -c1; workload syscalls 100"
    recording = record.start(f"{MARKS} --max-pause 4s --rotate 1s -- sh -c '{script}'")
    faults.fail(100)
    recording.until_file(len(recording.parts()) + 4)
    recording.job.write(b"x")
    assert_chains(recording.wait().in_phase, minimum=100, user=SYSCALLS)


def test_a_change_of_the_clock_changes_nothing(guest, record):
    job = waits.start(guest, "read")
    recording = record.start(f"--off-cpu --rotate 200ms -p {job.pid}")
    recording.until_file(2)
    guest.run("date -s '1 day ago'")
    try:
        recording.until_file(len(recording.parts()) + 3)
    finally:
        guest.run("date -s tomorrow")
    (wait,) = recording.stop().samples
    assert wait.period == recording.summary["duration"]


def test_a_command_that_cannot_run_leaves_no_file(record, scratch):
    (scratch / "text").write_bytes(b"\x7fELF")
    (scratch / "text").chmod(0o644)
    assert record("--rotate 1s -- ./text", check=False).status == 126
    assert [path.name for path in scratch.iterdir()] == ["text"]
