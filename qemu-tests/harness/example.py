# SPDX-License-Identifier: GPL-2.0-only
"""What a build of Documentation/example.c has to print."""

import re
import subprocess
from pathlib import Path

from vmlib import Guest

from .chains import MAIN, matches
from .machine import MACHINE, SYSCALL
from .scenes import PROGRAMS, workload_chain


def assert_example_works(guest: Guest, example: Path) -> None:
    program = PROGRAMS / "workload-frame-pointers"
    job = guest.start([program, "syscalls", "1000000000"])
    guest.run(f"until [ $(cut -d' ' -f15 /proc/{job.pid}/stat) -gt 30 ]; do sleep 0.1; done")
    text = guest.run(f"{example} {job.pid} 2").stdout
    samples = text.split(f"sample of thread {job.pid}, cookie 0\n")[1:]
    assert len(samples) >= 50
    assert re.search("".join(rf"\t{name}\+.*\n" for name in SYSCALL) + r"\t\[complete\]\n", text)

    (callers,) = {tuple(re.findall(rf"{program}\+(\w+)", sample)[1:27]) for sample in samples}
    addresses = [hex(0x400000 + int(offset, 16) - 1) for offset in callers]
    names = subprocess.check_output(
        [MACHINE.tool("addr2line"), "-fe", program, *addresses], text=True
    )
    assert matches(names.splitlines()[::2], workload_chain("syscalls")[1 : 1 - len(MAIN)])
