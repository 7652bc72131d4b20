# SPDX-License-Identifier: GPL-2.0-only
"""What only arm64 has: a link register, signed return addresses, a PMU that QEMU emulates."""

import json
import re
import subprocess

import pytest
from harness import (
    CCTRACE,
    CHECKOUT,
    MACHINE,
    MARKS,
    ON_ARM64,
    QUICK,
    assert_chains,
    workload_chain,
)

pytestmark = pytest.mark.skipif(not ON_ARM64, reason="the guest is not arm64")


@pytest.mark.kernels("default")
@pytest.mark.own_guest(module=False)
def test_the_walker_at_every_instruction(guest):
    """The host tests of user/tests/unwind, which need ptrace on the machine itself."""
    guest.cwd = CHECKOUT
    result = guest.run([f"{MACHINE.output}/tests/unwind"], timeout=3600, check=False)
    assert re.search(
        r"All tests passed \(\d+ assertions in \d\d test", result.stdout
    ), result.stdout


@pytest.mark.smoke
def test_return_addresses_are_signed_in_this_guest(guest, record):
    assert "paca" in guest.run("cat /proc/cpuinfo").stdout
    assert "paciasp" in guest.run("objdump --disassemble=step_3 $(which workload)").stdout
    recording = record(f"{MARKS} --check-unwinder -- workload syscalls 100")
    assert_chains(recording.samples, minimum=100, user=workload_chain("syscalls"))
    assert recording.summary["counters"]["user_mismatches"] == 0


@pytest.mark.own_guest(pmu=True)
def test_the_pmu(record):
    recording = record(f"{QUICK} -e cycles -c 1000000 -- workload spins 20000")
    assert_chains(recording.select("spins"), minimum=20, user=workload_chain("spins"))


def test_a_watchpoint_is_refused_with_the_reason(record):
    recording = record("-e mem:0x1000:w -- true", check=False)
    assert recording.status == 1 and "no working watchpoints" in recording.stderr


@pytest.mark.kernels("default")
def test_recordings_open_on_the_other_machine(guest, record):
    recording = record(f"{MARKS} -- sh -c 'workload syscalls 5; frames negative'")
    assert json.loads(recording.read("report", "--json"))["recording"]["machine"] == "aarch64"
    assert "CFA = sp-64" in recording.read("explain")
    assert "workload.c" not in recording.read("script", "--lines")
    recording.read("symbolize")
    assert "workload.c" in recording.read("script", "--lines")

    of_x86 = CHECKOUT / "user/tests/cli/released/v1.data"
    for command in ("script", "report", "explain"):
        here = subprocess.check_output([CCTRACE, command, "-i", of_x86], text=True)
        assert guest.run(["cctrace", command, "-i", of_x86]).stdout == here != ""
