# SPDX-License-Identifier: GPL-2.0-only
"""`record --last`: the recent past, written when something happens."""

import json
import re

import pytest
from harness import assert_chains, workload_chain

pytestmark = pytest.mark.kernels("default")

GETPPID = "syscalls:sys_enter_getppid"
SYSCALLS = workload_chain("syscalls")
# Each line of input is a command.
SHELL = "-- sh -s"


def triggers(recording):
    return json.loads(recording.read("report", "--json"))["recording"]["triggers"]


def tell(recording, line):
    word = f"done{len(recording.stdout)}."
    recording.job.write(f"{line}; echo {word}\n".encode())
    recording.job.wait_for(word)


def test_each_signal_writes_the_recent_past_and_recording_goes_on(guest, record):
    recording = record.start(f"-e {GETPPID} --last 3s {SHELL}")
    tell(recording, "workload syscalls 7; sleep 5; workload syscalls 100")
    assert not recording.parts()
    for number in 1, 2:
        guest.run(f"kill -USR2 {recording.job.pid}")
        recording.job.wait_for(f".00000{number} for SIGUSR2")
        tell(recording, "workload syscalls 20")
    first, second = recording.stop().parts()
    assert_chains(first.samples, minimum=100, user=SYSCALLS)
    assert len(first.samples) == 100 and first.summary["duration"] >= 4e9
    assert [one["cause"] for one in triggers(first) + triggers(second)] == ["SIGUSR2"] * 2
    assert "Triggered at" in first.read("report")
    # The two overlap.
    assert len(recording.samples) == 120


def test_an_event_that_passes_its_filter_is_marked_with_what_followed(record):
    trigger = "--trigger syscalls:sys_enter_umask --filter 'mask == 0x3f'"
    recording = record.start(f"-e {GETPPID} --last 10s {trigger} {SHELL}")
    tell(recording, "umask 022; workload syscalls 30; umask 077; echo $PPID")
    recording.job.wait_for("Wrote")
    (dump,) = recording.stop().parts()
    (mark,) = triggers(dump)
    (sample,) = dump.select(event="trigger:syscalls:sys_enter_umask")
    assert mark["cause"] == "syscalls:sys_enter_umask"
    assert mark["time"] / 1e9 == pytest.approx(sample.time, abs=1e-5)
    assert_chains(dump.in_phase, minimum=30, user=SYSCALLS)
    begin = float(re.search(r"Triggered at (\S+) s", dump.read("report"))[1])
    assert dump.summary["duration"] / 1e9 - begin >= 0.999


def test_a_slow_span_is_a_trigger_and_its_wait_is_whole(record):
    slow = "--slow syscalls:clock_nanosleep --min-time 1500ms --off-cpu"
    recording = record.start(f"--last 5s {slow} {SHELL}")
    tell(recording, "sleep 0.1; sleep 2")
    recording.job.wait_for("Wrote")
    (dump,) = recording.stop().parts()
    assert triggers(dump)[0]["cause"].startswith("slow:syscalls:clock_nanosleep, which took 2.")
    assert max(wait.period for wait in dump.select("do_nanosleep", event="off-cpu")) > 1.9e9
    assert dump.report("--by", "event")["samples"] == 1


def test_the_end_writes_a_file_if_nothing_has(record):
    recording = record(f"-e {GETPPID} --last 1m -- workload syscalls 40")
    (dump,) = recording.parts()
    assert_chains(dump.samples, minimum=40, user=SYSCALLS)
    assert triggers(dump)[0]["cause"] == "the end of the recording"


def test_a_storm_is_limited_and_counted(record):
    recording = record.start(f"-e page-faults -c 1000000 --last 1s --trigger {GETPPID} {SHELL}")
    rounds = 0
    while "too often" not in recording.stderr:
        tell(recording, "workload syscalls 50; sleep 0.3")
        rounds += 1
    recording.stop()
    line = re.search(r"Triggers: +([\d,]+), in (\d) files; ([\d,]+) came too", recording.stderr)
    seen, files, ignored = (int(one.replace(",", "")) for one in line.groups())
    assert seen == 50 * rounds + 1  # The shell asks for its parent, too.
    assert files == len(recording.parts()) == 5 and ignored > 0
