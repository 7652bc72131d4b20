# SPDX-License-Identifier: GPL-2.0-only
"""The host's end of scripts/guest/agent.c, which describes the messages."""

import enum
import itertools
import os
import select
import signal
import socket
import struct
import threading
import time
from dataclasses import dataclass
from typing import BinaryIO, Callable, Mapping, Sequence

HEADER = struct.Struct("<4I")
# Generous, because an emulated guest on a busy host may hardly run at all.
TIMEOUT = 300.0
SILENCE_LIMIT = 180.0
PING_INTERVAL = 15.0

Kind = enum.IntEnum(
    "Kind",
    "START START_ON_TTY INPUT SIGNAL SWITCH_ROOT PING STARTED INPUT_TAKEN OUTPUT EXITED PONG",
    start=0,
)


class GuestError(Exception):
    """A command failed or timed out, or the guest warned, hung or died."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


def pack_strings(strings: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(string) + b"\0" for string in strings)


class Job:
    """A command in the guest, with a session and a process group of its own.

    Its output collects in `stdout` and `stderr`, or goes to `sinks`, whenever
    anything waits on the same agent.
    """

    def __init__(self, agent: "Agent", number: int, command: str) -> None:
        self.command = command
        self.pid = 0
        self.status: int | None = None
        self.sinks: dict[int, BinaryIO] = {}
        self._agent = agent
        self._number = number
        self._output = {1: bytearray(), 2: bytearray()}
        self._input_taken = threading.Semaphore(0)

    @property
    def stdout(self) -> str:
        return self._output[1].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._output[2].decode(errors="replace")

    def signal(self, number: int) -> None:
        """Signals the whole process group, as a terminal does."""
        self._agent.send(Kind.SIGNAL, self._number, number)

    def write(self, data: bytes) -> None:
        """Gives the job a line or so of input. No bytes mean end of file."""
        assert len(data) <= select.PIPE_BUF
        self._agent.send(Kind.INPUT, self._number, payload=data)

    def feed_from(self, descriptor: int) -> None:
        """Copies a file to the job's input. It blocks, so it needs its own thread."""
        while data := os.read(descriptor, select.PIPE_BUF):
            self.write(data)
            self._input_taken.acquire()
        self.write(b"")

    def wait_for(self, text: str, timeout: float = TIMEOUT) -> None:
        """Waits until `text` is in either output."""

        def seen() -> bool:
            return text in self.stdout or text in self.stderr

        self._agent.wait(lambda: seen() or self.status is not None, timeout)
        if not seen():
            raise self._error(f"did not print {text!r}")

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> Result:
        self._agent.wait(lambda: self.status is not None, timeout)
        if self.status is None:
            self.signal(signal.SIGKILL)
            raise self._error(f"hung: it was still running after {timeout:g} s")
        if check and self.status:
            raise self._error(f"failed with status {self.status}")
        return Result(self.status, self.stdout, self.stderr)

    def receive(self, kind: int, value: int, payload: bytes) -> None:
        if kind == Kind.STARTED:
            self.pid = value
        elif kind == Kind.EXITED:
            self.status = value
        elif kind == Kind.INPUT_TAKEN:
            self._input_taken.release()
        elif value in self.sinks:
            self.sinks[value].write(payload)
            self.sinks[value].flush()
        else:
            self._output[value] += payload

    def _error(self, what: str) -> GuestError:
        output = self.stdout[-4000:] + self.stderr[-4000:]
        return GuestError(f"`{self.command}` {what}\n{output}".rstrip())


class Agent:
    """Any thread may send; only one may wait. `console` tells why a guest died."""

    def __init__(self, port: socket.socket, console: Callable[[], str]) -> None:
        self.alive = True
        self.silence_limit = SILENCE_LIMIT
        self._port = port
        self._console = console
        self._jobs: dict[int, Job] = {}
        self._numbers = itertools.count(1)
        self._received = bytearray()
        self._sending = threading.RLock()

    def start(
        self,
        argv: Sequence[str],
        label: str,
        cwd: str,
        environment: Mapping[str, str],
        tty: bool = False,
    ) -> Job:
        number = next(self._numbers)
        job = self._jobs[number] = Job(self, number, label)
        settings = [f"{name}={value}" for name, value in environment.items()]
        request = pack_strings([cwd, *settings, "", *argv])
        self.send(Kind.START_ON_TTY if tty else Kind.START, number, payload=request)
        self.wait(lambda: job.pid != 0, float("inf"))
        return job

    def switch_root(self, folder: str) -> None:
        self.send(Kind.SWITCH_ROOT, payload=pack_strings([folder]))

    def await_greeting(self, timeout: float) -> None:
        """A guest that is still booting drops what it is sent, pings included."""
        if not select.select([self._port], [], [], timeout)[0]:
            raise self._lost(f"did not boot in {timeout:g} s")
        self._receive()

    def send(self, kind: Kind, job: int = 0, value: int = 0, payload: bytes = b"") -> None:
        try:
            with self._sending:
                self._port.sendall(HEADER.pack(kind, job, value, len(payload)) + payload)
        except OSError:
            pass  # The guest has died, which the next wait reports.

    def wait(self, done: Callable[[], bool], timeout: float) -> None:
        """Handles messages until `done()` or the time-out; raises if the guest stops."""
        heard = time.monotonic()
        deadline = heard + timeout
        while not done() and (left := deadline - time.monotonic()) > 0:
            pause = min(left, PING_INTERVAL, self.silence_limit / 4)
            if select.select([self._port], [], [], pause)[0]:
                self._receive()
                heard = time.monotonic()
            elif time.monotonic() - heard > self.silence_limit:
                raise self._lost(f"hung: it did not answer for {self.silence_limit:g} s")
            else:
                self.send(Kind.PING)

    def _receive(self) -> None:
        try:
            data = self._port.recv(1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise self._lost("died")
        self._received += data
        while len(self._received) >= HEADER.size:
            kind, job, value, size = HEADER.unpack_from(self._received)
            end = HEADER.size + size
            if len(self._received) < end:
                break
            payload = bytes(self._received[HEADER.size : end])
            del self._received[:end]
            if kind != Kind.PONG:
                self._jobs[job].receive(kind, value, payload)

    def _lost(self, how: str) -> GuestError:
        self.alive = False
        return GuestError(f"the guest {how}. Its console:\n{self._console()}")
