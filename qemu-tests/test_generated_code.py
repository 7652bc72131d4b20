# SPDX-License-Identifier: GPL-2.0-only
"""The names and lines of generated code, and how far its chains can be trusted."""

import re
import shutil
import subprocess

import pytest
from harness import CHECKOUT, MAIN, MARKS, QUICK, assert_chains, assert_exactly, libc

SOURCES = CHECKOUT / "qemu-tests/programs"
ADVICE = "start it with java -XX:+PreserveFramePointer"


@pytest.mark.smoke
def test_a_reused_address_has_the_name_and_line_of_its_time(record):
    recording = record(f"{MARKS} -- rejit dump")
    assert len(recording.samples) == 20
    for number, sample in enumerate(recording.samples):
        chain = [libc("getppid"), f"made_{number}", *MAIN]
        assert_chains([sample], minimum=1, user=chain, guessed=True)
    lines = re.findall(r"made\.js:(\d+)", recording.read("script", "--lines"))
    assert lines == [str(line) for line in range(1, 21)]


def test_a_late_perf_map_names_earlier_samples(record):
    samples = record(f"{MARKS} -- rejit late-map").samples
    assert_exactly(samples, 20, user=[libc("getppid"), "made_last", *MAIN], guessed=True)


@pytest.mark.not_on("debug")
def test_node_has_lines_and_no_guesses(guest, record, scratch):
    # Only optimised code has lines. V8 has renamed the option.
    options = guest.run("node --v8-options", timeout=900).stdout
    optimise = "--always-turbofan" if "--always-turbofan " in options else "--always-opt"
    node = f"node --perf-prof {optimise} --no-turbo-inlining {SOURCES}/hot.js"
    recording = record(f"{MARKS} -- {node}", timeout=900)
    inner, outer = (re.compile(rf"\w+:.?{name} .*hot\.js:.*") for name in ("inner", "outer"))
    chain = [libc("getppid"), ..., inner, outer, ..., re.compile("node::Start.*"), ..., *MAIN[1:]]
    assert_exactly(recording.select(through=inner), 100, user=chain)
    if f"{SOURCES}/hot.js\0".encode() not in next(scratch.glob("jit-*.dump")).read_bytes():
        pytest.skip("this Node.js has logged freed memory in place of the file's name")
    lines = re.findall(r"\n  \S*hot\.js:(\d+)", recording.read("script", "--lines"))
    assert lines == ["4", "9", "13"] * 100


@pytest.mark.full
@pytest.mark.kernels("default")
@pytest.mark.skipif(not shutil.which("javac"), reason="this host has no JDK")
@pytest.mark.parametrize("option", ["-XX:+PreserveFramePointer", ""])
def test_a_jvm_is_whole_or_gets_advice(record, scratch, option):
    subprocess.check_call(["javac", "-d", scratch, SOURCES / "Hot.java"])
    java = "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+UseSerialGC"
    java += f" -XX:CompileCommand=dontinline,Hot::* {option} Hot"
    recording = record.until(1000, f"{QUICK} -F 200 -- {java}", "spinning")
    assert (ADVICE in recording.stderr) == (ADVICE in recording.read("report")) == (not option)
    if option:
        inner, outer = (re.compile(rf".*Hot\.{name}\(.*") for name in ("inner", "outer"))
        samples = [s for s in recording.select(through=inner) if "JavaMain" in s.user_names]
        assert len(samples) >= 0.98 * len(recording.select(through=inner))
        samples = [s for s in samples if outer.match(s.user_names[1])]
        assert_chains(samples, minimum=500, user=[inner, outer, ..., "JavaMain", ...], guessed=True)
