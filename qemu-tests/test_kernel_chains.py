# SPDX-License-Identifier: GPL-2.0-only
"""The kernel half: where it starts, what it crosses, and how it is named."""

import re

import pytest
from harness import (
    ANY,
    MARKS,
    QUICK,
    SYSCALL,
    assert_balanced,
    assert_chains,
    describe,
    libc,
    matches,
    workload_chain,
)

TRACING = "/sys/kernel/tracing"
KNOWN = f"{QUICK} --check-unwinder -e cctrace_test:known_chain"
FIRE = ["test_inner", "test_middle", "test_outer", "test_fire"]
IN_WRITE = ["fire_on_write", "param_attr_store", ..., "vfs_write", "ksys_write", ..., *SYSCALL]
KTHREAD = ["kthread", "ret_from_fork", ...]
ALLOCATOR = re.compile(r"__alloc_pages(_noprof)?")
# The kernel's sources share these with nothing else.
MACHINERY = re.compile(r"cct_.*|on_overflow|perf_.*|__perf_.*|__traceiter_.*")


def fire(context, times=20):
    return f"sh -c 'echo {times} >/sys/module/cctrace_test/parameters/in_{context}'"


def assert_checked(recording, minimum):
    counters = recording.summary["counters"]
    assert counters["checked"] >= minimum and counters["check_mismatches"] == 0


@pytest.fixture
def tracing(guest):
    """Runs a line in tracefs, and puts back what it may have changed."""
    guest.run(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
    yield lambda line: guest.run(f"cd {TRACING}; {line}")
    guest.run(
        f"cd {TRACING}; echo nop >current_tracer; echo 0 >events/enable;"
        " : >set_ftrace_filter; : >kprobe_events"
    )


@pytest.mark.quick
def test_page_allocations_under_poll(record):
    recording = record(f"{QUICK} --check-unwinder -e kmem:mm_page_alloc -- workload polls 50")
    samples = recording.select(through="__pollwait")
    allocating = [ALLOCATOR, ..., re.compile("(__)?get_free_pages.*"), "__pollwait"]
    kernel = [*allocating, ..., "pipe_poll", "do_sys_poll", ..., "__x64_sys_poll", ..., *SYSCALL]
    assert_chains(samples, minimum=50, kernel=kernel, user=[libc("poll"), *workload_chain("polls")])
    assert len({tuple(sample.kernel_names) for sample in samples}) == 1
    assert {sample.fields["order"] for sample in samples} == {"0"}
    assert_checked(recording, 50)


@pytest.mark.quick
def test_a_page_fault(record):
    recording = record(f"{QUICK} --check-unwinder -e kmem:mm_page_alloc -- workload faults 200")
    kernel = [ALLOCATOR, ..., "handle_mm_fault", ..., "exc_page_fault", "asm_exc_page_fault"]
    samples = [sample for sample in recording.samples if sample.user_names[:1] == ["faults"]]
    assert_chains(samples, minimum=200, kernel=kernel, user=workload_chain("faults"))
    assert_checked(recording, 200)


def test_a_system_call_event_has_no_kernel_half(record):
    recording = record(f"{MARKS} -- workload syscalls 2000")
    assert_chains(recording.samples, minimum=2000, user=workload_chain("syscalls"))
    assert recording.summary["kernel_endings"] == {"none": 2000}
    assert_balanced(recording)


@pytest.mark.quick
def test_a_modules_event_in_a_task_a_worker_and_an_interrupt(test_module, guest, record):
    recording = record.start(f"{KNOWN} -a")
    for context in ("task", "worker", "interrupt"):
        guest.run(fire(context))
    samples = recording.stop().samples
    assert [int(sample.fields["serial"]) for sample in samples] == [*range(20)] * 3
    assert {sample.kernel[0].file for sample in samples} == {"[cctrace_test]"}

    writing = [libc("write"), ...]
    assert_chains(samples[:20], minimum=20, kernel=[*FIRE, *IN_WRITE], user=writing)
    in_worker = [
        *FIRE,
        "fire_in_worker",
        re.compile("process_.*works?"),
        ...,
        "worker_thread",
        *KTHREAD,
    ]
    assert_chains(samples[20:40], minimum=20, kernel=in_worker, user=[])
    entry = ["sysvec_irq_work", "asm_sysvec_irq_work"]
    in_interrupt = [*FIRE, "fire_in_interrupt", ..., *entry, ..., *IN_WRITE]
    assert_chains(samples[40:], minimum=20, kernel=in_interrupt, user=writing)
    assert_checked(recording, 60)


def test_code_without_unwind_data_is_not_taken_for_a_root(test_module, kernel, record):
    if not kernel.has("UNWINDER_ORC"):
        pytest.skip("this kernel does not use unwind data")
    samples = record(f"{KNOWN} -- {fire('opaque_code')}").samples
    chains = [(sample.kernel_names, sample.kernel_ending) for sample in samples]
    assert chains == [([*FIRE, "test_fire_opaquely"], "no unwind data")] * 20


def test_a_second_probe_on_the_tracepoint_adds_no_frame(test_module, tracing, record):
    tracing("echo 1 >events/cctrace_test/enable")
    recording = record(f"{KNOWN} -- {fire('task')}")
    assert_chains(recording.samples, minimum=20, kernel=[*FIRE, *IN_WRITE])


def test_the_modules_own_probe_adds_no_frame(record):
    recording = record(f"{QUICK} --off-cpu -e sched:sched_switch -- workload ping_pong 200")
    kernel = ["__schedule", ..., "pipe_read", ..., *SYSCALL]
    for event in ("off-cpu", "sched:sched_switch"):
        samples = recording.select(event=event, through="pipe_read")
        assert_chains(samples, minimum=50, kernel=kernel, user=workload_chain("ping_pong"))


@pytest.mark.quick
def test_kprobes_at_each_instruction_and_at_the_return(test_module, kernel, tracing, record):
    if not kernel.has("KPROBE_EVENTS"):
        pytest.skip("this kernel has no kprobe events")
    # The kernel refuses an offset inside an instruction.
    tracing(
        "for at in {0..15}; do"
        "  echo p:each/at_$at cctrace_test:test_middle+$at >>kprobe_events 2>/dev/null; "
        "done; echo r:probe/back cctrace_test:test_outer >>kprobe_events"
    )
    samples = record(f"{QUICK} -e 'each:*' -- {fire('task', 5)}").samples
    assert len({sample.event for sample in samples}) >= 3
    if kernel.has("UNWINDER_ORC"):
        assert_chains(samples, minimum=15, kernel=[*FIRE[1:], *IN_WRITE])
    for sample in samples:
        assert sample.kernel_names[1] == "test_outer" or sample.kernel[1].guessed
    samples = record(f"{QUICK} -e probe:back -- {fire('task')}").samples
    assert_chains(samples, minimum=20, kernel=["test_fire", *IN_WRITE])


@pytest.mark.quick
@pytest.mark.parametrize(
    "option, setup",
    [
        ("KRETPROBES", "echo r:back cctrace_test:test_middle >kprobe_events; echo 1 >{probes}"),
        ("FUNCTION_GRAPH_TRACER", "echo {ours} >set_ftrace_filter; echo {graph} >current_tracer"),
    ],
    ids=["kretprobe", "function_graph"],
)
def test_replaced_return_addresses(test_module, kernel, tracing, record, option, setup):
    if not kernel.has(option):
        pytest.skip(f"this kernel has no {option}")
    ours = "test_middle test_outer"
    tracing(setup.format(probes="events/kprobes/enable", ours=ours, graph="function_graph"))
    recording = record(f"{KNOWN} -- {fire('task')}")
    assert_chains(recording.samples, minimum=20, kernel=[*FIRE, *IN_WRITE])
    assert_checked(recording, 20)


def test_modules_that_come_and_go(test_module, guest, record):
    recording = record.start(f"{KNOWN} -a")
    colours = ["red", "blue"] * 3
    for colour in colours:
        guest.run(f"insmod {test_module}/{colour}.ko && rmmod {colour}")
    samples = recording.stop().samples
    assert len(samples) == len(colours)
    for colour, sample in zip(colours, samples):
        loading = [f"visit_{colour}", ANY, "do_one_initcall", "do_init_module", ..., *SYSCALL]
        assert_chains([sample], minimum=1, kernel=[*FIRE, *loading])
        assert [frame.file for frame in sample.kernel[4:6]] == [f"[{colour}]"] * 2


def test_bpf_programs_that_come_and_go(kernel, record):
    if not kernel.has("BPF_JIT"):
        pytest.skip("this kernel has no BPF compiler")
    recording = record(f"{QUICK} -F 2000 -- sh -c 'filters red 1500; filters blue 1500'")
    names = {}
    for sample in recording.samples:
        for name in filter(lambda name: name.startswith("bpf_prog_"), sample.kernel_names):
            if match := re.fullmatch(r"bpf_prog_[0-9a-f]{16}_(red|blue)", name):
                names.setdefault(sample.pid, []).append(match[1])
                assert sample.user_names[-5:-4] == [match[1]] and sample.user_ending == "complete"
                reached_entry = sample.kernel_names[-2:] == SYSCALL
                assert reached_entry or sample.kernel_ending != "complete"
    assert [set(seen) for seen in names.values()] == [{"red"}, {"blue"}]
    assert min(map(len, names.values())) >= 20


@pytest.fixture
def entry_text(guest):
    """The addresses of the code by which the kernel is entered and left."""
    lines = guest.run("grep -m2 -E ' __entry_text_(start|end)$' /proc/kallsyms").stdout.splitlines()
    start, end = (int(line.split()[0], 16) for line in lines)
    return range(start, end)


@pytest.fixture
def hits(slow):
    """Enough system calls to last for some hundreds of timer samples."""
    return 30000 if slow else 150000


@pytest.fixture
def nmis(test_module, guest, slow):
    guest.run(f"echo {5 if slow else 1} >/sys/module/cctrace_test/parameters/nmi")


def assert_unmixed(samples, minimum, entry_text):
    """Each sample of `workload syscalls` has that chain, whatever the kernel was doing."""
    samples = [sample for sample in samples if "syscalls" in sample.user_names]
    assert_chains(samples, minimum=minimum, user=workload_chain("syscalls"))
    whole = [sample for sample in samples if sample.kernel and sample.kernel_ending == "complete"]
    assert len(whole) > minimum / 4
    for sample in whole:
        assert sample.kernel[-1].address in entry_text, describe([sample])


@pytest.mark.quick
def test_timer_samples_among_tracepoint_hits(record, hits, timer_rate, entry_text):
    arguments = f"{MARKS},cpu-clock {timer_rate} --check-unwinder --buffer-size 64M"
    recording = record(f"{arguments} -- workload syscalls {hits}")
    marks = recording.select(event="syscalls:sys_enter_getppid")
    assert_chains(marks, minimum=hits, kernel=[], user=workload_chain("syscalls"))
    assert_unmixed(recording.select(event="cpu-clock"), 100, entry_text)
    assert_checked(recording, 100)
    assert_balanced(recording)


@pytest.mark.quick
def test_samples_from_nmis(nmis, record, entry_text):
    arguments = f"{MARKS},cycles --check-unwinder --buffer-size 32M"
    recording = record(f"{arguments} -- workload syscalls 100000")
    assert_unmixed(recording.select(event="cycles"), 50, entry_text)
    assert recording.summary["counters"]["own_events"] > 0, "no NMI landed in a handler"
    assert_checked(recording, 20)
    assert_balanced(recording)


@pytest.mark.quick
def test_a_tracepoint_in_nested_nmis(nmis, guest, record, hits, entry_text):
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nest")
    events = f"{MARKS},cycles,nmi:nmi_handler --check-unwinder --buffer-size 32M"
    recording = record(f"{events} -- workload syscalls {hits}")
    assert_unmixed(recording.select(event="nmi:nmi_handler"), 50, entry_text)
    assert_checked(recording, 50)


@pytest.mark.quick
@pytest.mark.parametrize("register", ["sp", "bp"])
def test_an_nmi_between_two_stacks(test_module, guest, record, register):
    """The counter's walk starts at the interrupted code, and the tracepoint's comes upon it."""
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nmi")
    astray = f"sh -c 'echo {register} >/sys/module/cctrace_test/parameters/astray'"
    recording = record(f"{QUICK} -e cycles,nmi:nmi_handler -F 4000 -- {astray}")
    for event, callees in (("cycles", []), ("nmi:nmi_handler", [..., "end_repeat_nmi"])):
        samples = recording.select(through="test_spin_astray", event=event)
        assert_chains(samples, minimum=10, user=[libc("write"), ...])
        for sample in samples:
            assert matches(sample.kernel_names, [*callees, "test_spin_astray"]), describe([sample])
            assert sample.kernel_ending == "no unwind data"


@pytest.mark.quick
def test_the_check_finds_no_difference_in_a_busy_system(record, slow, timer_rate):
    events = "cpu-clock,sched:sched_switch,sched:sched_wakeup,kmem:kmalloc,irq:softirq_entry"
    folders = "/proc/sys /sys/kernel/mm" if slow else "/proc/sys /sys/kernel"
    load = f"sh -c 'ls -lR {folders} >/dev/null 2>&1; workload ping_pong 500'"
    recording = record(f"{QUICK} --check-unwinder -a -e {events} {timer_rate} -- {load}")
    assert_checked(recording, 2000)
    traced = [sample for sample in recording.samples if sample.event != "cpu-clock"]
    assert not [sample for sample in traced if MACHINERY.fullmatch(sample.kernel_names[0])]
    idle = [sample for sample in traced if sample.pid == 0]
    assert_chains(idle, minimum=10, user=[])
    assert_balanced(recording)
