# SPDX-License-Identifier: GPL-2.0-only
"""Reads the text of `cctrace script`. A line that fits no form is an error."""

import functools
import re
from dataclasses import dataclass, field

HEADER = re.compile(
    r" *(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +\[(?P<cpu>\d+)\] +(?P<time>\d+\.\d{6}):"
    r" +(?P<period>\d+) +(?P<event>\S+):(?: +(?P<text>.*))?"
)
FRAME = re.compile(
    r"\t *(?P<address>[0-9a-f]+) (?P<symbol>.*?)(?P<guessed> \[guessed\])?"
    r"(?:\+0x(?P<offset>[0-9a-f]+))? \((?P<file>inlined|[/\[<].*|[^ ()]*)\)"
)
INCOMPLETE = re.compile(r"\t *0 \[incomplete: (.*)\] \(\[unknown\]\)")
KERNEL_SPACE = range(1 << 63, 0xFFFF_FFFF_FF60_0000)  # The vsyscall page comes after it.


@dataclass(frozen=True)
class Frame:
    address: int
    symbol: str
    offset: int | None
    file: str
    guessed: bool

    @property
    def inlined(self) -> bool:
        return self.file == "inlined"


@dataclass
class Sample:
    """Frames run from the leaf to the root. An ending is "complete" or the reason why not."""

    comm: str
    pid: int
    tid: int
    cpu: int
    time: float
    period: int
    event: str
    text: str
    kernel: list[Frame] = field(default_factory=list)
    user: list[Frame] = field(default_factory=list)
    kernel_ending: str = "complete"
    user_ending: str = "complete"

    @property
    def fields(self) -> dict[str, str]:
        """The `name=value` and `name: value` pairs of the event's text."""
        return dict(re.findall(r"(\w+)(?:=|: )([^\s,]*)", self.text))

    @property
    def incomplete(self) -> list[str]:
        return [end for end in (self.kernel_ending, self.user_ending) if end != "complete"]

    @property
    def kernel_names(self) -> list[str]:
        return [frame.symbol for frame in self.kernel if not frame.inlined]

    @property
    def user_names(self) -> list[str]:
        return [frame.symbol for frame in self.user if not frame.inlined]


@functools.cache
def parse_frame(line: str) -> Frame:
    match = FRAME.fullmatch(line)
    if not match:
        raise ValueError(f"not a frame: {line!r}")
    offset = int(match["offset"], 16) if match["offset"] else None
    address = int(match["address"], 16)
    return Frame(address, match["symbol"], offset, match["file"], bool(match["guessed"]))


def ends_user_half(sample: Sample, reason: str) -> bool:
    """Whose a last marker is. After kernel frames alone, the text does not tell.

    But the idle task has no user half, and a user walk that lacks unwind data has a frame.
    """
    if sample.user or not sample.kernel:
        return True
    return sample.pid != 0 and reason != "no unwind data"


def parse_sample(header: str, lines: list[str]) -> Sample:
    match = HEADER.fullmatch(header)
    if not match:
        raise ValueError(f"not a sample's first line: {header!r}")
    pid, tid, cpu, period = (int(match[name]) for name in ("pid", "tid", "cpu", "period"))
    time = float(match["time"])
    sample = Sample(match["comm"], pid, tid, cpu, time, period, match["event"], match["text"] or "")
    for number, line in enumerate(lines, 1):
        if not (marker := INCOMPLETE.fullmatch(line)):
            frame = parse_frame(line)
            in_kernel = frame.address in KERNEL_SPACE and not sample.user
            (sample.kernel if in_kernel else sample.user).append(frame)
        elif number == len(lines) and ends_user_half(sample, marker[1]):
            sample.user_ending = marker[1]
        else:
            sample.kernel_ending = marker[1]
    return sample


def parse_script(text: str) -> list[Sample]:
    blocks = (block.strip("\n").split("\n") for block in text.split("\n\n") if block.strip())
    return [parse_sample(lines[0], lines[1:]) for lines in blocks]
