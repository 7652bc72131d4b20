# SPDX-License-Identifier: GPL-2.0-only
"""Starts programs/waits.c, and knows the chains of its threads."""

import re

from vmlib import CHECKOUT, Guest, Job

from .chains import MAIN, PIPE_READ, THREAD, Pattern, cancellable, libc
from .machine import SYSCALL

SOURCE = CHECKOUT / "qemu-tests/programs/waits.c"

IN_READ: Pattern = [*cancellable("read"), "await_input", "run_read"]
READING: Pattern = ["__schedule", "schedule", PIPE_READ, "vfs_read", "ksys_read", ..., *SYSCALL]
IN_LOCK: Pattern = [libc("lll_lock_wait"), libc("pthread_mutex_lock")]
SWAPPED: Pattern = [*cancellable("pause"), *["descend"] * 300, "deep_sleeper", *THREAD]
SPINNING: Pattern = ["spin_forever", "run_spin", *MAIN]


def line_of(comment: str) -> int:
    lines = SOURCE.read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def until_blocked(guest: Guest, job: Job) -> None:
    guest.run(f"while grep -q '^State:.R' /proc/{job.pid}/task/*/status; do sleep 0.05; done")


def until_blocked_in(guest: Guest, job: Job, kernel_function: str) -> None:
    guest.run(f"until grep -q {kernel_function} /proc/{job.pid}/stack; do sleep 0.05; done")


def start(guest: Guest, arguments: str) -> Job:
    """Returns once every thread is where the mode puts it."""
    job = guest.start(["waits", *arguments.split()])
    job.wait_for("ready")
    if arguments != "spin":
        until_blocked(guest, job)
    return job


def start_swapped_out(guest: Guest) -> Job:
    job = start(guest, "swapped")
    job.write(b"x")
    job.wait_for("swapped")
    until_blocked(guest, job)
    return job


def switches(guest: Guest, job: Job) -> int:
    """How often the job's threads have left a CPU, by the kernel's own count."""
    text = guest.run(f"cat /proc/{job.pid}/task/*/status").stdout
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", text)))
