# SPDX-License-Identifier: GPL-2.0-only
"""What it costs to leave a recording of the whole system running."""

from .meter import CGROUP, TIMEOUT, Meter
from .scale import kernel_kibibytes, kibibytes, start_sleepers
from .table import heading, row
from .works import COMPILER, PYTHON

JOIN = f"echo $$ >{CGROUP}/cgroup.procs"
RECORD = "exec cctrace record -a -F 99 --rotate 10s --keep 6 -o /tmp/rotated"
SECONDS = 20


def cpu_seconds(meter: Meter, command: str) -> float:
    """Of the command, and of a client that runs meanwhile."""
    before = meter.used()
    meter.run(f"{JOIN}; {command}")
    return (meter.used() - before) / 1e9


def rotation(meter: Meter) -> None:
    heading("-a -F 99 --rotate 10s on a busy CPU", "", "seconds", "added", "kernel", "client")
    start_sleepers(meter, 50)
    for work in (PYTHON, COMPILER):
        once = work.command(False)
        meter.run(once)
        load = "; ".join([once] * round(SECONDS / cpu_seconds(meter, once)))
        alone = cpu_seconds(meter, load)

        client = meter.guest.start(f"{JOIN}; {RECORD}")
        client.wait_for("Recording", TIMEOUT)
        # Code is costly only when it is new.
        meter.run(load)
        recorded = cpu_seconds(meter, load)
        kernel = kernel_kibibytes(meter)
        pids = meter.run("pgrep ^cctrace").split()
        own = sum(kibibytes(meter, f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids)
        meter.run(f"kill -INT {client.pid}")
        client.wait(TIMEOUT)
        row(
            work.name,
            f"{alone:.0f}",
            f"{recorded / alone - 1:.2%}",
            f"{(kernel - kernel_kibibytes(meter)) / 1024:.1f} MiB",
            f"{own / 1024:.1f} MiB",
        )
    meter.guest.kill_processes()
