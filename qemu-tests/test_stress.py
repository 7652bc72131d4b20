# SPDX-License-Identifier: GPL-2.0-only
"""Rough treatment. Each test ends with a working rmmod, no leak and a quiet kernel log."""

import random
import re
import signal
import time

import pytest
from harness import (
    MARKS,
    ON_ARM64,
    PHASE,
    QUICK,
    assert_balanced,
    assert_chains,
    describe,
    matches,
    needs_nmis,
    workload_chain,
)
from harness.faults import DEBUGFS, MOUNT_DEBUGFS, Faults

LEAK_CHECK = "kmemleak=on"
pytestmark = [pytest.mark.stress, pytest.mark.own_guest(kernel_arguments=LEAK_CHECK)]

TIMEOUT = 1500
SYSCALLS = workload_chain("syscalls")
# Readers share two emulated CPUs with the load, and a file that they are slow to read has stalled.
PATIENT = "--max-pause 4s"
CANARY = "workload syscalls 100"
EVENTS = f"{MARKS},cpu-clock,sched:sched_process_exit,kmem:mm_page_alloc --wakers"
EVERYTHING = f"{EVENTS} -a -F 200"
LOADS = ["fork", "exec", "mmap", "mremap", "sigpipe", "signal", "pthread", "vfork", "clone"]
CPU_1 = "/sys/devices/system/cpu/cpu1/online"
LOAD = "/sys/fs/cgroup/load"


@pytest.fixture(autouse=True)
def no_leak(guest, kernel):
    guest.run(MOUNT_DEBUGFS)
    yield
    guest.kill_processes()
    guest.unload_module()
    # A leaked area would have outlived the name of the function that asked for it.
    assert re.findall(r"^\S+ +\d+ 0x.*", guest.run("cat /proc/vmallocinfo").stdout, re.M) == []
    if kernel.has("DEBUG_KMEMLEAK"):
        # An object is reported once it is five seconds old, and unchanged between two scans.
        scan = f"echo scan >{DEBUGFS}/kmemleak"
        leaks = guest.run(f"{scan}; sleep 6; {scan}; cat {DEBUGFS}/kmemleak", timeout=TIMEOUT)
        assert leaks.stdout == ""


def stress_ng(guest, options, first="true"):
    """Runs until the test ends. The exec load refuses to run as root."""
    unprivileged = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    return guest.start(f"{first}; cd /tmp; exec {unprivileged} stress-ng --timeout 0 {options}")


def start(record, options):
    """After a signal `record` has five seconds, and an emulated guest may need minutes."""
    return record.start(f"{PATIENT} {options} -- head -c1", TIMEOUT)


def stop(recording):
    recording.job.write(b"x")
    assert_balanced(recording.wait(TIMEOUT))
    return recording


def canaries(recording):
    marks = ("--comm", PHASE, "--event", "syscalls:sys_enter_getppid")
    return recording.read_samples(*marks)


def assert_right_or_named(samples, minimum, whole):
    """Short of memory, a chain may stop early, but must say so, and be true as far as it goes."""
    assert len(samples) >= minimum
    complete = [sample for sample in samples if sample.user_ending == "complete"]
    assert_chains(complete, minimum=whole, user=SYSCALLS)
    for sample in samples:
        length = len(SYSCALLS) if sample.user_ending == "complete" else len(sample.user)
        assert matches(sample.user_names, SYSCALLS[:length]), describe([sample])


# The int3 fix-up cannot run if its own path is being patched, as lockdep's tracepoints are.
# By the host's clock, an emulated debug kernel would not finish one tick's events before the next.
@pytest.mark.own_guest(kernel_arguments=LEAK_CHECK, in_turn=True, memory_mib=4096)
@pytest.mark.icount_if_slow
@needs_nmis
def test_every_tracepoint_with_the_timer_and_nmis(guest, record, test_module, slow):
    # The kernel waits for a grace period for each event that it lets go of.
    guest.run("echo 1 >/sys/kernel/rcu_expedited")
    guest.run(f"echo {20 if slow else 1} >/sys/module/cctrace_test/parameters/nmi")
    # Lockdep's events outrun an emulated client, so the rings have to hold most of the run.
    load = f"-e '*:*' -e cpu-clock,cycles -F {20 if slow else 100} --buffer-size 256M"
    command = CANARY if slow else f"sh -c '{CANARY}; sleep 1'"
    recording = record(f"{QUICK} {load} --wakers -a -- {command}", timeout=TIMEOUT)
    assert_balanced(recording)
    assert_right_or_named(canaries(recording), minimum=100, whole=100)
    events = recording.read("report", "--by", "event", "--limit", "0")
    assert len(set(re.findall(r"  (\w+:\w+)$", events, re.MULTILINE))) > 50
    assert "cycles" in events


@pytest.mark.parametrize("loads", [LOADS[:3], LOADS[3:6], LOADS[6:]], ids="-".join)
def test_stress_ng(guest, record, test_module, loads):
    options = f"{EVERYTHING} --check-unwinder --buffer-size 64M"
    if not ON_ARM64:
        guest.run("echo 1 >/sys/module/cctrace_test/parameters/nmi")
        options += " -e cycles"
    recording = start(record, options)
    stress_ng(guest, " ".join(f"--{load} 1" for load in loads) + " --pthread-max 50")
    guest.run(f"for n in {{1..10}}; do {CANARY}; sleep 3; done", timeout=TIMEOUT)
    assert_chains(canaries(stop(recording)), minimum=1000, user=SYSCALLS)
    counters = recording.summary["counters"]
    assert counters["checked"] > 1000 and counters["check_mismatches"] == 0
    assert counters["user_checked"] > 1000 and counters["user_mismatches"] == 0


def test_memory_pressure(guest, record, swap):
    recording = start(record, f"{EVERYTHING} --buffer-size 32M")
    guest.run("mkdir /sys/fs/cgroup/tight; echo +memory >/sys/fs/cgroup/cgroup.subtree_control")
    guest.run("echo 48M >/sys/fs/cgroup/tight/memory.max")
    guest.run(
        "echo $$ >/sys/fs/cgroup/tight/cgroup.procs; cd /tmp;"
        " stress-ng --timeout 0 --vm 2 --vm-bytes 96M --vm-keep --stack 1 --stack-pageout &"
        f" for n in {{1..10}}; do {CANARY}; sleep 3; done; kill -KILL $!",
        timeout=TIMEOUT,
    )
    assert int(guest.run("awk '/^pswpout/ { print $2 }' /proc/vmstat").stdout) > 1000
    assert_right_or_named(canaries(stop(recording)), minimum=500, whole=500)


def test_swap_files_that_come_and_go(guest, record, disk):
    guest.run(f"busybox mke2fs -b 4096 {disk} && mount --mkdir -t ext2 {disk} /tmp/disk")
    recording = start(record, f"{EVERYTHING} --buffer-size 32M")
    load = guest.start("cd /tmp/disk; exec stress-ng --timeout 0 --swap 1")
    guest.run(f"for n in {{1..10}}; do {CANARY}; sleep 3; done", timeout=TIMEOUT)
    load.signal(signal.SIGINT)
    load.wait(TIMEOUT)
    assert_chains(canaries(stop(recording)), minimum=1000, user=SYSCALLS)
    assert "Adding" in guest.check_kernel_log(), "no swap file was used"


def test_the_client_is_stopped_and_killed_at_random(guest, record):
    chance = random.Random(1)
    stress_ng(guest, "--fork 1 --pthread 1 --pthread-max 20")
    loop = guest.start(f"while {CANARY}; do echo round $((++n)).; done")
    for number in range(12):
        # Half of them meet their fate while they set up.
        begin = record.start if number % 2 else record.launch
        recording = begin(f"{EVERYTHING} --max-pause 200")
        time.sleep(chance.uniform(0, 2))
        guest.run(f"kill -{chance.choice(['STOP', 'INT', 'KILL'])} {recording.job.pid}")
        time.sleep(chance.uniform(0, 0.5))
        guest.run(CANARY, timeout=TIMEOUT)
        guest.run(f"kill -KILL {recording.job.pid}", check=False)
        recording.wait(TIMEOUT, check=False)
    assert loop.status is None and "round 2." in loop.stdout


# By the host's clock, its clients can take longer than any --max-pause to answer.
@pytest.mark.icount_if_slow
def test_sessions_short_of_everything_while_a_cpu_comes_and_goes(guest, record, slow):
    def after_a_canary(options):
        recording = start(record, options)
        guest.run(CANARY, timeout=TIMEOUT)
        return recording

    # Room for the canary's tables, which come first, and for no others.
    room = stop(after_a_canary(f"{MARKS} -a")).summary["counters"]["table_bytes"]
    few_tables = after_a_canary(f"{MARKS} -a --table-memory {room}")
    # Five clients that record each other would leave an emulated KASAN no time for the load.
    guest.run(f"mkdir {LOAD}")
    join = f"echo $$ >{LOAD}/cgroup.procs"
    events = f"{EVENTS} -F 40 --cgroup {LOAD}" if slow else EVERYTHING
    shortages = ["", "--buffer-size 4K", "--table-memory 20K", "--max-requests 1", "--no-wait"]
    recordings = [start(record, f"{events} {option}") for option in shortages]
    plain, small_ring, no_tables, one_request, no_wait = recordings

    stress_ng(guest, "--fork 1 --signal 1", first=join)
    guest.run(
        f"{join}; for n in {{1..10}}; do echo $((n % 2 == 0)) >{CPU_1};"
        f" taskset 1 {CANARY}; done",
        timeout=TIMEOUT,
    )
    for recording in (*recordings, few_tables):
        assert stop(recording).summary["counters"]["cpu_gaps"] >= 5

    assert_right_or_named(canaries(plain), minimum=500, whole=500)
    assert len(canaries(plain)) + plain.summary["lost"] >= 1000
    assert_right_or_named(canaries(small_ring), minimum=10, whole=10)
    assert small_ring.summary["counters"]["lost_ring_full"] > 0
    assert_chains(canaries(no_tables), minimum=500, user=["syscalls"], ending="table memory full")
    assert_right_or_named(canaries(few_tables), minimum=1100, whole=1100)
    assert few_tables.summary["user_endings"]["table memory full"] > 0
    assert_right_or_named(canaries(one_request), minimum=500, whole=100)
    assert one_request.summary["user_endings"]["request pool empty"] > 0
    assert_right_or_named(canaries(no_wait), minimum=500, whole=300)


def test_loading_and_unloading(guest, record):
    stress_ng(guest, "--fork 1 --mmap 1 --mmap-bytes 1M")
    for _ in range(10):
        recording = record(f"{PATIENT} {EVERYTHING} -- {CANARY}", timeout=TIMEOUT)
        guest.unload_module()
        guest.load_module()
        assert_chains(canaries(recording), minimum=100, user=SYSCALLS)


def test_failing_allocations(guest, kernel, record):
    fail = Faults(guest, kernel).fail
    recording = start(record, f"{MARKS} --wakers -a")
    fail(20)
    guest.run(f"for n in {{1..20}}; do {CANARY}; done", timeout=TIMEOUT)
    fail(100)
    guest.run(f"{CANARY}; sleep 3", timeout=TIMEOUT)
    fail(20)
    samples = canaries(stop(recording))
    assert_right_or_named(samples, minimum=2100, whole=500)
    assert {"complete", "out of memory"} <= {sample.user_ending for sample in samples}

    attempts = []
    for percent in (1, 1, 2, 2, 3, 5, 10, 20, 50, 100):
        fail(percent)
        attempts.append(record(f"{MARKS} --buffer-size 4K -- {CANARY}", check=False))
    fail(0)
    refusals = [attempt.stderr for attempt in attempts if attempt.status]
    assert refusals and all("memory" in refusal for refusal in refusals), refusals
