# SPDX-License-Identifier: GPL-2.0-only
"""Reads cctrace's output with the tools that it is meant for.

Each function gives the weight of each stack, which is a tuple of names from the root down.
"""

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import jsonschema
from forge import CHECKOUT, output

MODULES = CHECKOUT / "build/readers/node_modules"

Stacks = Counter[tuple[str, ...]]


def folded(recording: Path, *arguments: str) -> Stacks:
    """Without the thread's name."""
    stacks: Stacks = Counter()
    for line in output("export", "-i", recording, "-f", "folded", *arguments).splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(name.replace(r"\x3b", ";") for name in stack.split(";")[1:])] += int(weight)
    return stacks


def speedscope(recording: Path, *arguments: str) -> Stacks:
    document = json.loads(output("export", "-i", recording, "-f", "speedscope", *arguments))
    schema = MODULES / "speedscope/dist/release/file-format-schema.json"
    jsonschema.validate(document, json.loads(schema.read_text()))
    frames = document["shared"]["frames"]
    stacks: Stacks = Counter()
    for profile in document["profiles"]:
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(frames[index]["name"] for index in stack)] += weight
    return stacks


def run_pprof(recording: Path, arguments: tuple[str, ...], *views: str) -> str:
    with tempfile.NamedTemporaryFile() as file:
        output("export", "-i", recording, "-f", "pprof", "-o", file.name, *arguments)
        result = subprocess.run(["go", "tool", "pprof", *views, file.name], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode()


def pprof(recording: Path, *arguments: str) -> Stacks:
    stacks: Stacks = Counter()
    text = run_pprof(recording, arguments, "-raw")
    samples, locations = re.split(r"^(?:Samples:|Locations|Mappings)\n", text, flags=re.M)[1:3]
    names: dict[str, list[str]] = {}
    for line in locations.splitlines():
        match = re.fullmatch(r"(?: *(\d+): 0x0 (?:M=\d+ )?| {13})(.*?) (?:/.*|\S*):\d+ s=0\(\)", line)
        assert match, line
        if match[1]:
            lines = names[match[1]] = []
        lines.append(match[2])
    for weight, ids in re.findall(r"^[ \d]*?(\d+): ([\d ]+)$", samples, re.MULTILINE):
        stacks[tuple(name for id in ids.split() for name in names[id])[::-1]] += int(weight)
    return +stacks


def firefox(recording: Path, *arguments: str) -> Stacks:
    """Firefox Profiler's importer, on the text of `cctrace script`."""
    stacks: Stacks = Counter()

    def add(node: Any, stack: tuple[str, ...]) -> None:
        stacks[stack] += node["selfSamples"]
        for child in node["children"]:
            add(child, (*stack, child["name"]))

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Short, for a socket's path.
        settings = {"PROFILER_CLI_NO_SYMBOLICATE": "1", "PROFILER_CLI_SESSION_DIR": folder}

        def ask(*words: str | Path) -> bytes:
            command = [MODULES / ".bin/profiler-cli", *words]
            return subprocess.check_output(command, env=os.environ | settings, timeout=120)

        text = Path(folder, "script.txt")
        text.write_text(output("script", "-i", recording, *arguments), encoding="utf-8")
        ask("load", text)
        try:
            for thread in json.loads(ask("thread", "list", "--json"))["threads"]:
                view = ["samples-top-down", "--json", "--include-idle", "--max-lines=100000"]
                tree = json.loads(ask("thread", *view, "--thread", thread["threadHandle"]))
                add(tree["regularCallTree"], ())
        finally:
            ask("stop")
    return +stacks
