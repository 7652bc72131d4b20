# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/gated.c, and shell lines that behave like it."""

import signal

from vmlib import Guest, Job, Result

from .chains import MAIN, Pattern

MARKS: Pattern = ["run_marks", *MAIN]
# The promise is five seconds. The rest is for the emulator, and only a hang takes longer.
END_TIMEOUT = 15


def start(guest: Guest, line: str) -> Job:
    job = guest.start(line)
    job.wait_for("ready")
    return job


def go(job: Job) -> None:
    job.write(b"x")
    job.wait_for("done")


def end(guest: Guest, job: Job, number: int = signal.SIGTERM) -> Result:
    """Sends one signal to a client, and not to its group."""
    guest.run(f"kill -{int(number)} {job.pid}")
    return job.wait(END_TIMEOUT, check=False)
