# SPDX-License-Identifier: GPL-2.0-only
"""What it costs to leave a recording of the whole system running."""

import math
import statistics
from dataclasses import dataclass

from . import server
from .meter import CGROUP, JOIN, TIMEOUT, Meter
from .scale import kernel_kibibytes, kibibytes, start_sleepers
from .table import heading, row
from .works import COMPILER, PYTHON

RECORD = "exec cctrace record -a --cache /tmp/pieces -o /tmp/rotated"
OPTIONS = "-F 99 --rotate 10s --keep 6"
CLIENT = f"{CGROUP}-client"
FIRST_SECONDS = 60
# A whole round of the client's housekeeping.
SECONDS = 30


@dataclass(frozen=True)
class Runs:
    """In seconds of CPU. The module's handlers are charged to the work that they interrupt."""

    work: list[float]
    client: float
    elapsed: float


def repeat(meter: Meter, command: str, times: int) -> Runs:
    stamp = (
        f"read -r _ work <{CGROUP}/cpu.stat; read -r _ client <{CLIENT}/cpu.stat;"
        " echo $work $client ${EPOCHREALTIME/./}"
    )
    loop = f"{JOIN}; {stamp}; for n in {{1..{times}}}; do {command} >/dev/null; {stamp}; done"
    stamps = [[int(word) / 1e6 for word in line.split()] for line in meter.run(loop).splitlines()]
    work, client, clock = zip(*stamps)
    each = [after - before for before, after in zip(work, work[1:])]
    return Runs(each, client[-1] - client[0], clock[-1] - clock[0])


def slowdown(alone: list[float], recorded: list[float]) -> tuple[float, float]:
    """With its standard error."""
    variance = sum(statistics.variance(runs) / len(runs) for runs in (alone, recorded))
    base = statistics.mean(alone)
    return statistics.mean(recorded) / base - 1, math.sqrt(variance) / base


def start_bystanders(meter: Meter) -> None:
    """An idle guest's clock leaps ahead, so each wait for the host's files would add samples."""
    start_sleepers(meter, 50)
    meter.run("echo 0 >/proc/sys/kernel/sched_autogroup_enabled")
    meter.guest.start("exec chrt --idle 0 sh -c 'while :; do :; done'")


def measure(meter: Meter, name: str, once: str) -> None:
    # Code is costly when it is new. This fills the cache, as a recording's first minutes do.
    meter.run(f"{RECORD} -F 20000 --no-debuginfo -- {once}")
    length = repeat(meter, once, 2).work[-1]
    alone = repeat(meter, once, round(SECONDS / 3 / length)).work

    client = meter.guest.start(f"echo $$ >{CLIENT}/cgroup.procs; {RECORD} {OPTIONS}")
    client.wait_for("Recording", TIMEOUT)
    first = repeat(meter, once, round(FIRST_SECONDS / length))
    later = repeat(meter, once, round(SECONDS / length))
    kernel = kernel_kibibytes(meter)
    pids = meter.run("pgrep ^cctrace").split()
    own = sum(kibibytes(meter, f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids)
    meter.run(f"kill -INT {client.pid}")
    client.wait(TIMEOUT)
    kernel -= kernel_kibibytes(meter)

    alone += repeat(meter, once, len(alone)).work
    slower, error = slowdown(alone, first.work + later.work)
    row(
        name,
        f"{sum(later.work) / later.elapsed:.0%}",
        f"{first.client / first.elapsed:.2%}",
        f"{later.client / later.elapsed:.2%}",
        f"{slower * 100:.2f}±{error:.2%}",
        f"{later.client / later.elapsed + slower:.2%}",
        f"{(kernel + own) / 1024:.1f} MiB",
    )


def rotation(meter: Meter) -> None:
    columns = ["busy", "at first", "client", "module", "in all", "memory"]
    heading("-a -F 99 --rotate 10s on a busy CPU", "", *columns)
    meter.run(f"mkdir {CLIENT}")
    start_bystanders(meter)
    for work in (COMPILER, PYTHON):
        measure(meter, work.name, work.command(False))
    measure(meter, server.SERVER.name, server.queries(server.start(meter)))
    meter.guest.kill_processes()
