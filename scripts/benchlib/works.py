# SPDX-License-Identifier: GPL-2.0-only
"""What the profilers are given to watch."""

from dataclasses import dataclass, replace

from machines import target
from vmlib import CHECKOUT

EVENTS = 20_000
HZ = 4000
STEPS = [f"step_{number}" for number in range(1, 26)]
# The modes of qemu-tests/programs/workload.c that call begin_phase().
PHASED = {"syscalls", "faults", "deep"}
ROOTS = {"main", "Py_BytesMain", "__libc_start_call_main", "_start", "_dl_start_user"}

CXX_SOURCE = """
#include <map>
#include <string>
int count(std::map<std::string, int>& words, const char* word) { return ++words[word]; }
"""
PYTHON_SOURCE = """
import ast, difflib, inspect, json, re, zlib
text = inspect.getsource(difflib)
for _ in range(3):
    tree = ast.parse(text)
    compile(tree, "difflib", "exec")
    words = sorted(re.findall(r"[a-z]+", ast.unparse(tree)))
    json.loads(zlib.decompress(zlib.compress(json.dumps(words).encode())))
"""
FILES = {"words.cpp": CXX_SOURCE, "words.py": PYTHON_SOURCE}


@dataclass(frozen=True)
class Work:
    """`event` is a tracepoint, or empty for the timer. With a `mode`, the chain is known."""

    name: str
    event: str = ""
    mode: str = ""
    stock_command: str = ""
    stock_comm: str = ""
    # For the program `depths`, in place of `workload`.
    depth: int = 0
    # A filter rejects every event, or every wait is too short.
    keeps_nothing: bool = False
    system_wide: bool = False
    # More options of `record`. No other tool takes part.
    options: str = ""

    @property
    def off_cpu(self) -> bool:
        return self.event == "sched:sched_switch"

    def comm(self, frame_pointers: bool) -> str:
        """The name of the thread while it raises its events."""
        if self.mode in PHASED:
            return "phase"
        return self.stock_comm or self._build(frame_pointers)[:15]

    def program(self, frame_pointers: bool) -> str:
        return str(CHECKOUT / target().output / "programs" / self._build(frame_pointers))

    def command(self, frame_pointers: bool) -> str:
        if self.stock_command:
            return self.stock_command
        line = f"{self.program(frame_pointers)} {self.mode} {EVENTS}"
        return f"env DEPTH={self.depth} {line}" if self.depth else line

    def is_relevant(self, chain: list[str]) -> bool:
        """A process also raises the event while it starts."""
        return not self.mode or chain[:1] == ["marks" if self.depth else self.mode]

    def is_exact(self, chain: list[str]) -> bool:
        """Up to main(), since Debian's libc has no frame pointers."""
        if self.depth:
            return chain[self.depth - 4 : self.depth - 3] == ["main"]
        if self.mode:
            return chain[: len(STEPS) + 2] == [self.mode, *STEPS, "main"]
        return not ROOTS.isdisjoint(chain)

    def _build(self, frame_pointers: bool) -> str:
        return ("depths" if self.depth else "workload") + "-frame-pointers" * frame_pointers


SYSCALLS = Work("getppid", "syscalls:sys_enter_getppid", "syscalls")
FAULTS = Work("page-fault", "kmem:mm_page_alloc", "faults")
PING_PONG = Work("ping-pong", "sched:sched_switch", "ping_pong")
SPINS = Work("timer", mode="spins")
COMPILER = Work("g++", stock_command="g++ -O2 -S -o /dev/null words.cpp", stock_comm="cc1plus")
PYTHON = Work("python3", stock_command="/usr/bin/python3 words.py", stock_comm="python3")
NATIVE_PYTHON = replace(PYTHON, name="no-python", options="--no-python")
REJECTED = replace(SYSCALLS, name="rejected", keeps_nothing=True)
SHORT_WAITS = replace(PING_PONG, name="short-wait", keeps_nothing=True)
DEPTHS = [Work(f"depth-{n}", SYSCALLS.event, "deep", depth=n) for n in (10, 100, 1000)]
WORKS = [SYSCALLS, FAULTS, SPINS, COMPILER, PYTHON, NATIVE_PYTHON, PING_PONG]
WORKS += [REJECTED, SHORT_WAITS, *DEPTHS]
