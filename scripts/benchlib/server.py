# SPDX-License-Identifier: GPL-2.0-only
"""PostgreSQL under pgbench, while each profiler samples the whole system."""

import re
import statistics

from .meter import JOIN, TIMEOUT, Meter
from .table import heading, row
from .tools import Tool, summary_of
from .works import Work

SERVER = Work("postgres", stock_comm="postgres", system_wide=True)
AS_USER = "setpriv --reuid nobody --regid nogroup --clear-groups"
CONNECT = "-h /tmp -U nobody postgres"
TRANSACTIONS = 1500
# Within one recording. The first finds no table loaded.
RUNS = ["first", "second"]


def figures(log: str) -> list[str]:
    """From pgbench's log, whose lines end: latency, script, seconds, microseconds."""
    rows = [list(map(int, line.split()[2:6])) for line in log.splitlines()]
    latencies = [one[0] for one in rows]
    ends = [one[2] + one[3] / 1e6 for one in rows]
    cuts = statistics.quantiles(latencies, n=100)[98], max(latencies)
    return [f"{len(rows) / (max(ends) - min(ends)):,.0f}", *(f"{c / 1000:.2f} ms" for c in cuts)]


def run_load(meter: Meter, title: str, line: str) -> None:
    meter.run(f"rm -f log-* output*; {line}")
    for run in RUNS:
        row(f"{title:12}{run}", *figures(meter.run(f"cat log-{run}*")))


def attach(meter: Meter, programs: str) -> None:
    load = meter.guest.start(f"{programs}/pgbench -n -S -c 4 -T 1000 -P 1 {CONNECT}")
    load.wait_for("progress", TIMEOUT)
    output = meter.guest.scratch / "attach"
    target = "-p $(head -1 pg/postmaster.pid) --children --duration 1"
    meter.run(f"cctrace record --no-debuginfo {target} -o output; cat output >{output}; rm output")
    summary = summary_of(output)
    heading("Attaching to it, with no table loaded", "", "samples", "complete", "pieces", "pauses")
    counts = [summary[name] for name in ("samples", "complete")]
    counts += [summary["counters"][name] for name in ("table_pieces", "pauses")]
    row("cctrace", *(f"{count:,}" for count in counts))


def start(meter: Meter) -> str:
    """In the meter's cgroup. Returns the folder of its programs."""
    programs = re.split(r"\s+", meter.run("ls -dr /usr/lib/postgresql/*/bin"))[0]
    meter.run(
        f"{JOIN}; rm -rf pg .s.PGSQL*;"
        f" {AS_USER} {programs}/initdb --no-sync --no-locale -A trust pg &&"
        f" {AS_USER} {programs}/pg_ctl -D pg -o '-k /tmp -F -h \"\"' -l pg/log -w start &&"
        f" {programs}/pgbench -i -q {CONNECT}"
    )
    return programs


def queries(programs: str) -> str:
    return f"{programs}/pgbench -n -S -c 4 -t {TRANSACTIONS} {CONNECT}"


def compare(meter: Meter, tools: list[Tool]) -> None:
    programs = start(meter)
    once = queries(programs)
    script = "".join(f"{once} -l --log-prefix log-{run}; sleep 2\n" for run in RUNS)
    meter.run(f"{once}; echo '{script}' >load.sh")
    load = "/bin/bash load.sh"
    heading("PostgreSQL, with four clients that only read", "", "a second", "99th", "worst")
    run_load(meter, "alone", load)
    for tool in tools:
        run_load(meter, tool.name, tool.command(SERVER, "output", load))
    attach(meter, programs)
    meter.guest.kill_processes()
