# SPDX-License-Identifier: GPL-2.0-only
"""What the module checks as it loads, and builds that differ from the usual one."""

import re
import subprocess

import pytest
from harness import MARKS, THREAD, assert_chains


def imports(module):
    return subprocess.check_output(["nm", "--undefined-only", module], text=True).split()


@pytest.mark.smoke
def test_a_kernel_whose_task_work_differs_is_refused(test_module, guest, kernel):
    guest.unload_module()
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/lose_task_work")
    result = guest.run(["insmod", kernel.build_modules("kmod") / "cctrace.ko"], check=False)
    assert result.status != 0
    assert "task-work does not behave as expected" in guest.check_kernel_log()


@pytest.fixture
def without_task_work_add(kernel):
    """All the kernels of the suite export it. Built before a guest can cache the folder."""
    assert "task_work_add" in imports(kernel.build_modules("kmod") / "cctrace.ko")
    module = kernel.build_modules("kmod", "CCT_TASK_WORK_ADD=n") / "cctrace.ko"
    assert "task_work_add" not in imports(module)
    return module


@pytest.mark.kernels("default")
@pytest.mark.own_guest(module=False)
def test_walks_are_deferred_without_the_kernels_function(without_task_work_add, guest, record):
    guest.run(["insmod", without_task_work_add])
    recording = record(f"{MARKS} -- paging fork 20")
    chain = ["mark_in_children", *["descend"] * 300, "diver", *THREAD]
    assert_chains(recording.samples, minimum=20, user=chain)
    assert recording.summary["counters"]["deferrals"] >= 20


@pytest.mark.kernels("newest")
def test_the_newest_kernel_comes_with_its_perf(guest, kernel):
    # Debian keeps one perf, and publishes it before the signed kernel from the same source.
    perf, linux = (
        [int(number) for number in re.findall(r"\d+", text)[:3]]
        for text in (guest.run("perf version").stdout, kernel.release)
    )
    assert perf >= linux
    line = "perf record -q -g -e syscalls:sys_enter_getppid -o /tmp/perf workload syscalls 5"
    script = guest.run(f"{line} && perf script -i /tmp/perf -F event").stdout
    assert script.count("sys_enter_getppid") == 5
