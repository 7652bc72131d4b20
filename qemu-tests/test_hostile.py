# SPDX-License-Identifier: GPL-2.0-only
"""A traced process can cost its own chains, but not the kernel's memory or the client's time."""

import pytest
from harness import (
    ANY,
    MAIN,
    MARKS,
    QUICK,
    THREAD,
    assert_balanced,
    assert_chains,
    cancellable,
    gated,
    status,
    waits,
)

# The module's list of files has 64 MiB, and each of the program's takes about 4,200 bytes.
FILES_THAT_FIT = 15000
MIB = 1 << 20


def test_endless_new_files_meet_a_limit(record):
    recording = record(f"{MARKS} --buffer-size 16M -- sh -c 'cd $(mktemp -d); hostile files 17500'")
    samples = recording.select(comm="hostile")
    assert_chains(samples[:FILES_THAT_FIT], minimum=FILES_THAT_FIT, user=["run_files", *MAIN])
    assert_chains(samples[17400:], minimum=100, user=[], ending="table memory full")
    assert_balanced(recording)


def test_a_memory_map_that_stays_locked(test_module, guest):
    """A wait of a second for each of the 400 threads would count as a hang."""
    job = guest.start("exec hostile locked >/sys/module/cctrace_test/parameters/hold_mmap_lock")
    job.wait_for("ready")
    waits.until_blocked(guest, job)
    job.write(b"x")
    waits.until_blocked_in(guest, job, "hold_mmap_lock")
    text = guest.run(f"cctrace stack {QUICK} {job.pid}").stdout
    _, holder, bystanders = text.split("\n\n")
    assert "hold_mmap_lock" in holder and bystanders.startswith("400 threads")
    for stack in (holder, bystanders):
        assert "code map stale" in stack.splitlines()[-1]


@pytest.mark.full
@pytest.mark.kernels("default")
def test_endless_ranges_meet_a_limit(guest, record):
    recording = record.start(f"{MARKS} -a")
    guest.start("hostile ranges 80").wait_for("done", timeout=1200)
    assert 60 * MIB < status.counter(guest, "held_maps") <= 64 * MIB
    samples = recording.stop().select(comm="hostile")
    assert_chains(samples[:30], minimum=30, user=["run_ranges", *MAIN])
    assert_chains(samples[75:], minimum=5, user=[], ending="table memory full")


def test_processes_that_vanish_leave_nothing(guest, record):
    shell = gated.start(guest, "echo ready; read -rn1; hostile vanish 200; echo done; read -rn1")
    recording = record.start(f"{MARKS} -p {shell.pid}")
    before = status.counter(guest, "held_maps")
    gated.go(shell)
    status.until(guest, "held_maps", f"<= {before}")
    recording.stop()


def test_generated_code_may_be_in_16_terabytes(record):
    samples = record(f"{MARKS} -- hostile scattered 17").samples
    assert_chains(samples[:16], minimum=16, user=[ANY, "run_scattered", *MAIN], guessed=True)
    assert_chains(samples[16:], minimum=1, user=[], ending="bad frame")


def test_copies_of_stacks_meet_a_limit(guest, record):
    job = gated.start(guest, "hostile stacks 100")
    recording = record.start(f"{MARKS} --no-wait --max-pause 4s -p {job.pid}")
    guest.run(f"kill -STOP {recording.job.pid}")
    gated.go(job)
    assert 31 * MIB < status.counter(guest, "held_stacks") <= 32 * MIB
    guest.run(f"kill -CONT {recording.job.pid}")
    samples = recording.stop().samples
    assert_chains(samples[:80], minimum=80, user=["large_frame", *THREAD])
    assert_chains(samples[82:], minimum=18, user=["large_frame"], ending="table late")


def test_only_64_kib_are_kept_of_a_stack_that_is_going(record):
    recording = record(
        f"{QUICK} -e syscalls:sys_enter_exit_group --max-stack 32767 -- hostile deep_exit 10000"
    )
    assert_chains(
        recording.samples, minimum=1, user=["leave", *["dive"] * 4000, ...], ending="exited"
    )


@pytest.mark.full
@pytest.mark.kernels("default")
@pytest.mark.own_guest(memory_mib=4096, kernel_arguments="sysctl.kernel.pid_max=99999")
def test_the_waits_of_32768_threads(guest, record):
    guest.run("echo 99999 >/proc/sys/kernel/threads-max")
    job = guest.start("ulimit -u 99999; exec hostile threads 32768")
    job.wait_for("ready", timeout=1200)
    waits.until_blocked_in(guest, job, "pipe_read")
    recording = record(f"{QUICK} --off-cpu -F 1 --buffer-size 64M -p {job.pid} true", timeout=1200)
    assert recording.summary["lost"] == 0
    chain = [*cancellable("pause"), "bystander", *THREAD]
    assert_chains(recording.select(through="bystander"), minimum=32767, user=chain)
