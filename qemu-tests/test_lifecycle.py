# SPDX-License-Identifier: GPL-2.0-only
"""Tasks that start, exec and exit, and tasks that have no user stack to walk."""

import re

import pytest
from harness import (
    INTERRUPT_ENTRY,
    MAIN,
    MARKS,
    ON_ARM64,
    QUICK,
    THREAD,
    X86_64,
    Perhaps,
    assert_chains,
    libc,
    only_on,
    system_call,
)

# Older releases of glibc call clone3() only on x86-64.
CLONES = f"{QUICK} -e 'syscalls:sys_*_clone*'"
CLONE = libc("clone3?")
# Which helpers a caller goes through depends on the release of glibc.
CLONING = [CLONE, Perhaps(libc("clone3_internal")), Perhaps(libc("clone_internal"))]


def test_pthread_create(record):
    recording = record(f"{CLONES} -- lifecycle thread 10")
    parent = [sample for sample in recording.samples if sample.tid == sample.pid]
    callers = ["create_thread", libc("pthread_create.*"), "run_thread", *MAIN]
    assert_chains(parent, minimum=20, user=[*CLONING, *callers])
    children = [sample for sample in recording.samples if sample.tid != sample.pid]
    # arm64 has no event for a child's return from the call.
    if not ON_ARM64:
        assert_chains(children, minimum=10, user=[CLONE])


def test_posix_spawn(record):
    recording = record(f"{CLONES},syscalls:sys_enter_execve -- lifecycle spawn 10")
    first = recording.samples[0].pid
    callers = [
        "__spawnix",
        *([] if ON_ARM64 else ["__spawni", libc("posix_spawn.*")]),
        "run_spawn",
        *MAIN,
    ]
    assert_chains(recording.select(pid=first), minimum=20, user=[*CLONING, *callers])
    execs = recording.select(event="syscalls:sys_enter_execve")
    assert_chains(execs, minimum=10, user=[libc("execve"), "__spawni_child", THREAD[-1]])


def test_vfork_keeps_its_return_address_in_a_register(record):
    call = "clone" if ON_ARM64 else "vfork"
    recording = record(f"{QUICK} -e syscalls:sys_enter_{call} -- lifecycle vfork 10")
    assert_chains(recording.samples, minimum=10, user=[libc("vfork"), "run_vfork", *MAIN])


@pytest.mark.quick
def test_a_vfork_child_whose_stack_the_parent_takes_back(record):
    """No table is loaded yet, so the first walk runs after exec has let the parent go."""
    recording = record(f"{QUICK} -e syscalls:sys_enter_execve -- env lifecycle vfork 10")
    samples = recording.select(comm="lifecycle")
    assert_chains(samples, minimum=10, user=["replace_program", "run_vfork", *MAIN])
    assert recording.summary["counters"]["deferrals"] > 0


def test_a_vfork_child_is_not_walked_once_its_parent_is_awake(record):
    """exec takes the old address space's lock just after it has woken the parent."""
    recording = record(f"{QUICK} -e mmap_lock:mmap_lock_acquire_returned -- lifecycle vfork 10")
    late = recording.select(comm="lifecycle", through="begin_new_exec")
    assert_chains(late, minimum=10, user=[], ending="exited")


def assert_old_chain_or_exited(samples, chain):
    """The old program's chain as long as its stack exists, and `exited` from then on."""
    whole = [sample for sample in samples if sample.user_ending == "complete"]
    assert_chains(whole, minimum=1, user=chain)
    assert_chains(samples[len(whole) :], minimum=1, user=[], ending="exited")


@pytest.mark.smoke
@pytest.mark.quick
def test_events_inside_execve(record):
    events = "kmem:mm_page_alloc,kmem:kmem_cache_alloc,sched:sched_process_exec"
    recording = record(f"{QUICK} -e {events} -- env lifecycle exec")
    *_, began, ended = recording.select(event="sched:sched_process_exec")
    inside = [
        sample
        for sample in recording.samples
        if began.time < sample.time < ended.time
        and system_call("execve") in sample.kernel_names
        and not any(name.startswith(INTERRUPT_ENTRY) for name in sample.kernel_names)
        and sample.user_names != ["_start"]
    ]
    assert_old_chain_or_exited(inside, ["replace_program", "run_exec", *MAIN])


@pytest.mark.smoke
@pytest.mark.quick
def test_events_inside_exit_group(record):
    events = "syscalls:sys_enter_exit_group,mmap:exit_mmap,sched:sched_process_exit"
    samples = record(f"{QUICK} -e {events} -- env lifecycle exit").in_phase
    assert_old_chain_or_exited(samples, ["run_exit", *MAIN])


def test_the_main_thread_exits_first(record):
    samples = record(f"{MARKS} -- lifecycle orphan 10").samples
    assert_chains(samples, minimum=10, user=["survivor", *THREAD])


@pytest.mark.not_on("debug")
def test_1000_short_processes_from_new_binaries(record):
    # All have one layout, so a stale cache would show.
    samples = record(f"{MARKS} -- setarch -R lifecycle many 1000", timeout=1200).samples
    assert len(samples) == 1000
    assert [sample.user[0].file for sample in samples] == [f"/tmp/copy-{n}" for n in range(1000)]
    assert_chains(samples[::4], minimum=250, user=["construct", *MAIN[2:]])
    del samples[::4]
    assert_chains(samples, minimum=750, user=["run_mark", *MAIN])


@only_on(X86_64, "there is no compiler for 32-bit ARM here")
def test_a_32_bit_process(record):
    recording = record(f"{QUICK} -e raw_syscalls:sys_enter -- plain-32-bit")
    kernel = [..., re.compile("entry_(SYSENTER|SYSCALL|INT80)_compat.*|asm_int80_emulation")]
    assert_chains(recording.samples, minimum=5, kernel=kernel, user=[], ending="32-bit task")


def test_an_io_uring_worker(record):
    recording = record(f"{QUICK} -- lifecycle io_uring 1000")
    samples = recording.select(through="io_sq_thread")
    kernel = [..., "io_sq_thread", "ret_from_fork", ...]
    assert_chains(samples, minimum=100, kernel=kernel, user=[])
    assert recording.summary["user_endings"]["none"] >= len(samples)


@only_on(X86_64, "arm64 has no tracepoint there")
def test_an_event_after_the_last_look_at_task_work(record):
    """This one fires on the very way out, so its deferred walk must not wait for the next entry."""
    event = "x86_fpu:x86_fpu_regs_activated"
    recording = record(f"{QUICK} -e {event} -- paging fork 20")
    samples = recording.select(through="mark_in_children")
    chain = ["mark_in_children", *["descend"] * 300, "diver", *THREAD]
    assert_chains(samples, minimum=20, user=chain)
    assert len({sample.pid for sample in samples}) == 21
    assert all(sample.user_ending == "complete" for sample in recording.samples)
