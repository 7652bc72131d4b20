# SPDX-License-Identifier: GPL-2.0-only
"""Sessions in trouble: shortages, absent clients, CPUs that go away, and each other."""

import re
import signal
from collections import Counter

import pytest
from harness import (
    MAIN,
    MARKS,
    ON_ARM64,
    PHASE,
    POLL,
    PROGRAMS,
    QUICK,
    THREAD,
    assert_balanced,
    assert_chains,
    cancellable,
    status,
    waits,
    workload_chain,
)

SYSCALLS = workload_chain("syscalls")
CPU_1 = "/sys/devices/system/cpu/cpu1/online"


def waiting_shell(guest, line):
    """A process that runs the line when it gets a byte."""
    job = guest.start(f"echo ready; read -rn1; {line}; echo done")
    job.wait_for("ready")
    return job


def go(job):
    job.write(b"x")
    job.wait()


@pytest.mark.quick
def test_a_tiny_ring_counts_what_it_loses(record):
    recording = record(f"{MARKS} --buffer-size 4K -- taskset 1 workload syscalls 20000")
    assert recording.summary["counters"]["fired"] == 20000
    assert recording.summary["lost"] > 0 and "ring" in recording.stderr
    assert_balanced(recording)
    assert_chains(recording.samples, minimum=10, user=SYSCALLS)


def sleeps_by_thread(guest, pid):
    statuses = guest.run(f"cat /proc/{pid}/task/*/status").stdout
    found = re.findall(r"Name:\s(\S+).*?\nvoluntary_ctxt_switches:\s(\d+)", statuses, re.S)
    return Counter({name: int(count) for name, count in found})


def test_records_do_not_wake_the_thread_that_serves_tables(guest, record):
    recording = record.start(f"{MARKS} --buffer-size 64K -a")
    # Loading the system's tables at the start takes wake-ups of its own.
    before = sleeps_by_thread(guest, recording.job.pid)
    guest.run("for n in {1..30}; do workload syscalls 1000; done")
    sleeps = sleeps_by_thread(guest, recording.job.pid) - before
    assert "cctrace-tables" in before
    assert sleeps["cctrace-tables"] < sleeps["cctrace-drain"] / 2, sleeps
    assert_chains(recording.stop().in_phase, minimum=1000, user=SYSCALLS)


@pytest.mark.quick
def test_the_cap_on_table_memory(record):
    recording = record(f"{MARKS} --table-memory 4K -- workload syscalls 50")
    assert_chains(recording.samples, minimum=50, ending="table memory full")
    assert all(s.user_names == SYSCALLS[: len(s.user)] for s in recording.samples)
    assert recording.summary["counters"]["table_bytes"] <= 4096


@pytest.mark.quick
def test_an_empty_request_pool(guest, record):
    # Each sleeper keeps its request while the client, which has the table, is stopped.
    job = waiting_shell(guest, "exec waits pool 20")
    # So does every other sample, and those must not take all eight.
    only_sleepers = f"--off-cpu -F 1 --comm worker -p {job.pid}"
    recording = record.start(f"{QUICK} --no-wait --max-requests 8 {only_sleepers}")
    guest.run(f"kill -STOP {recording.job.pid}")
    job.write(b"x")
    job.wait_for("ready\nready")
    waits.until_blocked(guest, job)
    guest.run(f"kill -CONT {recording.job.pid}")
    workers = recording.stop().select(event="off-cpu", comm="worker")
    pause = f"_sys_{POLL if ON_ARM64 else 'pause'}"
    sleepers = [sample for sample in workers if pause in str(sample.kernel_names)]
    whole = [sample for sample in sleepers if sample.user_ending == "complete"]
    assert_chains(whole, minimum=1, user=[*cancellable("pause"), "idle_worker", *THREAD])
    others = [sample for sample in sleepers if sample not in whole]
    assert_chains(others, minimum=12, ending="request pool empty")


@pytest.mark.parametrize("option, wrapper", [("--no-wait", ""), ("", "chrt -f 1")])
def test_threads_that_may_not_be_paused(guest, record, option, wrapper):
    job = waiting_shell(guest, f"cp $(which workload) /tmp/new; {wrapper} /tmp/new polls 300")
    recording = record.start(
        f"{QUICK} {option} --max-pause 4s -e syscalls:sys_enter_{POLL} -p {job.pid}"
    )
    # Or the piece could come before the first deferred walk looks for it.
    guest.run(f"kill -STOP {recording.job.pid}")
    job.write(b"x")
    status.until(guest, "parked", "> 0")
    guest.run(f"kill -CONT {recording.job.pid}")
    job.wait()
    samples = recording.wait().select(comm="new")
    assert recording.summary["counters"]["pauses"] == 0
    assert recording.summary["counters"]["parked"] > 0
    assert_chains(samples, minimum=300, user=[..., *workload_chain("polls")])


@pytest.mark.quick
def test_a_stopped_client_costs_one_pause(guest, record):
    job = waiting_shell(guest, "for n in 1 2 3; do workload syscalls 50; plain-static; done")
    recording = record.start(f"{MARKS} --max-pause 300 -p {job.pid}")
    guest.run(f"kill -STOP {recording.job.pid}")
    go(job)
    guest.run(f"kill -CONT {recording.job.pid}")
    samples = recording.wait().in_phase
    assert_chains(samples, minimum=150, user=["syscalls"], ending="table late")
    counters = recording.summary["counters"]
    assert (counters["pauses"], counters["pause_timeouts"]) == (1, 1)


@pytest.mark.quick
def test_killing_the_client_frees_a_paused_thread(guest, record):
    job = waiting_shell(guest, "workload syscalls 50")
    recording = record.start(f"{MARKS} --max-pause 4s -p {job.pid}")
    guest.run(f"kill -STOP {recording.job.pid}")
    job.write(b"x")
    guest.run("until cctrace status | grep -Eq '^  deferrals +[1-9]'; do sleep 0.05; done")
    recording.job.signal(signal.SIGKILL)
    assert job.wait().stdout.endswith("done\n")
    guest.unload_module()


@pytest.mark.quick
def test_sessions_do_not_disturb_each_other(guest, record):
    job = waiting_shell(guest, "workload syscalls 500")
    # With three clients at work, a debug kernel can take so long over a file that it seems stalled.
    plain, shallow, everything = (
        record.start(f"{MARKS} --max-pause 4s {options}")
        for options in (f"-p {job.pid}", f"--max-stack 5 -p {job.pid}", "--off-cpu -a")
    )
    assert guest.run("cctrace status").stdout.count("\nSession ") == 3
    go(job)
    for recording in (plain.wait(), everything.stop()):
        samples = recording.select(comm=PHASE, event="syscalls:sys_enter_getppid")
        assert_chains(samples, minimum=500, user=SYSCALLS)
    samples = shallow.wait().in_phase
    assert_chains(samples, minimum=500, user=SYSCALLS[:5], ending="depth limit")


@pytest.mark.quick
@pytest.mark.own_guest
def test_a_cpu_that_leaves_and_returns(guest, record):
    guest.run(f"echo 0 >{CPU_1}")
    recording = record.start(f"{MARKS} -a")
    for _ in range(2):
        guest.run(f"echo 1 >{CPU_1}; sleep 1; taskset 2 workload syscalls 100; echo 0 >{CPU_1}")
    assert_chains(recording.stop().select(cpu=1, comm=PHASE), minimum=200, user=SYSCALLS)
    assert recording.summary["counters"]["cpu_gaps"] == 2


def test_the_hooks_cannot_be_silenced_and_do_not_stay(guest, record):
    switch = "/proc/sys/kernel/ftrace_enabled"
    hooked = "cat /sys/kernel/tracing/enabled_functions"
    job = waits.start(guest, "spin")
    recording = record.start(f"{MARKS},cpu-clock -p {job.pid}")
    assert "perf_event_mmap" in guest.run(hooked).stdout
    assert guest.run(f"echo 0 >{switch}", check=False).status != 0
    assert_chains(recording.stop().select("run_spin"), minimum=1, user=[..., "run_spin", *MAIN])
    guest.run(f"while {hooked} | grep -q .; do sleep 0.1; done")


def test_recording_is_refused_while_ftrace_is_off(guest):
    switch = "/proc/sys/kernel/ftrace_enabled"
    guest.unload_module()
    if guest.run(f"echo 0 >{switch}", check=False).status:
        pytest.skip("this kernel's ftrace cannot be turned off")
    guest.load_module()
    assert "ftrace_enabled" in guest.run(f"cctrace record true; echo 1 >{switch}").stderr


@pytest.mark.parametrize("call", ["mprotect", "mremap"])
def test_a_hook_that_does_not_fire_is_noticed(guest, scratch, call):
    line = f"UNSEEN={call} LD_PRELOAD={PROGRAMS}/libunseen.so cctrace record -- echo started"
    result = guest.run(line, check=False)
    assert (result.status, result.stdout) == (1, "")
    assert f"does not see {call}()" in result.stderr and not list(scratch.iterdir())
