# SPDX-License-Identifier: GPL-2.0-only
"""The module's interface: it serves the manual's example, and gives nothing that it should not."""

import re
import struct

import pytest
from harness import MARKS, PROGRAMS, assert_chains, assert_example_works, workload_chain

SECRET = 0x5EC2E75EC2E7


def outcomes(guest, line):
    """The requests of programs/misuse.c, by what became of them."""
    grouped = {}
    for what, outcome in re.findall(r"(.*): (.*)", guest.run(line).stdout):
        grouped.setdefault(outcome, set()).add(what)
    return grouped


def test_the_example_reads_whole_chains(guest):
    assert_example_works(guest, PROGRAMS / "example")


@pytest.mark.smoke
@pytest.mark.quick
def test_bad_commands(guest):
    assert outcomes(guest, "misuse commands") == {
        "EBADF": {"no descriptor", "another file", "no cgroup"},
        "EBADFD": {
            *("early start", "early checkpoint", "early mmap", "early ioctl"),
            *("second configure", "late event", "late forget", "second stop"),
        },
        "EINVAL": {
            *("unknown attribute", "unknown flag", "wakers alone", "odd ring", "huge ring"),
            *("half an event", "timer without rate", "unknown tracepoint", "two targets"),
            *("short attribute", "half a test", "open glob", "two rates"),
        },
        "EOPNOTSUPP": {"unknown command", "breakpoint"},
        "ERANGE": {
            *("no frames", "too many frames", "endless pause", "no requests", "frantic timer"),
            "frantic period",
        },
        "ESRCH": {"no such process"},
    }


@pytest.mark.quick
def test_bad_requests_and_uploads(guest):
    assert outcomes(guest, "misuse requests") == {
        "EBADF": {"closed file"},
        "EBUSY": {"late runtime"},
        "EEXIST": {"same piece", "same runtime"},
        "EFAULT": {"bad pointer", "piece from nowhere", "runtime from nowhere"},
        "EINVAL": {
            *("folder", "short ring", "private ring"),
            *("cut piece", "huge piece", "row without a rule", "unknown rule", "unknown runtime"),
        },
        "ENOENT": {"unknown file", "piece of no file", "runtime of no file"},
        "ENOTTY": {"unknown request"},
        "ENXIO": {"absent CPU"},
        "ok": {"sound piece", "sound runtime"},
    }


@pytest.mark.quick
def test_nothing_in_a_ring_is_believed(guest):
    assert outcomes(guest, "misuse scribble") == {"ok": {"stop"}}


@pytest.mark.parametrize("wrapper", ["setpriv --bounding-set -sys_admin", "unshare -Ur"])
def test_without_cap_sys_admin(guest, kernel, wrapper):
    if "unshare" in wrapper and not kernel.has("USER_NS"):
        pytest.skip("this kernel has no user namespaces")
    assert outcomes(guest, "misuse anything") == {"ok": {"open", "info", "status", "configure"}}
    assert list(outcomes(guest, f"{wrapper} misuse anything")) == ["EPERM"]


@pytest.mark.not_on("debug")
@pytest.mark.own_guest
def test_under_lockdown(guest):
    guest.run(
        "cd /sys/kernel/security; mountpoint -q . || mount -t securityfs none .;"
        " echo confidentiality >$PWD/lockdown"
    )
    assert list(outcomes(guest, "misuse anything")) == ["EPERM"]
    assert "locked down" in guest.run("cctrace record true", check=False).stderr


def test_a_secret_on_the_stack_reaches_neither_the_rings_nor_the_file(guest, record, timer_rate):
    job = guest.start(["workload", "secret", str(SECRET)])
    job.wait_for("ready")
    recording = record.start(f"{MARKS},cpu-clock {timer_rate} -p {job.pid}")
    guest.run("until cctrace status | grep -Eq '^  recorded +.{3,}$'; do sleep 0.1; done")
    guest.run(
        f"pid={recording.job.pid}; grep /dev/cctrace /proc/$pid/maps | while read -r span _; do"
        "  dd if=/proc/$pid/mem bs=4096 skip=$((0x${span%-*} / 4096)) count=1025 status=none; "
        "done >rings"
    )
    marks = recording.stop().select(event="syscalls:sys_enter_getppid")
    # The rule of every other event takes the secret for a return address.
    misled = [sample for sample in marks if sample.incomplete]
    assert_chains(misled, minimum=10, user=["secret"], ending="bad frame")
    others = [sample for sample in marks if not sample.incomplete]
    assert_chains(others, minimum=10, user=workload_chain("secret"))

    rings = (guest.cwd / "rings").read_bytes()
    assert rings.count(b"workload") >= 100
    # The event's own field is the number of the system call; its arguments are not recorded.
    assert struct.pack("<Q", SECRET)[:5] not in rings + recording.path.read_bytes()
    assert f"{SECRET:x}"[2:] not in recording.read("script")
