# SPDX-License-Identifier: GPL-2.0-only
"""What each profiler adds to an event, and what it gets for that."""

import functools
from dataclasses import dataclass

from .meter import RUNS, Meter
from .table import heading, row
from .tools import CCTRACE, PEERS, Tool
from .works import EVENTS, PING_PONG, SYSCALLS, Work


@dataclass(frozen=True)
class Outcome:
    cost: float
    whole: int
    size: float | None = None
    exact: float | None = None
    lost: int | None = None


def measure(meter: Meter, work: Work, tool: Tool) -> Outcome:
    command = work.command(tool.frame_pointers)
    usage = meter.usage(command, functools.partial(tool.command, work, "output"))
    alone = meter.alone(command)
    added, whole = usage.steady - alone.steady, usage.whole - alone.whole

    output = meter.guest.scratch / f"{work.name}.{tool.name.replace(' ', '')}"
    meter.run(f"cat output >{output} && rm output*")
    if work.keeps_nothing:
        return Outcome(added / EVENTS, whole)
    chains = {c: n for c, n in tool.chains(work, output).items() if work.is_relevant(list(c))}
    samples = sum(chains.values())
    lost = tool.lost(output)
    return Outcome(
        cost=added / (EVENTS if work.event else (samples + (lost or 0)) / RUNS),
        whole=whole,
        size=output.stat().st_size / samples if tool.keeps_samples else None,
        exact=sum(n for chain, n in chains.items() if work.is_exact(list(chain))) / samples,
        lost=lost,
    )


def takes_part(tool: Tool, work: Work) -> bool:
    """The works that vary another are for cctrace and its peer alone."""
    if work.options:
        return tool is CCTRACE
    if work.keeps_nothing:
        return tool is CCTRACE or (tool.name in PEERS and not work.off_cpu)
    return not work.depth or tool is CCTRACE or tool.name in PEERS


def compare(meter: Meter, unit: str, works: list[Work], tools: list[Tool]) -> None:
    columns = ["cost", "of perf", "whole (M)", "bytes", "exact", "lost"]
    heading(f"Added to each event, in {unit}", "", *columns)
    for work in works:
        outcomes = {tool: measure(meter, work, tool) for tool in tools if takes_part(tool, work)}
        peers = [outcome.cost for tool, outcome in outcomes.items() if tool.name in PEERS]
        for tool, outcome in outcomes.items():
            row(
                f"{work.name:12}{tool.name}",
                f"{outcome.cost:,.0f}",
                f"{outcome.cost / min(peers):.2f}" if peers else "-",
                f"{outcome.whole / 1e6:,.0f}",
                "-" if outcome.size is None else f"{outcome.size:,.1f}",
                "-" if outcome.exact is None else f"{outcome.exact:.1%}",
                "-" if outcome.lost is None else f"{outcome.lost:,}",
            )


def bystanders(meter: Meter, unit: str) -> None:
    """Call it before the module is loaded. It loads it."""
    works = [SYSCALLS, PING_PONG]
    without = {work: meter.alone(work.command(False)).steady for work in works}

    def added(work: Work) -> str:
        return f"{(meter.usage(work.command(False)).steady - without[work]) / EVENTS:,.0f}"

    heading(f"Added to a process that is not traced, in {unit}", "", *(w.name for w in works))
    meter.guest.load_module()
    meter.run("cctrace record --off-cpu -o /dev/null true; sleep 1")
    row("after a session", *map(added, works))
    for title, work in (("its event is recorded", SYSCALLS), ("waits are recorded", PING_PONG)):
        client = meter.guest.start("exec " + CCTRACE.command(work, "/dev/null", "cat"))
        client.wait_for("Recording")
        row(title, *map(added, works))
        client.write(b"")
        client.wait()
