# SPDX-License-Identifier: GPL-2.0-only
"""The client and the example of each commit in qemu-tests/releases, against today's module."""

import json
import subprocess

import pytest
from harness import (
    CCTRACE,
    CHECKOUT,
    PHASE,
    QUICK,
    Recording,
    assert_chains,
    assert_example_works,
    workload_chain,
)

pytestmark = pytest.mark.full
READINGS = ["script --lines --wakers", "export --format folded"]


@pytest.fixture(params=(CHECKOUT / "qemu-tests/releases").read_text().split(), ids=lambda c: c[:7])
def release(request):
    return CHECKOUT / "build/releases" / request.param


def read(client, command, path):
    return subprocess.check_output([client, *command.split(), "-i", path])


def record_with(client, guest, path):
    events = "-e syscalls:sys_enter_getppid -e cpu-clock --wakers"
    line = f"{client} record -o {path} {events} -- sh -c 'workload syscalls 500; sleep 0.1'"
    return Recording(guest.start(line), path).wait()


@pytest.mark.parametrize("recorder", ["released", "current"])
def test_either_client_reads_the_others_recording_to_the_same_text(
    release, recorder, guest, scratch
):
    old = release / "cctrace"
    recording = record_with(old if recorder == "released" else CCTRACE, guest, scratch / "1.data")
    calls = recording.select(event="syscalls:sys_enter_getppid", comm=PHASE)
    assert_chains(calls, minimum=500, user=workload_chain("syscalls"))
    assert recording.select(event="off-cpu", comm="sleep")

    for reading in READINGS:
        assert read(CCTRACE, reading, recording.path) == read(old, reading, recording.path)
    summary = json.loads(read(old, "report --json", recording.path))["summary"]
    assert summary.items() <= recording.summary.items()


def test_a_released_client_lists_sessions_and_takes_stacks(release, guest, record):
    sleeper = guest.start("exec sleep 1000")
    recording = record.start(f"{QUICK} -p {sleeper.pid}")
    assert str(recording.job.pid) in guest.run([release / "cctrace", "status"]).stdout
    recording.stop()
    stack = ["stack", "--no-debuginfo", str(sleeper.pid)]
    text = guest.run([release / "cctrace", *stack]).stdout
    assert "clock_nanosleep" in text and "incomplete" not in text
    assert text == guest.run([CCTRACE, *stack]).stdout


def test_a_released_example(release, guest):
    assert_example_works(guest, release / "example")
