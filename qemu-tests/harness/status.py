# SPDX-License-Identifier: GPL-2.0-only
"""What `cctrace status` says of the one open session."""

from vmlib import Guest

AWK = "cctrace status | awk '$1 == \"{}\" {{ n = $2 }} END {{ print n + 0 }}'"


def counter(guest: Guest, name: str) -> int:
    return int(guest.run(AWK.format(name)).stdout)


def until(guest: Guest, name: str, condition: str) -> None:
    """`condition` is the rest of an expression of the shell's arithmetic, such as "> 0"."""
    guest.run(f"until (($({AWK.format(name)}) {condition})); do sleep 0.2; done")
