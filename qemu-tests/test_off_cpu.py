# SPDX-License-Identifier: GPL-2.0-only
"""Waits: their chains, their states, their lengths and who ended them."""

import json
import re

import pytest
from harness import (
    MAIN,
    PIPE_WRITE,
    QUICK,
    SYSCALL,
    THREAD,
    assert_balanced,
    assert_chains,
    cancellable,
    libc,
    matches,
    parse_script,
    system_call,
    waits,
)

OFF_CPU = f"{QUICK} --off-cpu -F 10"
NAP = [*cancellable("clock_nanosleep.*"), libc("nanosleep"), "nap"]


def waits_of(recording, through=None, **wanted):
    return recording.select(through, event="off-cpu", **wanted)


def wall_clock(recording):
    return json.loads(recording.read("report", "--wall", "--json"))["profiles"][0]["wall_clock"]


@pytest.mark.quick
def test_a_deadlock_is_named_down_to_both_call_sites(guest, record):
    job = waits.start(guest, "deadlock")
    recording = record(f"--off-cpu --duration 0.5 -p {job.pid}")
    for function, comment in (("lock_a_then_b", "wants b"), ("lock_b_then_a", "wants a")):
        kernel = [
            "__schedule",
            "schedule",
            ...,
            "do_futex",
            ...,
            system_call("futex"),
            ...,
            *SYSCALL,
        ]
        user = [*waits.IN_LOCK, function, *THREAD]
        assert_chains(waits_of(recording, function), minimum=1, kernel=kernel, user=user)
        site = rf" {function}\+.*\n  .*waits\.c:{waits.line_of(comment)}\n"
        assert re.search(site, recording.read("script", "--lines"))


def test_a_thread_blocked_throughout_gets_the_whole_recording(guest, record):
    job = waits.start(guest, "read")
    before = waits.switches(guest, job)
    recording = record(f"{OFF_CPU} --duration 5 -p {job.pid}")
    (wait,) = recording.samples
    assert_chains([wait], minimum=1, kernel=waits.READING, user=[*waits.IN_READ, *MAIN])
    assert wait.fields["state"] == "sleeping"
    assert wait.period == pytest.approx(5e9, rel=0.05)
    assert waits.switches(guest, job) == before

    (line,) = recording.read("export", "--format", "folded", "--event", "off-cpu").splitlines()
    assert ";run_read;await_input;" in line
    assert int(line.split()[-1]) == pytest.approx(wait.period / 1000, abs=1)


@pytest.mark.quick
def test_stopping_and_unloading_leave_a_sleeper_alone(guest, record):
    recording = record.start(f"{OFF_CPU} --no-wait -a")
    job = waits.start(guest, "epoll")
    before = waits.switches(guest, job)
    recording.stop()
    guest.unload_module()
    assert waits.switches(guest, job) == before
    job.write(b"x")
    job.wait()
    last = waits_of(recording, pid=job.pid)[-1:]
    assert_chains(last, minimum=1, user=[*cancellable("epoll_p?wait"), "run_epoll", *MAIN])


@pytest.mark.quick
def test_a_sleeper_whose_stack_is_swapped_out(guest, swap, record):
    job = waits.start_swapped_out(guest)
    recording = record(f"{OFF_CPU} --duration 0.3 -p {job.pid}")
    assert_chains(waits_of(recording, "deep_sleeper"), minimum=1, user=waits.SWAPPED)


def test_an_uninterruptible_wait(guest, record):
    job = waits.start(guest, "vfork")
    (wait,) = waits_of(record(f"{OFF_CPU} --duration 0.3 -p {job.pid}"), pid=job.pid)
    assert wait.fields["state"] == "uninterruptible"
    kernel = ["__schedule", ..., "kernel_clone", ..., *SYSCALL]
    assert_chains([wait], minimum=1, kernel=kernel, user=[libc("vfork"), "run_vfork", *MAIN])


def test_a_wake_up_before_the_wait_does_not_end_it(test_module, guest, record):
    trap = "/sys/module/cctrace_test/parameters/wake_early"
    job = guest.start(f"echo ready; read -rn1; echo 1 >{trap}")
    job.wait_for("ready")
    recording = record.start(f"{OFF_CPU} --wakers -p {job.pid}")
    job.write(b"x")
    waits.until_blocked_in(guest, job, "wake_early")
    guest.run("sleep 1")
    wait = waits_of(recording.stop(), "wake_early")[-1]
    assert_chains([wait], minimum=1, kernel=["__schedule", ..., "wake_early", ..., *SYSCALL])
    assert "waker" not in wait.fields
    (thread,) = wall_clock(recording)["threads"]
    assert thread["sleeping"] >= wait.period >= 1e9


def test_waits_for_a_cpu(guest, record):
    jobs = [waits.start(guest, "spin") for _ in range(2)]
    for job in jobs:
        guest.run(f"taskset -p 1 {job.pid}")
    recording = record(f"{OFF_CPU} --duration 2 -p {jobs[0].pid},{jobs[1].pid}")
    assert_chains(waits_of(recording), minimum=20, user=waits.SPINNING)
    assert {wait.fields["state"] for wait in waits_of(recording)} == {"runnable"}
    threads = wall_clock(recording)["threads"]
    assert sum(thread["runnable"] for thread in threads) > 0.9 * recording.summary["duration"]


def test_times_add_up_while_threads_migrate(record):
    recording = record(f"{OFF_CPU} -- waits migrate 300")
    *lines, _ = recording.stdout.splitlines()
    threads = {thread["tid"]: thread for thread in wall_clock(recording)["threads"]}
    assert len(lines) == 4
    for tid, wall, cpu in (map(int, line.split()) for line in lines):
        thread = threads[tid]
        states = [thread[state] for state in ("running", "runnable", "sleeping", "uninterruptible")]
        assert sum(states) + thread["paused"] == pytest.approx(wall, rel=0.02)
        # The kernel's CPU clock starts at the wake-up if that preempts, and ours at the switch.
        assert thread["running"] - 0.02 * wall <= cpu <= thread["running"] + thread["runnable"]
        assert thread["running"] > cpu / 2
        sampled = waits_of(recording, tid=tid)
        assert sum(wait.period for wait in sampled) == sum(states[1:])
        assert {wait.cpu for wait in sampled} == {0, 1}
    naps = waits_of(recording, "do_nanosleep")
    assert_chains(naps, minimum=1200, user=[*NAP, "wanderer", *THREAD])


@pytest.mark.quick
@pytest.mark.parametrize("ring", ["16M", "4K"])
def test_every_wait_of_a_ping_pong_is_recorded_or_lost(guest, kernel, record, ring):
    if ring == "4K" and kernel.page_size == 64 << 10:
        pytest.skip("a ring is at least a page, and this work does not fill one of 64 KiB")
    job = waits.start(guest, "ping-pong 2000")
    before = waits.switches(guest, job)
    recording = record.start(f"{OFF_CPU} -e page-faults --buffer-size {ring} -p {job.pid}")
    job.write(b"x")
    job.wait_for("done")
    waits.until_blocked(guest, job)
    counters = recording.stop().summary["counters"]
    faults = len(recording.select(event="page-faults"))
    # Both threads were also waiting when the recording began.
    expected = waits.switches(guest, job) - before + 2
    assert expected > 4000
    assert counters["fired"] - faults == pytest.approx(expected, abs=10 + 4 * counters["pauses"])
    assert_balanced(recording)
    assert (recording.summary["lost"] > 0) == (ring == "4K")
    if ring != "4K":
        rounds = waits_of(recording, comm="pong")
        # The tick can also preempt the thread, at any of its instructions.
        ticked = [wait for wait in rounds if wait.kernel_names[-len(SYSCALL) :] != SYSCALL]
        called = [wait for wait in rounds if wait.kernel_names[-len(SYSCALL) :] == SYSCALL]
        assert_chains(called, minimum=2000, user=[*cancellable("(read|write)"), "pong", *THREAD])
        for wait in ticked:
            assert wait.fields["state"] == "runnable"
            assert_chains([wait], minimum=1, user=[..., "pong", *THREAD])


def test_short_waits_are_left_out_but_counted(record):
    recording = record(f"{OFF_CPU} --min-wait 1s -- waits naps 200")
    (wait,) = waits_of(recording)
    assert_chains([wait], minimum=1, user=[*NAP, "run_naps", *MAIN])
    totals = wall_clock(recording)
    assert totals["short_waits"] >= 200 and totals["short_wait_time"] >= 400e6
    (thread,) = totals["threads"]
    # A nap's timer starts before the switch, so only a part of its 2 ms is certain to be sleep.
    assert thread["sleeping"] >= 1.7e9
    assert thread["total"] - thread["running"] == wait.period + totals["short_wait_time"]


@pytest.mark.smoke
def test_wakers_are_threads_or_interrupts(record):
    recording = record(f"{OFF_CPU} --wakers -- sh -c 'echo xx | waits ping-pong 50; waits naps 5'")
    wakers = parse_script(recording.read("script", "--wakers"))
    wakers = [sample for sample in wakers if sample.event == "waker"]

    # A thread that is preempted after its write has no need to sleep, so either may do the waking.
    kernel = ["try_to_wake_up", ..., PIPE_WRITE, ..., *SYSCALL]
    rounds = 0
    for chain, woken in ((["ping", "run_ping_pong", *MAIN], "pong"), (["pong", *THREAD], "waits")):
        writes = [
            w
            for w in wakers
            if chain[0] in w.user_names and matches(w.kernel_names, [..., PIPE_WRITE, ...])
        ]
        if writes:
            assert_chains(writes, minimum=1, kernel=kernel, user=[*cancellable("write"), *chain])
        assert all(waker.fields["woken"] == woken for waker in writes)
        rounds += len(writes)
    assert rounds >= 49

    naps = [wait for wait in waits_of(recording, "do_nanosleep") if wait.fields["state"][0] == "s"]
    assert {wait.fields["waker"] for wait in naps} == {"[interrupt]"}
    timers = [waker for waker in wakers if "hrtimer_wakeup" in waker.kernel_names]
    assert_chains(timers, minimum=5, kernel=["try_to_wake_up", ..., "hrtimer_wakeup", ...], user=[])


@pytest.mark.smoke
def test_a_wait_for_loopback_data_names_the_sender(record):
    recording = record(f"{OFF_CPU} --wakers -- waits loopback 30")
    wakers = parse_script(recording.read("script", "--wakers"))
    wakers = [sample for sample in wakers if sample.event == "waker"]
    # Work that has been passed to ksoftirqd has no sender.
    sent = [w for w in wakers if "tcp_v4_rcv" in w.kernel_names and w.comm == "waits"]
    sent = [waker for waker in sent if waker.fields["woken"] == "listener"]
    kernel = ["try_to_wake_up", ..., "tcp_v4_rcv", ..., "tcp_sendmsg", ..., *SYSCALL]
    user = [*cancellable("write"), "run_loopback", *MAIN]
    assert_chains(sent, minimum=10, kernel=kernel, user=user)
    waits = waits_of(recording, "tcp_recvmsg")
    assert sum(wait.fields.get("waker") == "waits" for wait in waits) >= 10


def test_our_pauses_are_not_the_programs_waits(guest, record):
    guest.run("for n in {0..19}; do cp $(which libred.so) $n.so; done")
    recording = record(f"{OFF_CPU} -e syscalls:sys_enter_getppid -- gated unparkable 20")
    (thread,) = wall_clock(recording)["threads"]
    assert recording.summary["counters"]["pauses"] > 0 and thread["paused"] > 0
    assert sum(wait.period for wait in waits_of(recording)) == thread["total"] - thread["running"]
    # A preemption just before the work is marked as ours, or just after, is a true wait. So is
    # one in the hook on mappings, which is a part of the program's own call.
    marking = re.compile(r"cct_run_\w+|cct_own_work_\w+|cct_slots_\w+")
    for sample in recording.samples:
        if ours := [frame.symbol for frame in sample.kernel if frame.file == "[cctrace]"]:
            assert sample.fields["state"] == "runnable", ours
            assert ours[-1] == "on_mapping" or all(map(marking.fullmatch, ours)), ours
