# SPDX-License-Identifier: GPL-2.0-only
"""Python's own frames, judged by the interpreter's tracebacks."""

import os
import re
from collections import Counter

import pytest
from harness import (
    ANY,
    MAIN,
    MARKS,
    NUMBERS,
    ON_ARM64,
    QUICK,
    THREAD,
    Perhaps,
    assert_chains,
    assert_exactly,
    describe,
    libc,
)
from harness.python import SCENES, line_of, python_frames, tracebacks
from kernellib.names import provide_python

PYTHON = "/usr/bin/python3"
# PYTHONS may name more interpreters.
PYTHONS = [PYTHON, "stable", *os.environ.get("PYTHONS", "").split()]
ALL = "calls callbacks generators tasks threads imports freed_code odd_names deep forks signals"
# Parts of it have no symbol.
LOOP = re.compile(r"_PyEval_EvalFrameDefault.*|\[unknown\]")
EVAL_VECTOR = re.compile(r"_PyEval_Vector.*|\[unknown\]")
MARK = [libc("getppid"), ..., "mark"]
START = ["<module>", LOOP, Perhaps(EVAL_VECTOR), "PyEval_EvalCode", ..., "Py_BytesMain"]
ROOT = [..., ANY, MAIN[2], ANY]
READING = [
    ("waits", str(SCENES), line_of("os.read(0")),
    ("<module>", str(SCENES), line_of("[scene]")),
]


@pytest.fixture(params=PYTHONS)
def python(request):
    program = provide_python() if request.param == "stable" else request.param
    return program or pytest.skip("Debian stable's Python needs x86-64 and a mirror of Debian")


def assert_agrees(recording, count):
    # A shell on the way to the interpreter calls getppid() too.
    assert_exactly(recording.select(through="mark"), count, user=[*MARK, ...])
    assert python_frames(recording, "--symbol", "mark") == tracebacks(recording.stdout)


# On arm64 it only jumps to a function without a name.
FFI_CALL = "[unknown]" if ON_ARM64 else "ffi_call"


def start_waiting(guest):
    job = guest.start(f"exec {PYTHON} -I {SCENES} waits")
    job.wait_for("waiting")
    reads = f"^{NUMBERS['read']} 0x0 0x[0-9a-f]* 0x1 "
    guest.run(f"until grep -q '{reads}' /proc/{job.pid}/syscall; do sleep 0.1; done")
    return job


def test_every_scene_agrees_with_its_traceback(record, python):
    recording = record(f"{MARKS} -- {python} {SCENES} {ALL}")
    assert_agrees(recording, 86)

    through_c = [*MARK, LOOP, ..., "callbacks.<locals>.compare", LOOP, ..., re.compile(".*qsort.*")]
    through_c += [..., FFI_CALL, ..., "callbacks", *START, *ROOT]
    assert_exactly(recording.select(through="callbacks"), 1, user=through_c)
    # Only the host's C library has names for its own functions.
    root = THREAD if python == PYTHON else [ANY, ANY]
    in_threads = [*MARK, ..., "Thread.run", ..., "Thread._bootstrap", LOOP, ..., *root]
    assert_exactly(recording.select(through="Thread.run"), 3, user=in_threads)


@pytest.mark.not_on("debug")
def test_a_timer_never_names_a_wrong_frame(record, python):
    """It lands at any instruction of a call from Python or from C, of a return and of a yield."""
    recording = record.until(3000, f"{QUICK} -F 2000 -- {python} -I {SCENES} spins", "spinning")
    cycle = ["spin_lazily", "spin_in_key", "Spinner.__init__", "spin", "spins", "<module>"]
    # Each has its `def` and one line more.
    starts = dict(
        zip(cycle, map(line_of, ["def spin_l", "def spin_i", "(self, rounds", "def spin("]))
    )
    chains = Counter(map(tuple, python_frames(recording, "--symbol", "spin")))
    for chain in chains:
        assert [name for name, _, _ in chain] == cycle[-len(chain) :], chain
        for name, _, line in chain[:-2]:
            # The interpreter gives some of a generator's instructions no line.
            assert line - starts[name] in (0, 1) or (name, line) == ("spin_lazily", 0), chain
    assert {len(chain) for chain in chains} == {3, 4, 5, 6}

    spinning = recording.select(through="spin")
    assert_chains(spinning, minimum=1000, user=[..., "spin", "spins", *START, *ROOT])
    torn = recording.select(user_ending="interpreter unreadable")
    assert len(torn) < len(spinning) / 50, describe(torn)


def test_an_embedded_library_is_read_from_its_first_event(record):
    recording = record(f"{MARKS} -- embedder -I {SCENES} calls")
    assert_agrees(recording, 4)
    assert_chains(recording.samples, minimum=4, user=[*MARK, ..., *START, "host_python", *MAIN])


@pytest.mark.not_on("debug")
def test_a_virtual_environment_in_a_container(record):
    """Its copy of the interpreter has another name, and is gone with the container."""
    container = f"""unshare --mount --pid --fork sh -ec '
        exec 3<{SCENES}
        mount -t tmpfs tmpfs /tmp; cd /tmp; cat <&3 >scenes.py
        {PYTHON} -m venv --copies --without-pip env
        env/bin/python scenes.py threads forks'"""
    assert_agrees(record(f"{MARKS} -- {container}"), 6)


@pytest.mark.smoke
def test_a_process_that_was_running(guest, record):
    job = start_waiting(guest)
    text = guest.run(f"cctrace stack {QUICK} {job.pid}").stdout
    frames = re.findall(r"^    (.*) \(Python\) at (.*):(\d+)$", text, re.MULTILINE)
    assert [(name, file, int(line)) for name, file, line in frames] == READING
    assert "incomplete" not in text

    recording = record.start(f"{MARKS} --off-cpu -p {job.pid}")
    job.write(b"x")
    recording.wait()
    assert python_frames(recording, "-e", "syscalls:*") == tracebacks(job.wait().stdout)
    assert python_frames(recording, "-e", "off-cpu")[0] == READING
    assert_exactly(
        recording.select(event="syscalls:sys_enter_getppid"),
        1,
        user=[*MARK, "waits", *START, *ROOT],
    )


def test_wakers(record):
    recording = record(f"{QUICK} --wakers -F 1 -- {PYTHON} -I {SCENES} hands_over")
    samples = recording.read_samples("--wakers", "--symbol", "hands_over.<locals>.take")
    blocked = [..., libc("read"), ..., "hands_over.<locals>.take", ..., *THREAD]
    waits = [s for s in samples if s.event == "off-cpu" and s.fields["state"] == "sleeping"]
    assert_chains([s for s in waits if "ksys_read" in s.kernel_names], minimum=1, user=blocked)
    wakers = [s for s in samples if s.event == "waker" and "ksys_write" in s.kernel_names]
    assert_chains(wakers, minimum=1, user=[libc("write"), ..., "hands_over", *START, *ROOT])


def test_slow_calls_and_leaks(record):
    recording = record(f"{QUICK} --slow syscalls:clock_nanosleep -- {PYTHON} -I {SCENES} dawdles")
    assert_exactly(recording.samples, 1, user=[..., "dawdles", *START, *ROOT])
    assert python_frames(recording)[0][0] == ("dawdles", str(SCENES), line_of("time.sleep(0.25)"))
    assert f"dawdles (scenes.py:{line_of('time.sleep(0.25)')})" in recording.read("report")

    job_line = f"{QUICK} --max-spans 16K --leaks malloc -- {PYTHON} -IS {SCENES} leaks"
    recording = record(job_line)
    assert f"leaks (scenes.py:{line_of('54321')})" in recording.read("report")
    leaks = recording.select(period=54321)
    assert_exactly(leaks, 3, user=[ANY, ..., FFI_CALL, ..., "leaks", *START, *ROOT])


def test_no_python(record):
    recording = record(f"{MARKS} --no-python -- {PYTHON} -I {SCENES} calls")
    assert_exactly(recording.samples, 4, user=[libc("getppid"), ..., *START[1:], *ROOT])
    assert python_frames(recording) == [[]] * 4


def test_an_unknown_version_keeps_its_native_chain(record):
    recording = record(f"{MARKS} -- future_python")
    assert_exactly(recording.samples, 1, user=[libc("getppid"), "_PyEval_EvalFrameDefault", *MAIN])
    note = r"Note: +no Python frames for \S+/future_python: it is Python 3\.99, and this cctrace"
    assert re.search(note, recording.stderr)
    assert re.search(note, recording.read("report"))


def test_a_corrupt_frame_gives_an_ending(record):
    before, corrupt, after = record(f"{MARKS} -- {PYTHON} -I {SCENES} corrupts").samples
    whole = [libc("getppid"), ..., "corrupts", *START, *ROOT]
    assert_chains([before, after], minimum=2, user=whole)
    native = [libc("getppid"), ..., *START[1:], *ROOT]
    assert_chains([corrupt], minimum=1, user=native, ending="interpreter unreadable")
    assert "corrupts" not in corrupt.user_names
