# SPDX-License-Identifier: GPL-2.0-only
"""Tests that must fail. test_harness.py runs them; the suite does not collect them."""

import pytest


@pytest.fixture(scope="session")
def scratch_root(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="session")
def faulty(kernel):
    return kernel.build_modules("qemu-tests/harness/faulty") / "faulty.ko"


def test_warning(faulty, guest):
    guest.run(["insmod", faulty, "fault=warn"])


def test_oops(faulty, guest):
    guest.run(["insmod", faulty, "fault=oops"], check=False)


def test_frozen_kernel(faulty, guest):
    guest.agent.silence_limit = 3
    guest.run(["insmod", faulty, "fault=freeze"], check=False)


def test_endless_command(guest):
    guest.run("sleep infinity", timeout=1, check=False)


def test_innocent(guest):
    assert guest.run("echo well").stdout == "well\n"


def test_module_in_use(guest):
    """The failure comes when the guest is shut down, so this is the last test."""
    guest.kill_processes = lambda: None
    guest.start("exec 3</dev/cctrace; echo open; sleep infinity").wait_for("open")
