# SPDX-License-Identifier: GPL-2.0-only
"""What the commands say of files that are damaged, foreign or made to exhaust memory."""

import resource
import struct

import forge
import pytest
from forge import SIGNATURE, Chunk, Forge, chunk, encode, error, run

MEMORY_CAP = 1 << 30
READERS = [["script"], ["explain"], ["export", "--format", "folded"]]


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


@pytest.fixture
def path(tmp_path):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half("main", "work", ending=forge.DEPTH_LIMIT))
    return made.finish()


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_a_cut_file_is_read_with_a_warning(path, command):
    whole = run(*command, "-i", path)
    assert whole.stderr == b"" and b"main" in whole.stdout
    path.write_bytes(path.read_bytes()[:-5])
    cut = run(*command, "-i", path)
    assert (cut.returncode, cut.stdout) == (0, whole.stdout)
    assert b"the end of " in cut.stderr and b" is missing" in cut.stderr


def test_a_corrupt_chunk_is_skipped_with_a_warning(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"\xccCHK" + struct.pack("<I", Chunk.STACKS)) + 30] ^= 1
    path.write_bytes(data)
    result = run("export", "-f", "folded", "-i", path)
    assert (result.returncode, result.stdout) == (0, b"app;[incomplete: result lost] 1\n")
    assert b"skipped 1 corrupt chunk of" in result.stderr


@pytest.mark.parametrize(
    "data, words",
    [
        (b"PERFILE2" + bytes(100), "is a perf.data file"),
        (b"\x89CCTRACE\2\0\0\0" + bytes(100), "format version 2, which is newer"),
        (b"main;work 1\n", "is not a cctrace recording"),
    ],
    ids=["perf", "newer", "text"],
)
def test_another_kind_of_file_is_named(path, data, words):
    path.write_bytes(data)
    assert words in error("script", "-i", path)


def repeated(kind, record):
    """Chunks of a few kilobytes that unpack to 60 MiB each."""
    return [(kind, record * ((60 << 20) // len(record)))] * 2


LOCATION = [(Chunk.FILES, encode((0, 2, "", "", ""))), (Chunk.LOCATIONS, bytes(5))]
# After a gap in the chunks' numbers, ids may leap.
GAP = [None]
BOMBS = {
    "chunk size": lambda: [(Chunk.HEADER, b"", (1 << 32) - 1)],
    "stated size": lambda: [(Chunk.HEADER, bytes(1 << 20), 6)],
    "string": lambda: [(Chunk.HEADER, encode(1 << 40))],
    "list": lambda: [*LOCATION, (Chunk.NAMES, encode((0, "", 0, 1 << 30)))],
    "depth": lambda: [*LOCATION, (Chunk.STACKS, b"\1" + b"\0\1" * (1 << 20))],
    "cookie": lambda: [(Chunk.RESULTS, encode((4_000_000_000, 0, 0)))],
    "thread id": lambda: [*GAP, (Chunk.THREADS, encode((4_000_000_000, 0, 0, "")))],
    "location id": lambda: [*GAP, (Chunk.LOCATIONS, encode((15_000_000, 0, 0, 0, 0)))],
    "stack id": lambda: [*GAP, (Chunk.STACKS, encode(4_000_000_000))],
    "thread times": lambda: [*GAP, *repeated(Chunk.TIMES, bytes(10))],
    "source frames": lambda: [
        *LOCATION,
        *repeated(Chunk.NAMES, encode((0, "", 0, [("", "", 0)] * 256))),
    ],
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_sizes_and_nesting_past_the_limits_are_refused_under_a_memory_cap(path, bomb):
    chunks = [chunk(one[0], number, *one[1:]) for number, one in enumerate(BOMBS[bomb]()) if one]
    path.write_bytes(SIGNATURE + b"".join(chunks))
    assert "is not a valid recording" in error("script", "-i", path, preexec_fn=cap_memory)


@pytest.mark.parametrize("format", ["folded", "pprof", "speedscope"])
def test_the_deepest_stack_is_exported(tmp_path, format):
    made = Forge(tmp_path / "test.data")
    made.sample(made.half(*["f"] * (1 << 17)))
    result = run("export", "-f", format, "-i", made.finish(), preexec_fn=cap_memory)
    assert (result.returncode, result.stderr) == (0, b"")
    assert format != "folded" or result.stdout == b"app" + b";f" * (1 << 17) + b" 1\n"
