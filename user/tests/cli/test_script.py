# SPDX-License-Identifier: GPL-2.0-only
"""The text of `cctrace script`."""

import struct
import subprocess

import forge
import pytest
from forge import Forge, Wait, output
from harness import parse_script

FORMAT = """name: demo
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:unsigned long site;\toffset:8;\tsize:8;\tsigned:0;
\tfield:int size;\toffset:16;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:1;

print fmt: """


def record_of(size, site=0, path=b"/a", where=None):
    where = (len(path) + 1) << 16 | 24 if where is None else where
    return struct.pack("<8xQiI", site, size, where) + path + b"\0"


@pytest.fixture
def made(tmp_path):
    return Forge(tmp_path / "test.data")


def script(made, *arguments):
    return output("script", "-i", made.finish(), *arguments)


def fields(made, printing, *records):
    event = made.event("demo:demo", forge.TRACEPOINT, FORMAT + printing + "\n")
    kernel = made.half("alloc", file=Forge.VMLINUX)
    for record in records:
        made.sample(kernel=kernel, event=event, fields=record)
    return [sample.text for sample in parse_script(script(made))]


def test_every_kind_of_frame(made):
    source = [("_ZN2ns5innerEi", "/src/a.h", 3), ("_ZN2ns4workEv", "/src/a.cpp", 40)]
    user = made.half(
        made.frame("", made.file("/lib/libz.so.1")),
        made.frame("caller", guessed=True),
        made.frame("_ZN2ns4workEv", source=source),
        ending=forge.DEPTH_LIMIT,
    )
    kernel = made.half("vfs_read", file=Forge.VMLINUX, ending=forge.BAD_FRAME)
    made.sample(user, kernel, time=12_000_345_678)
    path = made.finish()
    lines = [
        "app   100/101   [001]    12.000345:    1000000 cpu-clock: ",
        "\tffffffff81000410 vfs_read+0x10 ([kernel.kallsyms])",
        "\t               0 [incomplete: bad frame] ([unknown])",
        "\t             310 ns::inner+0x10 (inlined)",
        "  /src/a.h:3",
        "\t             310 ns::work+0x10 (/usr/bin/app)",
        "  /src/a.cpp:40",
        "\t             210 caller [guessed]+0x10 (/usr/bin/app)",
        "\t             110 [unknown] (/lib/libz.so.1)",
        "\t               0 [incomplete: depth limit] ([unknown])",
        "",
    ]
    assert output("script", "-i", path, "--lines").splitlines() == lines
    lines = [line for line in lines if "/src/" not in line]
    assert output("script", "-i", path).splitlines() == lines
    lines = [line for line in lines if "(inlined)" not in line]
    assert output("script", "-i", path, "--no-inline").splitlines() == lines


def test_samples_come_in_time_order_and_pass_the_filters(made):
    other = made.thread("other", 200, 201)
    for second, thread in [(3, 0), (1, other), (2, 0)]:
        made.sample(made.half(f"f{second}"), time=second * 10**9, thread=thread)
    path = made.finish()

    def leaves(*arguments):
        return [s.user_names[0] for s in parse_script(output("script", "-i", path, *arguments))]

    assert leaves() == ["f1", "f2", "f3"]
    assert leaves("--comm", "app") == ["f2", "f3"]
    assert leaves("--tid", "201") == leaves("--symbol", "f1") == ["f1"]
    assert leaves("--time", "@1.5,@2.5") == ["f2"]


def test_a_deferred_half_is_joined_or_said_to_be_lost(made):
    made.add(forge.Chunk.RESULTS, 1, made.half("main", "work"))
    made.sample((forge.DEFERRED, 1))
    made.sample((forge.DEFERRED, 2))
    chains = [(s.user_names, s.user_ending) for s in parse_script(script(made))]
    assert chains == [(["work", "main"], "complete"), ([], "result lost")]


def test_waits_and_their_wakers(made):
    event = made.event("off-cpu", forge.OFF_CPU)
    waker = (1, made.thread("the writer", 200, 201), forge.NO_HALF, made.half("main", "write"))
    wait = Wait(forge.UNINTERRUPTIBLE, 1_000_000, waker)
    made.sample(made.half("main", "read"), time=10**9, event=event, period=5_000_000, wait=wait)
    made.sample(made.half("main", "spin"), time=1_002_000_000)
    path = made.finish()

    assert len(parse_script(output("script", "-i", path))) == 2
    blocked, _, woke = parse_script(output("script", "-i", path, "--wakers"))
    assert blocked.text == (
        "state=uninterruptible duration_ns=5000000 runnable_ns=1000000"
        r" waker=the\x20writer waker_pid=200 waker_tid=201"
    )
    assert (woke.comm, woke.event, woke.time) == ("the writer", "waker", 1.004)
    assert woke.text == "woken=app woken_pid=100 woken_tid=101"
    assert woke.user_names == ["write", "main"]


def test_fields_are_printed_as_the_kernel_would(made):
    printing = '"site=%pS size=%d path=%s", (void *)REC->site, REC->size, __get_str(path)'
    known, unknown = 0xFFFFFFFF81000110, 0xFFFFFFFF81000180
    assert fields(made, printing, record_of(-5, known, b"/a\n\x1b"), record_of(1, unknown)) == [
        r"site=alloc+0x10 size=-5 path=/a\x0a\x1b",
        "site=0xffffffff81000180 size=1 path=/a",
    ]


@pytest.mark.parametrize(
    "printing",
    [
        '"%d", no_such_function(REC->size)',
        '"%d", 10 / REC->site',
        '"%s", __print_hex(__get_str(path), REC->size)',
        '"%s", __print_symbolic(REC->size, { 1 / 0, "x" })',
        '"%d", ' + "(" * 30_000 + "1",
        '"%' + "9" * 9 + 'd", REC->size',
        '"%*d", REC->size, REC->size',
    ],
    ids=["function", "division", "overrun", "constant", "nesting", "width", "width field"],
)
def test_fields_that_cannot_be_printed_are_listed(made, printing):
    (text,) = fields(made, printing, record_of(1_000_000_000))
    assert text.endswith("size=1000000000 path=/a") and len(text) < 100


def test_a_division_by_a_field_fails_only_where_that_is_zero(made):
    texts = fields(made, '"ratio=%d", 10 / REC->size', record_of(2), record_of(0), record_of(5))
    assert texts == ["ratio=5", "site=0x0 size=0 path=/a", "ratio=2"]


def test_a_record_that_is_short_or_points_outside_itself_shows_nothing_else(made):
    records = record_of(1, path=b"secret"), record_of(2, where=0xFFFF_FFFF), b"\1"
    texts = fields(made, '"%d %s.", REC->size, __get_str(path)', *records)
    assert texts == ["1 secret.", "2 .", "0 ."]


def test_a_recording_may_come_through_a_pipe(made):
    made.sample(made.half("main"))
    path = made.finish()
    piped = forge.run("script", "-i", "-", input=path.read_bytes())
    assert piped.stdout.decode() == output("script", "-i", path) != ""


def test_an_output_that_is_full_is_an_error(made):
    made.sample(made.half("main"))
    with open("/dev/full", "w") as full:
        command = [forge.CCTRACE, "script", "-i", made.finish()]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "cctrace: cannot write the output: No space left on device\n"
