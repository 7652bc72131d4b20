# SPDX-License-Identifier: GPL-2.0-only
"""Choosing what to record: each test asserts what is kept, and what is left out."""

import re

import pytest
from harness import (
    MAIN,
    MARKS,
    PROGRAMS,
    QUICK,
    SYSCALL,
    assert_balanced,
    assert_chains,
    assert_exactly,
    libc,
    needs_watchpoints,
    system_call,
)

AIMED = PROGRAMS / "aimed"
WRITE = f"{QUICK} -e syscalls:sys_enter_write"
LARGE = ["write_large", "writes", *MAIN]
MISSING = ["open_missing", "opens", *MAIN]


def table(recording, *options):
    """The weight of each value in a report with one table."""
    rows = re.findall(r"^ +([\d,]+) +[\d.]+%  (.*)$", recording.read("report", *options), re.M)
    return {value: int(weight.replace(",", "")) for weight, value in rows}


def address_of(guest, symbol):
    return int(guest.run(f"nm {AIMED} | grep ' {symbol}$'").stdout.split()[0], 16)


@pytest.mark.smoke
@pytest.mark.quick
def test_a_filter_keeps_some_and_counts_the_rest(record):
    recording = record(f"{WRITE} --filter 'count == 777 && comm ~ \"aim*\"' -- aimed writes 10")
    assert_exactly(recording.samples, 10, user=LARGE)
    assert_balanced(recording)
    assert (recording.summary["counters"]["filtered"], recording.summary["lost"]) == (20, 0)


def test_a_filter_is_for_the_event_before_it(record):
    exits = "-e syscalls:sys_exit_write --filter 'ret < 777' --filter 'ret & 1'"
    recording = record(f"{WRITE} --filter 'count > 1' {exits} -- aimed writes 10")
    assert_exactly(recording.select(event="syscalls:sys_enter_write"), 10, user=LARGE)
    small = ["write_small", *LARGE[1:]]
    assert_exactly(recording.select(event="syscalls:sys_exit_write"), 20, user=small)


def test_a_filter_on_text_of_any_length(record):
    exec_of = "-e sched:sched_process_exec --filter 'filename ~ \"*/t[q-s]ue\"'"
    samples = record(f"{QUICK} {exec_of} -- sh -c '/bin/false; /bin/true'").samples
    assert [sample.fields["filename"] for sample in samples] == ["/bin/true"]


def test_a_bad_filter_gets_one_line(record):
    recording = record(f"{WRITE} --filter 'size > 1' -- true", check=False)
    (line,) = recording.stderr.splitlines()
    assert recording.status == 1 and "'<HERE>size > 1'" in line and "fd, buf, count" in line


@pytest.mark.smoke
def test_a_kprobes_arguments(record):
    probe = "-e 'kprobe:vfs_write size=$arg3:u64' --filter 'size > 100'"
    recording = record(f"{QUICK} {probe} -- aimed writes 10")
    assert_exactly(recording.samples, 10, kernel=["vfs_write", ..., *SYSCALL], user=LARGE)
    assert table(recording, "--weight", "size", "--by", "event") == {"kprobe:vfs_write": 7770}


def test_the_kernels_complaint_about_an_argument_is_passed_on(record):
    recording = record("-e 'kprobe:vfs_write size=%nope' -- true", check=False)
    assert recording.status == 1 and "'size=%nope': Invalid register name" in recording.stderr


@pytest.mark.smoke
def test_a_uprobes_arguments(record):
    probe = f"-e 'uprobe:{AIMED}:try_open path=$arg1:string serial=$arg2:u32'"
    wanted = "--filter 'path == \"/missing\" && serial >= 4'"
    recording = record(f"{QUICK} {probe} {wanted} -- aimed opens 10")
    assert_exactly(recording.samples, 6, kernel=[], user=["try_open", *MISSING])
    assert [sample.fields["serial"] for sample in recording.samples] == list("456789")


@pytest.mark.smoke
@pytest.mark.quick
def test_a_kretprobe_and_an_event_inside_it(record):
    returns = "-e kretprobe:do_sys_openat2 --filter 'retval < 0'"
    inner = "-e kprobe:path_openat"
    recording = record(f"{QUICK} {returns} {inner} -- aimed opens 10")
    failures = recording.select(comm="phase", event="kretprobe:do_sys_openat2")
    caller = [..., system_call("openat"), ..., *SYSCALL]
    assert_exactly(failures, 10, kernel=caller, user=["try_open", *MISSING])
    assert {sample.fields["retval"] for sample in failures} == {"-2"}
    inside = recording.select(comm="phase", event="kprobe:path_openat")
    through = ["path_openat", ..., "do_sys_openat2", *caller]
    assert_chains(inside, minimum=20, kernel=through, user=["try_open", ..., *MISSING[1:]])


@pytest.mark.smoke
def test_a_uretprobe_and_an_event_inside_it(record):
    returns = f"-e uretprobe:{AIMED}:try_open --filter 'retval == -ENOENT'"
    outer = f"-e uretprobe:{AIMED}:opens"
    inner = "-e syscalls:sys_exit_openat --filter 'ret < 0'"
    recording = record(f"{QUICK} {returns} {outer} {inner} -- aimed opens 10")
    assert_exactly(recording.select(event=f"uretprobe:{AIMED}:try_open"), 10, user=MISSING)
    assert_exactly(recording.select(event=f"uretprobe:{AIMED}:opens"), 1, user=MAIN)
    inside = recording.select(comm="phase", event="syscalls:sys_exit_openat")
    assert_exactly(inside, 10, user=["try_open", *MISSING])
    assert table(recording, "--comm", "phase", "--by", "field:retval") == {"ENOENT": 10}


@pytest.mark.smoke
def test_a_usdt_marker_with_a_semaphore(guest, record):
    listing = guest.run(f"cctrace list --fields usdt:{AIMED}").stdout
    assert listing.split() == [f"usdt:{AIMED}:shop:sale", "arg1", "arg2", "arg3", "arg4"]
    marker = f"-e 'usdt:{AIMED}:shop:sale item=$arg1:string' --filter 'arg2 < 0'"
    samples = record(f"{QUICK} {marker} -- aimed sales 5").samples
    assert_exactly(samples, 5, user=["sell", "sales", *MAIN])
    assert [sample.fields for sample in samples] == [
        {"arg1": sample.fields["arg1"], "arg2": "-1", "arg3": "42", "arg4": total, "item": '"pear"'}
        for sample, total in zip(samples, ["2", "4", "6", "8", "10"])
    ]


def test_the_marker_for_throw(record):
    samples = record(f"{QUICK} -e usdt:libstdc++.so.6:libstdcxx:throw -- thrower").samples
    assert_exactly(samples, 5, user=["__cxa_throw", "fail", re.compile("main.*"), *MAIN[1:]])


@pytest.mark.smoke
@pytest.mark.parametrize("access, functions", [("w", ["store"]), ("rw", ["store", "look"])])
@needs_watchpoints
def test_a_watchpoint(guest, record, access, functions):
    event = f"mem:{address_of(guest, 'watched'):#x}/8:{access}"
    samples = record(f"{QUICK} -e {event}:u -- aimed touches 10").samples
    assert_exactly(samples, 10 * len(functions), user=[re.compile("store|look"), "touches", *MAIN])
    assert [sample.user_names[0] for sample in samples] == functions * 10


@needs_watchpoints
def test_a_breakpoint_on_code(guest, record):
    samples = record(f"{QUICK} -e mem:{address_of(guest, 'look'):#x}:x -- aimed touches 10").samples
    assert_exactly(samples, 10, user=["look", "touches", *MAIN])


@pytest.mark.smoke
@needs_watchpoints
def test_a_watchpoint_on_a_kernel_symbol(record):
    setting = "/proc/sys/vm/swappiness"
    recording = record(
        f"{QUICK} -e mem:vm_swappiness:w -- sh -c 'echo $(cat {setting}) >{setting}'"
    )
    kernel = [..., "proc_sys_call_handler", ..., "vfs_write", ..., *SYSCALL]
    assert_exactly(recording.samples, 1, kernel=kernel, user=[..., libc("write"), ...])


def test_every_nth_event_weighs_for_the_others(record):
    recording = record(f"{WRITE} --filter 'count > 1' -c 10 -- taskset 1 aimed writes 105")
    assert_exactly(recording.samples, 10, user=LARGE)
    assert table(recording, "--by", "cpu") == {"0": 100}
    assert table(recording, "--weight", "count", "--by", "field:count") == {"777": 77700}


def test_one_mode_only(record):
    events = "-e cpu-clock:u,software/config=0,name=in-kernel/k -c 500000"
    recording = record(f"{QUICK} {events} -- workload syscalls 1000000")
    in_user, in_kernel = (recording.select(event=name) for name in ("cpu-clock:u", "in-kernel:k"))
    assert len(in_user) >= 10 and not any(sample.kernel for sample in in_user)
    assert len(in_kernel) >= 10 and all(sample.kernel for sample in in_kernel)
    assert {sample.period for sample in recording.samples} == {500000}


@pytest.mark.parametrize(
    "target, names",
    [
        ("-t {thread}", ["thread"]),
        ("-p {pid}", ["aimed", "thread"]),
        ("-p {pid} --children", ["aimed", "child", "thread"]),
        ("-p {pid} --children --comm 'ch?ld' --comm thread", ["child", "thread"]),
    ],
)
def test_threads_and_children(guest, record, target, names):
    job = guest.start("exec aimed family 5")
    job.wait_for("ready")
    thread = guest.run(f"ls /proc/{job.pid}/task | grep -vx {job.pid}").stdout.strip()
    recording = record.start(f"{MARKS} {target.format(pid=job.pid, thread=thread)}")
    job.write(b"x")
    samples = recording.wait().samples
    assert_chains(samples, minimum=5, user=["mark_on_input", ...])
    assert sorted(sample.comm for sample in samples) == sorted(names * 5)


@pytest.mark.parametrize("target", ["-u nobody", "--comm a-rather-long-name"])
def test_a_user_or_a_name_that_comes_later(guest, record, target):
    guest.run(f"cp {AIMED} /tmp/a-rather-long-name; cp {AIMED} /tmp/another")
    recording = record.start(f"{WRITE} --filter 'count == 777' {target}")
    guest.run("/tmp/another writes 3; setpriv --reuid nobody /tmp/a-rather-long-name writes 7")
    assert_exactly(recording.stop().samples, 7, user=LARGE)


def test_a_late_start(record):
    recording = record.launch(f"{WRITE} -D 5s -- sh -c 'aimed writes 3; read x; aimed writes 4'")
    recording.job.wait_for("Recording")
    recording.job.write(b"\n")
    assert_exactly(recording.wait().select(through="write_large"), 4, user=LARGE)


def test_events_start_and_stop_together(guest, record):
    job = guest.start("exec taskset 1 workload syscalls 2000000000")
    others = "-e 'syscalls:sys_enter_getp[!p]*'"
    events = f"-e syscalls:sys_enter_getppid {others} -e syscalls:sys_exit_getppid"
    recording = record(f"{QUICK} {events} --max-overhead 100 -p {job.pid} --duration 0.3")
    counts = table(recording, "--by", "event")
    entries, exits = (counts[f"syscalls:sys_{end}_getppid"] for end in ("enter", "exit"))
    assert entries >= 100 and abs(entries - exits) <= 1 and recording.summary["lost"] == 0


@pytest.mark.parametrize(
    "options", ["-F max -g", "-F99 -ag", "--call-graph dwarf,16384 -m 512 --all-cpus -T"]
)
def test_a_line_from_a_perf_tutorial(record, options):
    recording = record(f"{MARKS} -q {options} workload syscalls 20")
    assert recording.stderr == ""
    assert_exactly(recording.in_phase, 20, user=["syscalls", ..., *MAIN])


def test_a_drop_reason_has_its_name(guest, record):
    guest.run("busybox ip link set lo up")
    send = "bash -c 'echo x >/dev/udp/127.0.0.1/9'"
    recording = record(f"{QUICK} -e skb:kfree_skb -- {send}")
    assert table(recording, "--by", "field:reason")["NO_SOCKET"] == 1


def test_a_modules_frames_get_lines(test_module, guest, kernel, record):
    if not kernel.has("DEBUG_INFO"):
        pytest.skip("this kernel builds its modules without DWARF")
    fire = "sh -c 'echo 1 >/sys/module/cctrace_test/parameters/in_task'"
    later = record(f"{QUICK} -e cctrace_test:known_chain -- {fire}")
    assert "chain.c:" not in later.read("script", "--lines")
    later.read("symbolize", f"{test_module}/cctrace_test.ko")

    guest.run(
        f"id=$(readelf -n {test_module}/cctrace_test.ko | awk '/Build ID/ {{ print $3 }}');"
        " mount -t tmpfs none /usr/lib/debug; mkdir -p /usr/lib/debug/.build-id/${id::2};"
        f" cp {test_module}/cctrace_test.ko /usr/lib/debug/.build-id/${{id::2}}/${{id:2}}.debug"
    )
    try:
        at_once = record(f"-e cctrace_test:known_chain -- {fire}")
    finally:
        guest.run("umount /usr/lib/debug")
    for recording in (later, at_once):
        text = recording.read("script", "--lines")
        path, line = re.search(r" test_middle\+.*\n  (.*chain\.c):(\d+)", text).groups()
        assert "test_inner(" in open(path).readlines()[int(line) - 1]
        assert re.search(r"trace_known_chain\S* \(inlined\)", text)
