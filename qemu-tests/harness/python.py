# SPDX-License-Identifier: GPL-2.0-only
"""Compares Python frames with the tracebacks that programs/python/scenes.py prints."""

import json
import re

from vmlib import CHECKOUT

from .recorder import Recording

SCENES = CHECKOUT / "qemu-tests/programs/python/scenes.py"
# In `script --lines`: only Python frames have the address 0 and a line.
FRAME = re.compile(r"^\t +0 (.*)\+0x0 \(.*\)\n  (.*):(\d+)$", re.MULTILINE)

Traceback = list[tuple[str, str, int]]


def python_frames(recording: Recording, *options: str) -> list[Traceback]:
    """Of each sample, innermost first: the function, its file and the line."""
    samples = recording.read("script", "--lines", *options).split("\n\n")[:-1]
    return [[(name, file, int(line)) for name, file, line in FRAME.findall(s)] for s in samples]


def line_of(text: str) -> int:
    """The number of the one line of the scenes that has this text."""
    (number,) = (n for n, line in enumerate(SCENES.read_text().splitlines(), 1) if text in line)
    return number


def tracebacks(output: str) -> list[Traceback]:
    return [
        [(name, file, line) for name, file, line in json.loads(text)]
        for text in output.splitlines()
    ]
