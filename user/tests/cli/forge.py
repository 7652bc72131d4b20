# SPDX-License-Identifier: GPL-2.0-only
"""Writes recordings from Documentation/file-format.md alone, sharing no code with the client."""

import contextlib
import enum
import os
import pty
import struct
import subprocess
import termios
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

CHECKOUT = Path(__file__).resolve().parents[3]
CCTRACE = CHECKOUT / "build/cctrace"
SIGNATURE = b"\x89CCTRACE" + struct.pack("<I", 1)

Chunk = enum.IntEnum(
    "Chunk",
    "HEADER EVENTS FILES THREADS LOCATIONS STACKS NAMES RULES RESULTS TIMES PROGRESS SAMPLES END"
    " ATTRIBUTES SHORT_SPANS GROWTH RENAMES",
    start=0,
)
TIMER, TRACEPOINT, HARDWARE, OFF_CPU, SPAN, LEAK = range(6)
KERNEL, MODULE, ELF, VDSO, JIT, PYTHON = range(6)
COMPLETE, NONE, DEFERRED, NO_UNWIND_DATA, UNSUPPORTED_RULE, BAD_FRAME = range(6)
DEPTH_LIMIT, EXITED = 9, 11
SLEEPING, UNINTERRUPTIBLE, RUNNABLE = range(3)

Text = str | bytes
Half = tuple[int, int]  # An ending, and a stack or a cookie.
NO_HALF = (NONE, 0)


def encode(value: Any) -> bytes:
    """A tuple is a record, and a list has its length in front."""
    if isinstance(value, int):
        low, rest = value & 0x7F, value >> 7
        return bytes([low | 0x80]) + encode(rest) if rest else bytes([low])
    if isinstance(value, str):
        return encode(value.encode())
    if isinstance(value, bytes):
        return encode(len(value)) + value
    return (encode(len(value)) if isinstance(value, list) else b"") + b"".join(map(encode, value))


def chunk(kind: int, sequence: int, contents: bytes, size: int | None = None) -> bytes:
    body = subprocess.check_output(["zstd", "-1"], input=contents)
    size = len(contents) if size is None else size
    header = struct.pack("<4s5I", b"\xccCHK", kind, sequence, len(body), size, zlib.crc32(body))
    return header + struct.pack("<I", zlib.crc32(header)) + body


@dataclass
class Wait:
    state: int = SLEEPING
    runnable: int = 0
    waker: tuple[int, ...] = (0,)  # The kind, and then a thread and two halves.


class Forge:
    """Begins with the event cpu-clock, the thread app 100/101 and the files APP and VMLINUX."""

    APP, VMLINUX = 0, 1

    def __init__(self, path: Path, command_line: Text = "cctrace record -- app") -> None:
        self.path = path
        self.records: dict[int, list[bytes]] = defaultdict(list)
        self.columns = [b"", b"", b""]
        self.time = self.end = 0
        self.named: dict[tuple[int, Text], int] = {}
        self.add(Chunk.HEADER, command_line, "host", "6.1.0", "test", 1_700_000_000, 1024)
        self.add(Chunk.STACKS, 1)
        self.event("cpu-clock", TIMER)
        self.thread("app", 100, 101)
        self.file("/usr/bin/app", build_id="abcd")
        self.file("[kernel.kallsyms]", KERNEL)

    def add(self, kind: Chunk, *values: Any) -> int:
        self.records[kind].append(encode(values))
        return len(self.records[kind]) - 1

    def define(self, kind: Chunk, *values: Any) -> int:
        return self.add(kind, len(self.records[kind]), *values)

    def event(self, name: Text, kind: int, format: Text = "") -> int:
        return self.define(Chunk.EVENTS, name, kind, format)

    def thread(self, comm: Text, pid: int, tid: int) -> int:
        return self.define(Chunk.THREADS, pid, tid, comm)

    def file(self, path: Text, kind: int = ELF, build_id: Text = "") -> int:
        return self.define(Chunk.FILES, kind, path, build_id, "")

    def frame(
        self,
        symbol: Text,
        file: int = APP,
        guessed: bool = False,
        source: Sequence[tuple[Text, Text, int]] = (),
    ) -> int:
        """Location N is 0x10 into a function at 0x100 * (N + 1)."""
        start = 0x100 * (len(self.records[Chunk.LOCATIONS]) + 1)
        start += 0xFFFFFFFF81000000 if file == self.VMLINUX else 0
        location = self.define(Chunk.LOCATIONS, file, start + 0x10, False, guessed)
        self.add(Chunk.NAMES, location, symbol, start, list(source))
        return location

    def half(self, *frames: Text | int, ending: int = COMPLETE, file: int = APP) -> Half:
        """Frames are names or locations, outermost first."""
        stack = 0
        for frame in frames:
            if not isinstance(frame, int):
                if (file, frame) not in self.named:
                    self.named[file, frame] = self.frame(frame, file)
                frame = self.named[file, frame]
            stack = self.add(Chunk.STACKS, frame, len(self.records[Chunk.STACKS]) - stack)
        return ending, stack

    def sample(
        self,
        user: Half = NO_HALF,
        kernel: Half = NO_HALF,
        *,
        times: int = 1,
        time: int | None = None,
        event: int = 0,
        thread: int = 0,
        period: int = 1_000_000,
        fields: bytes = b"",
        wait: Wait | None = None,
    ) -> None:
        """Without `time`, it comes a millisecond after the one before."""
        for _ in range(times):
            step = 1_000_000 if time is None else time - self.time
            self.time += step
            self.end = max(self.end, self.time + period)
            self.columns[0] += encode(2 * step if step >= 0 else -2 * step - 1)
            self.columns[1] += bytes([0xFF if wait else 0x7F])
            self.columns[1] += encode((event, thread, 1, period, kernel, user, len(fields)))
            self.columns[1] += encode((wait.state, wait.runnable, wait.waker)) if wait else b""
            self.columns[2] += fields

    def finish(self, **counters: int) -> Path:
        self.add(Chunk.PROGRESS, 0, self.end, list(counters.items()))
        sizes = encode((len(self.columns[0]), len(self.columns[1])))
        self.records[Chunk.SAMPLES] = [sizes, *self.columns]
        kinds = [kind for kind in Chunk if kind < Chunk.END or self.records[kind]] + [Chunk.END]
        chunks = (chunk(kind, n, b"".join(self.records[kind])) for n, kind in enumerate(kinds))
        self.path.write_bytes(SIGNATURE + b"".join(chunks))
        return self.path


def run(*arguments: Text | Path, **options: Any) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([CCTRACE, *arguments], capture_output=True, timeout=60, **options)


def output(*arguments: Text | Path) -> str:
    """What a command that must succeed prints. It must be valid UTF-8."""
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def on_terminal(
    *arguments: Text | Path, rows: int = 50, columns: int = 100, **settings: str
) -> str:
    """What a command prints to a terminal. Its environment is PATH and `settings`."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    settings["PATH"] = os.environ["PATH"]
    text = b""
    with subprocess.Popen([CCTRACE, *arguments], stdout=theirs, env=settings) as process:
        os.close(theirs)
        with open(ours, "rb", 0) as screen, contextlib.suppress(OSError):  # Its end.
            while more := screen.read(4096):
                text += more
    assert process.returncode == 0
    return text.decode().replace("\r\n", "\n")


def error(*arguments: Text | Path, **options: Any) -> str:
    """The one line of a command that must fail."""
    result = run(*arguments, **options)
    assert (result.returncode, result.stdout) == (1, b""), result.stderr
    (line,) = result.stderr.decode().splitlines()
    return line
