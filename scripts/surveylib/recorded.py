# SPDX-License-Identifier: GPL-2.0-only
"""Records a program in the guest, and judges its chains by the names at their roots."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from vmlib import CHECKOUT, Guest

from .programs import Program

# As a folded stack begins. A stripped program's _start has no name, but what it calls has.
ROOT = re.compile(
    r"""
    ([^;]*;)?(__libc_start_main|_dl_start|_dl_init\b) | _start | _dl_start_user | _*(GI_+)?clone3?\b
    | runtime\.(goexit|mstart|rt0_go|clone) | _rt0_
    """,
    re.VERBOSE,
)
FRAME = re.compile(r"\t *([0-9a-f]+) (.*?)( \[guessed\])?(?:\+0x[0-9a-f]+)? \((.*)\)")
KERNEL_START = 1 << 63
SIZE_OF_START = 34


def has_root(frames: list[re.Match[str]]) -> bool:
    if ROOT.match(";".join(frame[2] for frame in frames[:-3:-1])):
        return True
    with open(frames[-1][4], "rb") as elf:
        entry = int.from_bytes(elf.read(32)[24:], "little")
    return 0 <= int(frames[-1][1], 16) - entry < SIZE_OF_START


@dataclass
class Tally:
    """Of the samples whose user stack still existed."""

    verdicts: Counter[str] = field(default_factory=Counter)
    # The outermost frames of the chains that are incomplete or rootless.
    stops: Counter[str] = field(default_factory=Counter)

    def add(self, lines: list[str]) -> None:
        frames = [match for line in lines if (match := FRAME.fullmatch(line))]
        ending = frames.pop()[2] if frames and frames[-1][2].startswith("[incomplete") else ""
        frames = [f for f in frames if 0 < int(f[1], 16) < KERNEL_START and f[4] != "inlined"]
        if not frames or ending == "[incomplete: exited]":
            return
        if not ending and not has_root(frames):
            ending = "[rootless]"
        if ending:
            self.verdicts["rootless" if ending == "[rootless]" else "incomplete"] += 1
            self.stops[f"{ending} in {frames[-1][2]} ({frames[-1][4].split('/')[-1]})"] += 1
        else:
            self.verdicts["guessed" if any(frame[3] for frame in frames) else "complete"] += 1


def record(guest: Guest, program: Program, folder: str) -> Tally:
    path = guest.scratch / f"{program.name}.data"
    work = f"cd {folder}; {{ {program.command}\n}} >/dev/null"
    options = ["--no-debuginfo", "--max-stack", "32767", "-o", str(path)]
    guest.run(["cctrace", "record", *options, "--", "bash", "-c", work], timeout=900)
    script = [str(CHECKOUT / "build/cctrace"), "script", "-i", str(path)]
    samples = subprocess.check_output(script, text=True, errors="replace").split("\n\n")
    tally = Tally()
    # Threads may take other names, so a process is known by its main thread.
    heads = [re.match(r"\s*(.*?) +(\d+)/", sample) for sample in samples]
    pids = {head[2] for head in heads if head and head[1] == program.name}
    for head, sample in zip(heads, samples):
        if head and head[2] in pids and head[1] != "bash":
            tally.add(sample.splitlines())
    return tally
