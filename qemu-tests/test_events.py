# SPDX-License-Identifier: GPL-2.0-only
"""Finding events and making probes on a real kernel, and what `doctor` says of it."""

import signal

import pytest
from harness import (
    POLL,
    PROGRAMS,
    QUICK,
    SYSCALL,
    assert_chains,
    cancellable,
    system_call,
    workload_chain,
)

PROBES = "cat /sys/kernel/tracing/[ku]probe_events"
POLLING = [*cancellable("poll"), *workload_chain("polls")]


def test_list(guest):
    assert guest.run("cctrace list").stdout.count("\n") > 300
    lines = guest.run("cctrace list --fields sched_process_exe").stdout.splitlines()
    assert [line.split() for line in lines] == [
        ["sched:sched_process_exec", "filename", "pid", "old_pid"]
    ]


def test_a_glob_and_the_fields_of_its_events(record):
    recording = record(f"{QUICK} -e 'syscalls:sys_*_{POLL}' -- workload polls 10")
    entries = recording.select(event=f"syscalls:sys_enter_{POLL}")
    assert_chains(entries, minimum=10, user=POLLING)
    assert {int(sample.fields["nfds"], 16) for sample in entries} == {20}
    assert_chains(recording.select(event=f"syscalls:sys_exit_{POLL}"), minimum=10, user=POLLING)


def test_a_software_counter(record):
    recording = record(f"{QUICK} -e page-faults -- workload faults 20000")
    assert_chains(recording.in_phase, minimum=20, user=workload_chain("faults"))
    assert sum(sample.period for sample in recording.samples) > 10000


@pytest.mark.smoke
def test_a_kprobe(guest, record):
    recording = record(f"{QUICK} -e kprobe:do_sys_poll -- workload polls 10")
    kernel = ["do_sys_poll", ..., system_call(POLL), ..., *SYSCALL]
    assert_chains(recording.samples, minimum=10, kernel=kernel, user=POLLING)
    assert guest.run(PROBES).stdout == ""


@pytest.mark.smoke
def test_uprobes(guest, record):
    probes = f"uprobe:libc.so.6:poll,uprobe:{PROGRAMS}/workload:step_3"
    first, *others = record(f"{QUICK} -e {probes} -- workload polls 10").samples
    assert_chains([first], minimum=1, kernel=[], user=workload_chain("polls")[3:])
    assert_chains(others, minimum=10, kernel=[], user=POLLING)
    assert guest.run(PROBES).stdout == ""


def test_the_probes_of_a_killed_client_go_with_the_next(guest, record):
    recording = record.start("-e kprobe:do_sys_poll -a")
    recording.job.signal(signal.SIGKILL)
    recording.wait(check=False)
    assert "do_sys_poll" in guest.run(PROBES).stdout
    guest.unload_module()
    guest.load_module()
    record(f"{QUICK} -- true")
    assert guest.run(PROBES).stdout == ""


def test_doctor(guest):
    assert guest.run("cctrace doctor").status == 0
    guest.unload_module()
    result = guest.run("cctrace doctor", check=False)
    assert result.status == 1 and "dkms" in result.stdout
