# SPDX-License-Identifier: GPL-2.0-only
"""How each profiler is started in the guest, and how its output is read on the host."""

import bisect
import json
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

from kernellib.names import provide_bpftrace
from vmlib import CHECKOUT, Kernel

from .works import HZ, Work

# How often each user chain occurs. A chain is names, the leaf first.
Chains = Counter[tuple[str, ...]]
USER_FRAME = re.compile(r"^\s+[0-9a-f]{1,12} (.*?)(?:\+0x\w+)? \((?!inlined).*\)$", re.MULTILINE)


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, errors="replace", stderr=subprocess.DEVNULL)


def parse_script(text: str) -> Chains:
    return Counter(
        tuple(USER_FRAME.findall(block)) for block in text.split("\n\n") if block.strip()
    )


def summary_of(recording: Path) -> Any:
    report = output_of(CHECKOUT / "build/cctrace", "report", "--json", "-i", recording)
    return json.loads(report)["summary"]


def event_options(work: Work) -> str:
    """For perf and cctrace alike."""
    options = f"-e {work.event}" if work.event else f"-e cpu-clock -F {HZ}"
    return options + " --filter 'common_pid == 1'" * work.keeps_nothing + " -a" * work.system_wide


class Tool(ABC):
    name: str
    frame_pointers = False
    keeps_samples = True

    @abstractmethod
    def command(self, work: Work, output: str, child: str) -> str:
        """The line that profiles the command line `child`."""

    @abstractmethod
    def chains(self, work: Work, output: Path) -> Chains:
        """Those of the work's own process."""

    @abstractmethod
    def lost(self, output: Path) -> int | None:
        """None if the tool does not say."""


class Cctrace(Tool):
    name = "cctrace"

    @staticmethod
    def options(work: Work) -> str:
        if work.off_cpu:
            # The timer always runs beside waits; this is as near to none as it goes.
            return "--off-cpu -F 1" + " --min-wait 1s" * work.keeps_nothing
        return f"{event_options(work)} {work.options}"

    def command(self, work: Work, output: str, child: str) -> str:
        return f"cctrace record --no-debuginfo {self.options(work)} -o {output} -- {child}"

    def chains(self, work: Work, output: Path) -> Chains:
        comm = work.comm(self.frame_pointers)
        client = CHECKOUT / "build/cctrace"
        return parse_script(output_of(client, "script", "--comm", comm, "-i", output))

    def lost(self, output: Path) -> int:
        return int(summary_of(output)["lost"])


class Perf(Tool):
    def __init__(self, program: Path, call_graph: str) -> None:
        self.frame_pointers = call_graph.startswith("fp")
        self.name = {"fp": "perf -g", "fp,defer": "perf defer"}.get(
            call_graph, f"perf {call_graph}"
        )
        self._program = program
        self._call_graph = call_graph

    def command(self, work: Work, output: str, child: str) -> str:
        options = f"--no-buildid --no-bpf-event --call-graph {self._call_graph}"
        return f"{self._program} record {options} {event_options(work)} -o {output} -- {child}"

    def chains(self, work: Work, output: Path) -> Chains:
        options = ["--force", "--no-inline", "-F", "comm,ip,sym,dso"]
        comm = work.comm(self.frame_pointers)
        options += ["--max-stack", "2000", "--comms", comm]
        return parse_script(output_of(self._program, "script", *options, "-i", output))

    def lost(self, output: Path) -> int:
        options = ["--force", "--show-lost-events", "-G", "-F", "tid"]
        text = output_of(self._program, "script", *options, "-i", output)
        return sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", text)))


class Bpftrace(Tool):
    """Counts stacks in the kernel, which is less work than keeping every sample."""

    name = "bpftrace"
    frame_pointers = True
    keeps_samples = False

    def __init__(self, program: Path) -> None:
        self._program = program

    def command(self, work: Work, output: str, child: str) -> str:
        probe = f"tracepoint:{work.event}" if work.event else f"profile:hz:{HZ}"
        script = f'{probe} /comm == "{work.comm(True)}"/ {{ @[kstack, ustack] = count(); }}'
        return f"{self._line(script)} -o {output} -c {shlex.quote(child)}"

    def run_beside(self, script: str, child: str) -> str:
        """With -c, its uprobes would not reach the processes that `child` starts."""
        line = self._line(script + ' interval:s:1 /!@said/ { printf("ready\\n"); @said = 1; }')
        wait = "until grep -qs ready said; do kill -0 $! || exit; sleep 1; done"
        return f"rm -f said; {line} -B none >said & {wait}; {child}; kill $!; wait"

    def _line(self, script: str) -> str:
        limit = "BPFTRACE_MAP_KEYS_MAX=65536 BPFTRACE_MAX_MAP_KEYS=65536"
        return f"{limit} {self._program} -e {shlex.quote(script)}"

    def chains(self, work: Work, output: Path) -> Chains:
        """It prints after the process is gone, so user frames may be bare addresses."""
        symbols = self._symbols(work)
        chains: Chains = Counter()
        for stacks, count in re.findall(r"@\[(.*?)\]: (\d+)", output.read_text(), re.DOTALL):
            frames = stacks.rpartition(",")[2].split()
            chains[tuple(self._name(symbols, frame) for frame in frames)] += int(count)
        return chains

    def lost(self, output: Path) -> None:
        return None

    @staticmethod
    def _symbols(work: Work) -> list[tuple[int, int, str]]:
        """None of the programs is position-independent."""
        if work.mode:
            arguments = [work.program(True)]
        elif work.stock_comm == "cc1plus":
            arguments = ["-D", output_of("g++", "-print-prog-name=cc1plus").strip()]
        else:
            arguments = ["-D", work.stock_command.split()[0]]
        rows = re.findall(r"^(\w+) (\w+) [tT] (\S+)$", output_of("nm", "-S", *arguments), re.M)
        return sorted((int(start, 16), int(size, 16), name) for start, size, name in rows)

    @staticmethod
    def _name(symbols: list[tuple[int, int, str]], frame: str) -> str:
        if not frame.startswith("0x"):
            return frame.partition("+")[0]
        address = int(frame, 16)
        start, size, name = symbols[bisect.bisect(symbols, (address + 1,)) - 1]
        return name if start <= address <= start + size else "[unknown]"


CCTRACE = Cctrace()
NAMES = ["cctrace", "perf -g", "perf defer", "perf dwarf", "bpftrace"]
# The cheaper of these is the peer.
PEERS = NAMES[1:3]


def tools_for(kernel: Kernel) -> list[Tool]:
    """The kernel `newest` comes with its own perf, which can defer, and gets its own bpftrace."""
    perf = kernel.folder / "bin/perf"
    if kernel.machine.is_foreign:
        return [CCTRACE, Perf(Path("perf"), "fp")]
    if not perf.exists():
        return [
            CCTRACE,
            *(Perf(Path("perf"), how) for how in ("fp", "dwarf")),
            Bpftrace(Path("bpftrace")),
        ]
    perfs = [Perf(perf, how) for how in ("fp", "fp,defer", "dwarf")]
    return [CCTRACE, *perfs, Bpftrace(provide_bpftrace() or Path("bpftrace"))]
