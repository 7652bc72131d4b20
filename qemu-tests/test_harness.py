# SPDX-License-Identifier: GPL-2.0-only
"""The harness and scripts/vm: a run that should fail does fail."""

import contextlib
import re
import subprocess
import sys

import pytest
from harness import ANY, CHECKOUT, assert_chains, cancellable, matches, parse_script

# One kernel will do for these.
pytestmark = pytest.mark.kernels("default")

SCRIPT = """\
my prog 12/13 [001] 5.000001: 1 kmem:mm_page_alloc: page=0x1 order=0
\tffffffff81000010 alloc+0x10 ([kernel.kallsyms])
\t0 [incomplete: bad frame] ([unknown])
\t1010 tiny+0x1 (inlined)
\t1010 f(int (*)(), char) [guessed]+0x4 (/a b (deleted))
\t0 [incomplete: depth limit] ([unknown])

prog 12/12 [000] 6.000000: 1000 cpu-clock:
\t1010 leaf+0x4 (/prog)
\t1020 main+0x8 (/prog)

"""


def run(*command, **options):
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, **options)


def vm(*arguments, **options):
    return run(sys.executable, "scripts/vm", "--no-client", *arguments, **options)


def test_script_text_is_parsed():
    cut, whole = parse_script(SCRIPT)
    assert (cut.comm, cut.pid, cut.tid, cut.cpu, cut.time) == ("my prog", 12, 13, 1, 5.000001)
    assert (cut.event, cut.fields) == ("kmem:mm_page_alloc", {"page": "0x1", "order": "0"})
    assert (cut.kernel_names, cut.user_names) == (["alloc"], ["f(int (*)(), char)"])
    assert (cut.kernel_ending, cut.user_ending) == ("bad frame", "depth limit")
    inlined, guess = cut.user
    assert inlined.inlined and (guess.guessed, guess.offset) == (True, 4)
    assert guess.file == "/a b (deleted)"
    assert (whole.period, whole.event, whole.incomplete) == (1000, "cpu-clock", [])


def test_a_marker_after_kernel_frames_alone_finds_its_half():
    for pid, reason, endings in [
        (12, "exited", ("complete", "exited")),
        (12, "no unwind data", ("no unwind data", "complete")),
        (0, "bad frame", ("bad frame", "complete")),
    ]:
        (sample,) = parse_script(
            f"task {pid}/{pid} [000] 6.000000: 1000 cpu-clock:\n"
            "\tffffffff81000010 thunk+0x0 ([kernel.kallsyms])\n"
            f"\t0 [incomplete: {reason}] ([unknown])\n"
        )
        assert (sample.kernel_ending, sample.user_ending) == endings


def test_a_pattern_must_cover_the_whole_chain():
    names = ["c", "b", "a"]
    for pattern in (names, [..., "a"], ["c", ..., "b", ANY], [re.compile("c|d"), ...]):
        assert matches(names, pattern)
    for pattern in (["c", "b"], ["b", "a"], ["c", "a"], [*names, ANY], [..., "b"], []):
        assert not matches(names, pattern)
    assert matches(["read", "f"], [*cancellable("read"), "f"])
    assert matches(["__syscall_cancel", "read", "f"], [*cancellable("read"), "f"])
    assert not matches(["other", "read", "f"], [*cancellable("read"), "f"])


def test_wrong_cut_and_missing_chains_fail():
    cut, whole = parse_script(SCRIPT)
    assert_chains([whole], user=["leaf", "main"], minimum=1)
    for samples, expected in [
        ([whole], dict(user=["leaf"], minimum=1)),
        ([whole], dict(minimum=2)),
        ([whole], dict(ending="depth limit", minimum=1)),
        ([whole, cut], dict(guessed=True, minimum=1)),
        ([], dict(minimum=1)),
    ]:
        with pytest.raises(AssertionError):
            assert_chains(samples, **expected)


@pytest.mark.parametrize("function, excused", [("entry_SYSCALL_64", True), ("vfs_read", False)])
def test_a_kernel_half_may_stop_only_where_there_is_no_unwind_data(function, excused):
    samples = parse_script(
        "task 12/12 [000] 6.000000: 1000 cpu-clock:\n"
        f"\tffffffff81000010 {function}+0x3 ([kernel.kallsyms])\n"
        "\t0 [incomplete: no unwind data] ([unknown])\n"
        "\t1020 main+0x8 (/prog)\n"
    )
    with contextlib.nullcontext() if excused else pytest.raises(AssertionError):
        assert_chains(samples, minimum=1, user=["main"])


def test_each_kind_of_harm_fails_its_test_and_no_other():
    tests = "--guest-tests=qemu-tests/harness/faulty/misbehave.py"
    result = run(sys.executable, "scripts/run-tests", "--suites=guest", "--kernels=default", tests)
    assert result.stdout.endswith("\n1 passed, 5 failed\n"), result.stdout
    assert result.returncode == 1
    for evidence in (
        "test_innocent PASSED",
        "the kernel complained",
        "the guest died",
        "kernel BUG at",
        "the guest hung",
        "`sleep infinity` hung",
        "Module cctrace is in use",
    ):
        assert evidence in result.stdout


def test_vm_passes_on_streams_and_status_and_shields_the_host(scratch):
    (scratch / "private").mkdir()
    line = f"""tr a-z A-Z; ls /sys/class/net /dev/cctrace >&2; echo kept >$SCRATCH/file
               touch {scratch}/private/file 2>/dev/null; exit 7"""
    result = vm("--scratch", scratch / "shared", "--", line, input="text\n" * 5000)
    assert (result.returncode, result.stdout) == (7, "TEXT\n" * 5000)
    assert result.stderr.endswith("/dev/cctrace\n\n/sys/class/net:\nlo\n")
    assert (scratch / "shared/file").read_text() == "kept\n"
    assert not (scratch / "private/file").exists()


@pytest.mark.kernels("debug")
def test_vm_boots_a_build_tree(kernel):
    result = vm("--kernel", kernel.kdir.resolve(), "--", "uname -r; ls /dev/cctrace", input="")
    assert (result.returncode, result.stdout) == (0, f"{kernel.release}\n/dev/cctrace\n")


def test_vm_fails_on_a_warning(kernel):
    faulty = kernel.build_modules("qemu-tests/harness/faulty") / "faulty.ko"
    result = vm("--no-module", "--", "insmod", faulty, "fault=warn", input="")
    assert result.returncode == 125
    assert "WARNING" in result.stderr and "faulty_init" in result.stderr
