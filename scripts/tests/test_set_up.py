# SPDX-License-Identifier: GPL-2.0-only
"""Hosts and kernels that the project does not serve are told so."""

import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def test_without_apt_one_message_lists_what_to_install(tmp_path):
    for program in ("cat", "fmt", "sort"):
        (tmp_path / program).symlink_to(shutil.which(program))

    def deps(**settings):
        command = [CHECKOUT / "scripts/deps", "build", "guest"]
        environment = {"PATH": str(tmp_path), **settings}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    result = deps()
    assert result.returncode == 1 and result.stderr.startswith("This system has no apt.")
    assert {"g++", "libzydis-dev", "qemu-system-x86", "DEPS=no."} <= set(result.stderr.split())
    result = deps(DEPS="no")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("version, refused", [("5,15,0", True), ("6,0,19", True), ("6,1,0", False)])
def test_a_kernel_older_than_6_1_is_named_as_the_cause(tmp_path, version, refused):
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux/version.h").write_text(
        "#define KERNEL_VERSION(a, b, c) ((a) * 65536 + (b) * 256 + (c))\n"
        f"#define LINUX_VERSION_CODE KERNEL_VERSION({version})\n"
    )
    command = ["gcc", "-E", "-Wfatal-errors", "-I", tmp_path, CHECKOUT / "kmod/compat/config.h"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert ("needs Linux 6.1 or later" in errors) == refused
