# SPDX-License-Identifier: GPL-2.0-only
"""Makes the kernel's allocations fail, if they have certain code on their stack."""

import pytest
from vmlib import Guest, Kernel

DEBUGFS = "/sys/kernel/debug"
MOUNT_DEBUGFS = f"mountpoint -q {DEBUGFS} || mount -t debugfs none {DEBUGFS}"


class Faults:
    """For a guest that is thrown away. Without a `function`, any code of the module counts."""

    def __init__(self, guest: Guest, kernel: Kernel, function: str = "") -> None:
        if not kernel.has("FAULT_INJECTION_STACKTRACE_FILTER"):
            pytest.skip("this kernel cannot inject faults")
        self._guest = guest
        guest.run(MOUNT_DEBUGFS)
        lines = guest.run("cat /proc/kallsyms", timeout=1500).stdout.splitlines()
        self._symbols = [(int(words[0], 16), words[2]) for words in map(str.split, lines)]
        required = self._function(function) if function else self._module()
        # 9p is the guest's root: once its requests fail, other programs may no longer start.
        rejected = self._function("p9_client_rpc")
        for name, value in {
            "require-start": hex(required.start),
            "require-end": hex(required.stop),
            "reject-start": hex(rejected.start),
            "reject-end": hex(rejected.stop),
            "ignore-gfp-wait": "0",
            "verbose": "0",
            "times": "-1",
        }.items():
            self._set(name, value)

    def fail(self, percent: int) -> None:
        self._set("probability", str(percent))

    def _set(self, name: str, value: str) -> None:
        self._guest.run(f"echo {value} | tee {DEBUGFS}/{{failslab,fail_page_alloc}}/{name}")

    def _module(self) -> range:
        line = self._guest.run("grep '^cctrace ' /proc/modules").stdout.split()
        start = int(line[5], 16)
        return range(start, start + int(line[1]))

    def _function(self, name: str) -> range:
        """A module's symbols are not listed in the order of their addresses."""
        (start,) = (address for address, symbol in self._symbols if symbol == name)
        return range(start, min(address for address, _ in self._symbols if address > start))
