# SPDX-License-Identifier: GPL-2.0-only
"""On which CPUs events are opened, and a PMU that has not room or events for all."""

import pytest
from harness import MARKS, NO_NMIS, ON_ARM64, PHASE, QUICK, assert_chains, workload_chain

SYSCALLS = workload_chain("syscalls")
ON_BOTH = "sh -c 'taskset 1 workload syscalls {0}; taskset 2 workload syscalls {0}'"


@pytest.fixture
def pmu(test_module, guest):
    """The test module's, which module/x86/nmi.c describes."""
    if ON_ARM64:
        pytest.skip(NO_NMIS)
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nmi")
    if "branches" in guest.run("ls /sys/bus/event_source/devices/cpu*/events", check=False).stdout:
        pytest.skip("this guest has a real PMU")


@pytest.mark.parametrize("cpus, wanted", [("1", {1}), ("0", {0}), ("' 0, 1 '", {0, 1})])
def test_events_are_opened_only_on_the_cpus_given(record, cpus, wanted):
    samples = record(f"{MARKS} -C {cpus} -- {ON_BOTH.format(50)}").in_phase
    assert_chains(samples, minimum=50 * len(wanted), user=SYSCALLS)
    assert {sample.cpu for sample in samples} == wanted


@pytest.mark.kernels("default")
@pytest.mark.own_guest(kernel_arguments="nohz_full=1")
def test_an_isolated_cpu_is_named_and_can_be_spared(guest, record):
    def timer_interrupts_of_cpu_1(options):
        count = "grep -e LOC: -e arch_timer /proc/interrupts"
        recording = record(f"{QUICK} {options} -- taskset 1 sh -c '{count}; sleep 1; {count}'")
        before, after = (int(line.split()[2]) for line in recording.stdout.splitlines())
        return after - before, recording.stderr

    everywhere, warning = timer_interrupts_of_cpu_1("-a")
    assert "nohz_full CPUs 1;" in warning
    spared, warning = timer_interrupts_of_cpu_1("-C 0")
    assert "nohz_full" not in warning and spared < everywhere / 4


def test_an_event_that_one_cpu_lacks_is_sampled_on_the_other(pmu, record):
    recording = record(f"{QUICK} -e cache-misses -- {ON_BOTH.format(300000)}")
    assert "leaving out CPUs 1 for cache-misses" in recording.stderr
    assert recording.summary["counters"]["refused_counters"] == 1
    assert_chains(recording.select(comm=PHASE, cpu=0), minimum=10, user=SYSCALLS)
    assert not recording.select(cpu=1)


def test_an_event_that_no_cpu_has_is_refused(pmu, record):
    for options in ("-e branches", "-e cache-misses -C 1"):
        recording = record(f"{options} -- true", check=False)
        assert recording.status == 1 and "cannot sample the event" in recording.stderr


def test_the_time_that_events_wait_for_the_pmu_is_counted(pmu, record):
    alone = record(f"{QUICK} -e cycles -- sleep 0.2")
    assert alone.summary["counters"]["multiplexed_ns"] == 0
    both = record(f"{QUICK} -e cycles,instructions -- sleep 0.2")
    # One of the two waits at any time, on each of two CPUs.
    assert both.summary["counters"]["multiplexed_ns"] >= 2 * 0.2e9
    assert "took turns on the PMU" in both.stderr
