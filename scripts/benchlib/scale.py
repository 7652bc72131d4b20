# SPDX-License-Identifier: GPL-2.0-only
"""cctrace alone: its pauses, its start, and how its memory and its work grow."""

import re

from vmlib import Job

from .meter import TIMEOUT, Meter
from .table import heading, row
from .tools import summary_of
from .works import COMPILER, PYTHON, SYSCALLS

RECORD = "cctrace record --no-debuginfo"


def start_sleepers(meter: Meter, count: int) -> None:
    """They last until Guest.kill_processes()."""
    job = meter.guest.start(f"for n in {{1..{count}}}; do sleep 1d & done; sleep 9; echo up; wait")
    job.wait_for("up", TIMEOUT)


def start_client(meter: Meter) -> Job:
    client = meter.guest.start(f"exec {RECORD} -e {SYSCALLS.event} -a -o /dev/null")
    client.wait_for("Recording", TIMEOUT)
    return client


def pauses(meter: Meter) -> None:
    """Against CPU time: while the guest waits for the host's disk, its clock leaps ahead."""
    heading("A first run, with no table loaded", "", "pieces", "pauses", "paused", "of the run")
    for work in (COMPILER, PYTHON):
        command, output = work.command(False), meter.guest.scratch / f"{work.name}.cold"
        meter.run(f"{command}; {RECORD} -o output -- {command}; cat output >{output}; rm output")
        counters = summary_of(output)["counters"]
        row(
            work.name,
            f"{counters['table_pieces']}",
            f"{counters['pauses']}",
            f"{counters['pause_ns'] / 1e6:.0f} ms",
            f"{counters['pause_ns'] / (counters['pause_ns'] + meter.alone(command).steady):.1%}",
        )


def ranges(meter: Meter) -> None:
    heading("A program that maps code", "", "alone", "recorded", "ratio")
    meter.run("echo 1000000 >/proc/sys/vm/max_map_count")
    meter.run(
        "for n in {0..14999}; do echo $n.so; done | xargs -n 500 sh -c "
        "'tee \"$@\" <$(which libstripped.so) >/dev/null' sh"
    )
    for mode, size in (("memfd", 1000), ("dlopen", 1500), ("mprotect", 10000), ("fork", 1000)):
        for count in (10, size, 10 * size):
            command = f"ranges {mode} {count}"
            alone = int(meter.run(f"ranges {mode} 1 >/dev/null; {command}"))
            recorded = int(meter.run(f"{RECORD} -o /dev/null -- {command}"))
            row(
                f"{mode}, {count:,} ranges",
                f"{alone / 1e6:,.1f} ms",
                f"{recorded / 1e6:,.1f} ms",
                f"{recorded / alone:.2f}",
            )
    meter.run("rm *.so")


def start_up(meter: Meter) -> None:
    heading("From `record -a` to recording", "", "CPU time")
    meter.run(f"{RECORD} -o /dev/null true")
    for count in (50, 500):
        start_sleepers(meter, count)
        used = meter.run(f"cut -d' ' -f1 /proc/{start_client(meter).pid}/task/*/schedstat")
        meter.guest.kill_processes()
        row(f"{count} processes", f"{sum(map(int, used.split())) / 1e6:.0f} ms")


def kibibytes(meter: Meter, file: str, *names: str) -> int:
    fields = dict(re.findall(r"(\w+):\s+(\d+) kB", meter.run(f"cat {file}")))
    return sum(int(fields[name]) for name in names)


def kernel_kibibytes(meter: Meter) -> int:
    meter.run("sleep 5; echo 1 | tee /sys/kernel/slab/*/shrink >/dev/null 2>&1; sleep 2")
    return kibibytes(meter, "/proc/meminfo", "SUnreclaim", "VmallocUsed")


def memory_row(meter: Meter, title: str, load: str = ":") -> None:
    """The kernel's share is what it gives back when the session ends."""
    client = start_client(meter)
    meter.run(load)
    kernel = kernel_kibibytes(meter)
    own = kibibytes(meter, f"/proc/{client.pid}/status", "RssAnon")
    meter.run(f"kill -INT {client.pid}")
    client.wait(TIMEOUT)
    row(title, f"{kernel - kernel_kibibytes(meter):,} KiB", f"{own:,} KiB")
    meter.guest.kill_processes()


def memory(meter: Meter) -> None:
    heading("Memory, with one CPU", "", "kernel", "client")
    program = SYSCALLS.program(False)
    for count in (50, 500):
        start_sleepers(meter, count)
        memory_row(meter, f"{count} processes")
    for count in (50, 500):
        copies = f"for n in {{1..{count}}}; do cp {program} copy$n; ./copy$n syscalls 1; done"
        memory_row(meter, f"{count} files", copies)
    for count in (100_000, 1_000_000):
        memory_row(meter, f"{count:,} samples", f"{program} syscalls {count}")
