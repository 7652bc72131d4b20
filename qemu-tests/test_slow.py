# SPDX-License-Identifier: GPL-2.0-only
"""record --slow: each test asserts the slow spans, and that the fast ones are only counted."""

import re
import signal

import pytest
from harness import (
    ANY,
    MAIN,
    POLL,
    PROGRAMS,
    QUICK,
    SYSCALL,
    THREAD,
    assert_balanced,
    assert_exactly,
    system_call,
)

SLOW = PROGRAMS / "slow"
PARAMETERS = "/sys/module/cctrace_test/parameters"
# In milliseconds. What takes longer than the limit is asked to take this long.
LONG = 800
OPTIONS = f"{QUICK} --min-time {LONG - 50}"
ECHO = [..., "__libc_start_call_main", ANY, ANY]


def slow_spans(recording):
    assert_balanced(recording)
    assert all(sample.period >= (LONG - 50) * 10**6 for sample in recording.samples)
    return recording.samples


def count_fast(recording):
    return [thread["fast"] for thread in recording.report()["spans"]["threads"]]


def field(samples, name):
    return [sample.fields[name] for sample in samples]


@pytest.mark.smoke
def test_slow_system_calls_of_two_threads(record):
    recording = record(f"{OPTIONS} --check-unwinder --slow syscalls:{POLL} -- slow syscalls {LONG}")
    spans = slow_spans(recording)
    assert_exactly(spans, 2, kernel=[], user=["naps", "one_nap_in_ten", *THREAD])
    assert {span.event for span in spans} == {f"slow:syscalls:{POLL}"}
    assert len({span.tid for span in spans}) == 2
    assert {(span.fields["nfds"], span.fields["ret"]) for span in spans} == {("1", "0")}
    assert count_fast(recording) == [9, 9]
    assert recording.report("--histogram")["histograms"][0]["count"] == 20
    counters = recording.summary["counters"]
    assert counters["user_checked"] + counters["deferrals"] <= 2, "a fast call was walked"


def test_the_longest_of_all_system_calls_selects_its_wait(record):
    recording = record(f"{OPTIONS} --slow syscalls --off-cpu -- slow syscalls {LONG}")
    assert not recording.select(event="cpu-clock")
    longest = recording.report("--longest", "-e", POLL)["longest"]
    assert len(longest) == 2 and longest[0]["duration"] >= longest[1]["duration"]
    select = ["--tid", str(longest[0]["tid"]), "--time", longest[0]["time"]]
    waits = recording.read_samples("-e", "off-cpu", "--where", "duration > 500ms", *select)
    kernel = ["__schedule", ..., system_call(POLL), ..., *SYSCALL]
    assert_exactly(waits, 1, kernel=kernel, user=["naps", "one_nap_in_ten", *THREAD])


def test_a_filter_chooses_among_begins(record):
    only = "--slow 'syscalls:p*' --filter 'nfds == 0'"
    recording = record(f"{OPTIONS} {only} -- slow syscalls {LONG}")
    assert not recording.samples and count_fast(recording) == [9, 9]


def test_an_exec_has_the_chain_of_its_begin(record):
    recording = record(f"{QUICK} --min-time 0 --slow syscalls:execve -- leaky family")
    assert_exactly(recording.samples, 1, kernel=[], user=[..., "family", *MAIN])
    assert field(recording.samples, "ret") == ["0"]


@pytest.mark.smoke
@pytest.mark.quick
def test_a_function_that_recurses_throws_and_jumps(record):
    probe = f"'uprobe:{SLOW}:work depth=$arg2:s64'"
    recording = record(f"{OPTIONS} --slow {probe} -- slow calls {LONG}")
    assert recording.stdout == "caught\n"
    spans = slow_spans(recording)
    assert field(spans, "depth") == ["2", "1", "0", "0"]
    assert field(spans, "retval") == ["2", "1", "0", "77"]
    for span, depth in zip(spans, [1, 2, 3, 1]):
        assert_exactly([span], 1, kernel=[], user=[*["work"] * depth, "calls", *MAIN])
    assert count_fast(recording) == [2]
    assert recording.summary["counters"]["spans_abandoned"] == 2


def test_a_function_that_ends_in_a_library(record):
    recording = record(f"{OPTIONS} --slow uprobe:{SLOW}:ends_in_libc -- slow tail_calls {LONG}")
    assert_exactly(slow_spans(recording), 1, kernel=[], user=["ends_in_libc", "tail_calls", *MAIN])
    assert count_fast(recording) == [1]


def test_only_the_traced_process_gets_a_functions_probes(guest, record):
    traced, bystander = (guest.start("exec leaky serves") for _ in range(2))
    for job in (traced, bystander):
        job.wait_for("ready")
    probe = f"uprobe:{PROGRAMS}/leaky:leaks_by_malloc"
    recording = record.start(f"{QUICK} --min-time 0 --slow {probe} -p {traced.pid}")
    for job in (traced, bystander):
        job.write(b"x")
        job.wait_for("served")
    maps = [guest.run(["cat", f"/proc/{job.pid}/maps"]).stdout for job in (traced, bystander)]
    assert_exactly(recording.stop().samples, 1, user=["leaks_by_malloc", "serves", *MAIN])
    assert ["[uprobes]" in text for text in maps] == [True, False]


def test_a_killed_client_leaves_no_probe_armed(guest, record):
    """A kprobe's definition stays, disabled, until the next recording."""
    kprobes = "grep vfs_read /sys/kernel/debug/kprobes/list | grep -cv DISABLED"
    job = guest.start("exec leaky serves")
    job.wait_for("ready")
    spans = f"--slow kprobe:vfs_read --slow uprobe:{PROGRAMS}/leaky:leaks_by_malloc"
    recording = record.start(f"{QUICK} --max-spans 4K {spans} --leaks malloc -p {job.pid}")
    assert int(guest.run(kprobes).stdout) > 0
    recording.job.signal(signal.SIGKILL)
    recording.job.wait(check=False)
    guest.unload_module()
    assert int(guest.run(kprobes, check=False).stdout) == 0
    job.write(b"x")
    job.wait_for("served")
    assert "[uprobes]" not in guest.run(["cat", f"/proc/{job.pid}/maps"]).stdout
    guest.load_module()
    record(f"{QUICK} -- true")
    assert "cctrace_probes" not in guest.run("cat /sys/kernel/tracing/dynamic_events").stdout


@pytest.mark.smoke
@pytest.mark.quick
def test_spans_that_are_open_at_the_stop(guest, record):
    both = f"--slow uprobe:{SLOW}:work --slow syscalls:{POLL}"
    recording = record.start(f"{OPTIONS} {both} -- slow never_ends 0")
    recording.job.wait_for("idling")
    recording.job.wait_for("hanging")
    guest.run(f"sleep {2 * LONG / 1000}; kill {recording.job.pid}")
    spans = slow_spans(recording.wait())
    assert set(field(spans, "open")) == {"1"}
    asleep = ["__schedule", ..., system_call(POLL), ..., *SYSCALL]
    hanging = [span for span in spans if span.pid == span.tid]
    assert_exactly(hanging, 2, kernel=asleep, user=["naps", "work", "never_ends", *MAIN])
    idling = [span for span in spans if span.pid != span.tid]
    assert_exactly(idling, 1, kernel=asleep, user=["naps", "idles_after_a_throw", *THREAD])
    assert idling[0].event == f"slow:syscalls:{POLL}"
    assert "still open" in recording.read("report", "--longest")


@pytest.mark.smoke
@pytest.mark.parametrize("fetch", ["", "depth=$arg1:s64"], ids=["plain", "with_fields"])
def test_a_kernel_function_that_recurses(record, test_module, fetch):
    probe = f"'kprobe:test_descend {fetch}'"
    writes = f"echo 0 >{PARAMETERS}/descend; echo {LONG} >{PARAMETERS}/descend"
    recording = record(f"{OPTIONS} --slow {probe} -- bash -c '{writes}'")
    spans = slow_spans(recording)
    assert [span.text for span in spans] == [
        f"depth={depth} " * bool(fetch) + f"retval={depth} open=0" for depth in (2, 1, 0)
    ]
    for depth, span in enumerate(spans, 1):
        kernel = [*["test_descend"] * depth, "act_on_write", ..., *SYSCALL]
        assert_exactly([span], 1, kernel=kernel, user=ECHO)
    assert count_fast(recording) == [3]


@pytest.mark.smoke
def test_a_contended_lock(kernel, record, test_module):
    held = "grep -q msleep /proc/$!/stack"
    writes = f"echo {4 * LONG} >{PARAMETERS}/hold_mutex & until {held}; do :; done"
    recording = record(
        f"{OPTIONS} --slow locks -- bash -c '{writes}; echo 0 >{PARAMETERS}/hold_mutex'"
    )
    spans = [span for span in slow_spans(recording) if "hold_mutex" in span.kernel_names]
    assert_exactly(spans, 1, kernel=[..., "hold_mutex", "act_on_write", ..., *SYSCALL], user=ECHO)
    name = "test_mutex" if kernel.has("KALLSYMS_ALL") else spans[0].fields["lock_addr"]
    assert spans[0].fields["lock"] == name
    assert spans[0].fields["kind"] in ("mutex", "rt-mutex")


@pytest.mark.smoke
def test_block_requests_have_the_chain_of_their_submitter(guest, kernel, record):
    if not kernel.has("BLK_DEV_NULL_BLK"):
        pytest.skip("this kernel has no null_blk")
    guest.run("modprobe null_blk nr_devices=1 irqmode=2 completion_nsec=20000000")
    guest.run("echo mq-deadline >/sys/block/nullb0/queue/scheduler")
    recording = record(f"{QUICK} --slow block -- slow reads_disk")
    guest.run("rmmod null_blk")
    kernel = ["blk_mq_submit_bio", ..., "blkdev_read_iter", ..., *SYSCALL]
    assert_exactly(recording.samples, 2, kernel=kernel, user=["reads_disk", *MAIN])
    assert [span.text for span in recording.samples] == [
        f"disk=nullb0 operation=READ sector={sector} bytes=8192 error=0 open=0"
        for sector in (0, 16)
    ]
    assert all(span.period >= 20 * 10**6 for span in recording.samples)


@pytest.mark.parametrize("mode, key, job", [("queries", "", "2"), ("jobs", "@arg1", "1")])
def test_two_markers(record, mode, key, job):
    pair = f"usdt:{SLOW}:shop:start..usdt:{SLOW}:shop:done{key}"
    recording = record(f"{OPTIONS} --slow {pair} -- slow {mode} {LONG}")
    spans = slow_spans(recording)
    assert_exactly(spans, 1, kernel=[], user=["starts", mode, *MAIN])
    assert spans[0].text == f"arg1={job} end_arg1={job} arg2=5 open=0"
    assert count_fast(recording) == [2 if mode == "queries" else 1]


def test_two_kernel_events_of_different_tasks(record):
    pair = "sched:sched_process_fork..sched:sched_process_exit@child_pid=pid"
    recording = record(f"{OPTIONS} --slow {pair} -- bash -c 'sleep {LONG / 1000}; :'")
    spans = slow_spans(recording)
    assert_exactly(spans, 1, kernel=["kernel_clone", ..., *SYSCALL], user=ECHO)
    assert (spans[0].fields["comm"], spans[0].fields["pid"]) == (
        "sleep",
        spans[0].fields["child_pid"],
    )


@pytest.mark.parametrize(
    "what, message",
    [
        ("fsync", "is no span"),
        ("kprobe:vfs_read+4", "leave the offset out"),
        ("syscalls:fsink", "did you mean"),
        ("syscalls:exit_group", "never return"),
        ("cpu-clock..sched:sched_switch", "cannot begin or end a span"),
        ("sched:sched_waking..sched:sched_switch@nope", "no number field 'nope'"),
    ],
)
def test_a_bad_span_gets_one_line(record, what, message):
    recording = record(f"--slow {what} -- true", check=False)
    assert recording.status == 1 and re.fullmatch(f"cctrace: .*{message}.*\n", recording.stderr)
