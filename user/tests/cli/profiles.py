# SPDX-License-Identifier: GPL-2.0-only
"""Recordings for the tests of report, flamegraph and diff, with sums that are easy to check."""

import struct
from pathlib import Path

import forge
from forge import Chunk, Forge, Wait

MS = 1_000_000
PUSH = "_ZNSt6vectorIiSaIiEE9push_backERKi"
HOSTILE = (
    b"</script><script>window.hacked=1</script><!--<script>]]>&amp;'\"\\"
    b"<img src=x onerror=window.hacked=1>;\n\x1b[31m\xff\xe2\x80\xae@DATA@{}"
)
HOSTILE_SHOWN = HOSTILE.split(b"\n")[0].decode() + r"\x0a\x1b[31m\xff\xe2\x80\xae@DATA@{}"
ALLOC_FORMAT = """name: alloc
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:long bytes;\toffset:8;\tsize:8;\tsigned:1;

print fmt: "bytes=%ld", REC->bytes
"""


def busy(path: Path) -> Path:
    """100 samples of 1 ms, with a frame of every kind. Thread 100/102 has the last 10."""
    made = Forge(path)
    libc = made.file("/lib/libc.so.6")
    inlining = made.frame("parse", source=[("next", "src/lex.h", 7), ("parse", "src/parse.c", 30)])
    parse = made.frame("parse", source=[("parse", "src/parse.c", 41)])
    read = made.frame("read", libc)
    kernel = made.half("entry", "vfs_read", file=Forge.VMLINUX)
    made.sample(made.half("main", inlining), times=30)
    made.sample(made.half("main", parse), times=10)
    made.sample(made.half("main", parse, read), kernel, times=20)
    made.sample(made.half("main", "walk", "walk", "walk", PUSH), times=25)
    made.sample(made.half("main", made.frame("jit", guessed=True)), times=5)
    worker = made.thread("worker", 100, 102)
    made.sample(made.half("deep", ending=forge.DEPTH_LIMIT), thread=worker, times=10)
    return made.finish(fired=103, recorded=100, lost_ring_full=3)


def waiting(path: Path) -> Path:
    """100 ms of two threads. cctrace paused the first for 10 ms of them."""
    made = Forge(path)
    off_cpu = made.event("off-cpu", forge.OFF_CPU)
    writer = made.thread("writer", 200, 201)
    kernel = made.half("entry", "schedule", file=Forge.VMLINUX)

    def wait(call: str, begin: int, length: int, how: Wait, thread: int = 0) -> None:
        user = made.half("main", call)
        when = {"time": begin * MS, "period": length * MS}
        made.sample(user, kernel, event=off_cpu, thread=thread, wait=how, **when)

    made.sample(made.half("main", "work"), time=0)
    made.sample(made.half("main", "work"), times=19)
    waker = (1, writer, forge.NO_HALF, made.half("main", "write"))
    wait("read", 20, 50, Wait(forge.SLEEPING, 5 * MS, waker))
    interrupt = (2, writer, made.half("irq", "complete", file=Forge.VMLINUX), forge.NO_HALF)
    wait("fsync", 70, 18, Wait(forge.UNINTERRUPTIBLE, 0, interrupt))
    wait("pause", 0, 100, Wait(), writer)
    made.add(Chunk.TIMES, 0, 0, 100 * MS, 20 * MS, 5 * MS, 47 * MS, 18 * MS, 10 * MS, 40, 2 * MS)
    made.add(Chunk.TIMES, writer, 0, 100 * MS, 0, 0, 100 * MS, 0, 0, 0, 0)
    return made.finish(pauses=1, pause_ns=10 * MS)


def allocating(path: Path) -> Path:
    """Two timer samples, and two tracepoints of which one has a field."""
    made = Forge(path)
    alloc = made.event("mem:alloc", forge.TRACEPOINT, ALLOC_FORMAT)
    free = made.event("mem:free", forge.TRACEPOINT)
    made.sample(made.half("main", "work"), times=2)
    for caller, size, times in ("small", 8, 9), ("big", 4096, 1), ("failed", -12, 1):
        fields = struct.pack("<8xq", size)
        made.sample(made.half("main", caller), event=alloc, period=1, fields=fields, times=times)
    made.sample(made.half("main", "tidy"), event=free, period=1, times=4)
    return made.finish()


def hostile(path: Path) -> Path:
    """Every name that a recording can hold is HOSTILE."""
    made = Forge(path, HOSTILE)
    event = made.event(HOSTILE, forge.TRACEPOINT)
    off_cpu = made.event("off-cpu", forge.OFF_CPU)
    thread = made.thread(HOSTILE, 7, 7)
    stack = made.half(made.frame(HOSTILE, made.file(HOSTILE), source=[(HOSTILE, HOSTILE, 1)] * 2))
    made.sample(stack, thread=thread)
    made.sample(stack, thread=thread, event=event, period=1)
    wait = Wait(waker=(1, thread, forge.NO_HALF, stack))
    made.sample(stack, thread=thread, event=off_cpu, wait=wait)
    return made.finish()


def of_stacks(path: Path, stacks: dict[str, int], program: str = "/usr/bin/app") -> Path:
    """Samples by stack, as in {"main;work": 3}."""
    made = Forge(path)
    file = made.file(program)
    for stack, times in stacks.items():
        made.sample(made.half(*stack.split(";"), file=file), times=times)
    return made.finish()


def before_and_after(folder: Path) -> tuple[Path, Path]:
    """Two builds, of which the second was recorded for twice as long."""
    before = {"main;same": 50, "main;slower": 10, "main;gone": 40}
    after = {"main;same": 100, "main;slower": 70, "main;new": 30}
    return (
        of_stacks(folder / "old.data", before, "/old/app"),
        of_stacks(folder / "new.data", after, "/new/app2"),
    )
