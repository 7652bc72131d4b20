# SPDX-License-Identifier: GPL-2.0-only
"""What the module does to save work gives the same samples as the long way."""

import pytest
from harness import ANY, MAIN, MARKS, NUMBERS, QUICK, assert_chains, libc

REPEATS = 20
INSIDE = ["marks", "descend", "descend", "repeat"]
OUTSIDE = ["changes", *MAIN]


def assert_like_a_plain_walk(recording, minimum):
    counters = recording.summary["counters"]
    assert counters["user_checked"] >= minimum and counters["user_mismatches"] == 0


@pytest.mark.smoke
@pytest.mark.parametrize("check", ["", "--check-unwinder"])
def test_remembered_chains_notice_every_change(record, check):
    recording = record(f"{MARKS} {check} -- depths changes 6")
    samples = iter(recording.samples)
    for number in range(6):
        for chain in (
            [*INSIDE, "left", *OUTSIDE],
            [*INSIDE, "right", *OUTSIDE],
            ["marks", *["descend"] * (1 + number % 3), *OUTSIDE],
            [*INSIDE, "jumps_out", *OUTSIDE],
            [*INSIDE, "in_handler", ..., libc("raise"), *OUTSIDE],
            [*INSIDE, "in_fiber" if number % 2 else "left", ANY],
        ):
            assert_chains([next(samples) for _ in range(REPEATS)], minimum=REPEATS, user=chain)
    assert_like_a_plain_walk(recording, 500 if check else 0)


def test_a_walk_does_not_need_the_page_of_the_stack_pointer(record, timer_rate):
    events = f"{MARKS},cpu-clock {timer_rate}"
    recording = record.until(900, f"{events} --check-unwinder -- depths hollow 99000")
    assert_chains(recording.in_phase, minimum=200, user=["hollow", *MAIN])
    assert_like_a_plain_walk(recording, 200)


@pytest.mark.not_on("debug")
def test_remembered_chains_in_a_program_that_loads_libraries(record):
    imports = "/usr/bin/python3 -c 'import ctypes, _ctypes, json, ssl, sqlite3;"
    imports += (
        ' [_ctypes.dlclose(_ctypes.dlopen(n)) for n in ["libgmp.so.10", "libdw.so.1"] * 30]\''
    )
    events = "-e cpu-clock,kmem:mm_page_alloc,syscalls:sys_enter_mmap"
    assert_like_a_plain_walk(record(f"{QUICK} {events} --check-unwinder -- {imports}"), 1000)


@pytest.mark.smoke
def test_system_calls_have_the_fields_that_the_kernel_gives_them(record):
    both = "-e syscalls:sys_enter_mmap,syscalls:sys_exit_mmap,raw_syscalls:sys_enter"
    recording = record(f"{QUICK} {both},raw_syscalls:sys_exit -- env true")

    def of(event):
        mmap = f"NR {NUMBERS['mmap']} "
        return [s for s in recording.select(event=event) if "raw" not in event or mmap in s.text]

    raw = [
        sample.text.split("(")[1].strip(")").split(", ") for sample in of("raw_syscalls:sys_enter")
    ]
    ours = [sample.fields.values() for sample in of("syscalls:sys_enter_mmap")]
    assert len(ours) >= 3
    assert [[int(word, 16) for word in call] for call in ours] == [
        [int(word, 16) for word in call] for call in raw
    ]
    assert [int(sample.text, 16) for sample in of("syscalls:sys_exit_mmap")] == [
        int(sample.text.split()[-1]) for sample in of("raw_syscalls:sys_exit")
    ]


@pytest.mark.smoke
@pytest.mark.quick
def test_a_short_wait_is_not_walked(record):
    recording = record(f"{QUICK} -F 1 --check-unwinder --min-wait 1s -- waits naps 200")
    assert recording.select(event="off-cpu")
    assert recording.summary["counters"]["checked"] < 50


@pytest.mark.smoke
def test_a_wait_that_is_open_at_the_stop_has_its_chain(guest, record):
    job = guest.start("read line; exec sleep 1000")
    recording = record.start(f"{QUICK} --min-wait 300ms -p {job.pid}")
    job.write(b"\n")
    guest.run(f"until grep -q nanosleep /proc/{job.pid}/stack; do sleep 0.1; done; sleep 0.5")
    last = recording.stop().select(event="off-cpu", comm="sleep")[-1:]
    kernel = ["__schedule", ..., "do_nanosleep", ...]
    assert_chains(last, minimum=1, kernel=kernel, user=[..., libc("nanosleep"), ..., MAIN[2], ANY])


@pytest.mark.not_on("debug")
def test_cached_tables_give_the_same_chains(guest, record):
    def record_and_check():
        recording = record(f"{MARKS} --cache /tmp/cache -- depths changes 1")
        assert_chains(
            recording.samples[:REPEATS], minimum=REPEATS, user=[*INSIDE, "left", *OUTSIDE]
        )
        return guest.run("stat -c %y /tmp/cache/pieces-0").stdout

    written = record_and_check()
    assert record_and_check() == written, "a piece was compiled again"
    guest.run("cd /tmp/cache; truncate -s 0 pieces-0")
    damaged = guest.run("stat -c %y /tmp/cache/pieces-0").stdout
    assert record_and_check() != damaged
    guest.run("rm -r /tmp/cache")
