# SPDX-License-Identifier: GPL-2.0-only
"""What it costs to leave a recording of the whole system running."""

from . import server
from .meter import JOIN, TIMEOUT, Meter
from .scale import kernel_kibibytes, kibibytes, start_sleepers
from .table import heading, row
from .works import COMPILER, PYTHON

RECORD = "exec cctrace record -a --cache /tmp/pieces -o /tmp/rotated"
OPTIONS = "-F 99 --rotate 10s --keep 6"
SECONDS = 20


def cpu_seconds(meter: Meter, command: str) -> float:
    """Of the command, and of a server and a client that run meanwhile."""
    before = meter.used()
    meter.run(f"{JOIN}; {command}")
    return (meter.used() - before) / 1e9


def measure(meter: Meter, name: str, once: str) -> None:
    # Code is costly when it is new. This fills the cache, as a recording's first minutes do.
    meter.run(f"{RECORD} -F 20000 --no-debuginfo -- {once}")
    load = "; ".join([once] * round(SECONDS / cpu_seconds(meter, once)))
    alone = cpu_seconds(meter, load)

    client = meter.guest.start(f"{JOIN}; {RECORD} {OPTIONS}")
    client.wait_for("Recording", TIMEOUT)
    meter.run(load)
    recorded = cpu_seconds(meter, load)
    kernel = kernel_kibibytes(meter)
    pids = meter.run("pgrep ^cctrace").split()
    own = sum(kibibytes(meter, f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids)
    meter.run(f"kill -INT {client.pid}")
    client.wait(TIMEOUT)
    row(
        name,
        f"{alone:.0f}",
        f"{recorded / alone - 1:.2%}",
        f"{(kernel - kernel_kibibytes(meter)) / 1024:.1f} MiB",
        f"{own / 1024:.1f} MiB",
    )


def rotation(meter: Meter) -> None:
    heading("-a -F 99 --rotate 10s on a busy CPU", "", "seconds", "added", "kernel", "client")
    start_sleepers(meter, 50)
    measure(meter, server.SERVER.name, server.queries(server.start(meter)))
    meter.guest.kill_processes()
    start_sleepers(meter, 50)
    for work in (COMPILER, PYTHON):
        measure(meter, work.name, work.command(False))
    meter.guest.kill_processes()
