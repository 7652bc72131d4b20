# SPDX-License-Identifier: GPL-2.0-only
"""Reads cctrace's output with the tools that it is meant for.

Each function gives the weight of each stack, which is a tuple of names from the root down.
"""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator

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
        match = re.fullmatch(
            r"(?: *(\d+): 0x\w+ (?:M=\d+ )?| {13})(.*?) (?:/.*|\S*):\d+ s=0\(\)", line
        )
        assert match, line
        if match[1]:
            lines = names[match[1]] = []
        lines.append(match[2])
    for weight, ids in re.findall(r"^[ \d]*?(\d+): ([\d ]+)$", samples, re.MULTILINE):
        stacks[tuple(name for id in ids.split() for name in names[id])[::-1]] += int(weight)
    return +stacks


def perf(recording: Path, *arguments: str) -> Stacks:
    """Each sample weighs 1."""
    with tempfile.NamedTemporaryFile() as file:
        output("export", "-i", recording, "-f", "perf", "-o", file.name, *arguments)
        command = ["perf", "script", "-i", file.name, "-F", "ip,sym", "--max-stack=9000"]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
    chains = (re.findall("[0-9a-f]+ (.*)", chain) for chain in result.stdout.split("\n\n"))
    return Counter(tuple(reversed(chain)) for chain in chains if chain)


@contextlib.contextmanager
def profiler_session(text: str) -> Iterator[Callable[..., Any]]:
    """Gives a function that asks profiler-cli about the profile.

    Its `load` allows the daemon half a second to start, which a busy machine misses, so the
    daemon runs in the foreground.
    """
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Short, for a socket's path.
        settings = {"PROFILER_CLI_NO_SYMBOLICATE": "1", "PROFILER_CLI_SESSION_DIR": folder}

        def start(*words: str | Path) -> subprocess.Popen[bytes]:
            command = [MODULES / ".bin/profiler-cli", *words, "--session", "test"]
            return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE)

        def ask(*words: str) -> Any:
            with start(*words, "--json") as query:
                answer = query.communicate()[0]
            return None if query.returncode else json.loads(answer)

        Path(folder, "script.txt").write_text(text, encoding="utf-8")
        with start("--daemon", Path(folder, "script.txt")) as daemon:
            try:
                deadline = time.monotonic() + 60
                # A question before the daemon has announced itself would remove its socket.
                announcement = Path(folder, "test.json")
                while not (announcement.exists() and announcement.read_text() and ask("status")):
                    assert daemon.poll() is None and time.monotonic() < deadline
                    time.sleep(0.2)
                yield ask
            finally:
                daemon.kill()


def firefox(recording: Path, *arguments: str) -> Stacks:
    """Firefox Profiler's importer, on the text of `cctrace script`."""
    stacks: Stacks = Counter()

    def add(node: Any, stack: tuple[str, ...]) -> None:
        stacks[stack] += node["selfSamples"]
        for child in node["children"]:
            add(child, (*stack, child["name"]))

    with profiler_session(output("script", "-i", recording, *arguments)) as ask:
        for thread in ask("thread", "list")["threads"]:
            view = ["samples-top-down", "--include-idle", "--max-lines=100000"]
            add(ask("thread", *view, "--thread", thread["threadHandle"])["regularCallTree"], ())
    return +stacks
