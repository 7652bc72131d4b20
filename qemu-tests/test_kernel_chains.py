# SPDX-License-Identifier: GPL-2.0-only
"""The kernel half: where it starts, what it crosses, and how it is named."""

import re

import pytest
from harness import (
    ANY,
    IRQ_WORK,
    MARKS,
    ON_ARM64,
    PHASE,
    PIPE_READ,
    POLL,
    QUICK,
    SYSCALL,
    USER_FAULT,
    X86_64,
    assert_balanced,
    assert_chains,
    cancellable,
    describe,
    matches,
    needs_nmis,
    only_on,
    system_call,
    workload_chain,
)

TRACING = "/sys/kernel/tracing"
KNOWN = f"{QUICK} --check-unwinder -e cctrace_test:known_chain"
FIRE = ["test_inner", "test_middle", "test_outer", "test_fire"]
IN_WRITE = ["fire_on_write", "param_attr_store", ..., "vfs_write", "ksys_write", ..., *SYSCALL]
KTHREAD = ["kthread", "ret_from_fork", ...]
ALLOCATOR = re.compile(r"__alloc_(frozen_)?pages(_noprof)?")
# The kernel's sources share these with nothing else.
MACHINERY = re.compile(r"cct_.*|on_overflow|perf_.*|__perf_.*|__traceiter_.*")


def fire(context, times=20):
    return f"sh -c 'echo {times} >/sys/module/cctrace_test/parameters/in_{context}'"


def assert_checked(recording, minimum):
    counters = recording.summary["counters"]
    assert counters["checked"] >= minimum and counters["check_mismatches"] == 0


def assert_stops_at(samples, minimum, kernel):
    writing = [*cancellable("write"), ...]
    assert_chains(
        samples, minimum=minimum, kernel=kernel, kernel_ending="no unwind data", user=writing
    )


@pytest.fixture
def tracing(guest):
    """Runs a line in tracefs, and puts back what it may have changed."""
    guest.run(f"mountpoint -q {TRACING} || mount -t tracefs none {TRACING}")
    yield lambda line: guest.run(f"cd {TRACING}; {line}")
    guest.run(
        f"cd {TRACING}; echo nop >current_tracer; echo 0 >events/enable;"
        " : >set_ftrace_filter; : >dynamic_events"
    )


@pytest.mark.quick
def test_page_allocations_under_poll(kernel, record):
    if kernel.version < (7, 0):
        event, field, one_page = "kmem:mm_page_alloc", "order", "0"
        allocating = [ALLOCATOR, ..., re.compile("(__)?get_free_pages.*"), "__pollwait"]
    else:
        event, field, one_page = "kmem:kmalloc", "bytes_req", "4096"
        allocating = [re.compile("__kmalloc_.*"), "__pollwait"]
    recording = record(f"{QUICK} --check-unwinder -e {event} -- workload polls 50")
    samples = recording.select(through="__pollwait")
    chain = [*allocating, ..., "pipe_poll", "do_sys_poll", ..., system_call(POLL), ..., *SYSCALL]
    assert_chains(
        samples, minimum=50, kernel=chain, user=[*cancellable("poll"), *workload_chain("polls")]
    )
    assert len({tuple(sample.kernel_names) for sample in samples}) == 1
    assert {sample.fields[field] for sample in samples} == {one_page}
    assert_checked(recording, 50)


@pytest.mark.smoke
def test_a_page_fault(record):
    recording = record(f"{QUICK} --check-unwinder -e kmem:mm_page_alloc -- workload faults 200")
    kernel = [ALLOCATOR, ..., "handle_mm_fault", ..., *USER_FAULT]
    # Faults in user mode: the call that ends the phase can take one too, to migrate a page.
    samples = recording.select(comm=PHASE, through="handle_mm_fault")
    samples = [sample for sample in samples if SYSCALL[0] not in sample.kernel_names]
    assert_chains(samples, minimum=200, kernel=kernel, user=workload_chain("faults"))
    assert_checked(recording, 200)


def test_a_system_call_event_has_no_kernel_half(record):
    recording = record(f"{MARKS} -- workload syscalls 2000")
    assert_chains(recording.samples, minimum=2000, user=workload_chain("syscalls"))
    assert recording.summary["kernel_endings"] == {"none": 2000}
    assert_balanced(recording)


@pytest.mark.smoke
def test_a_modules_event_in_a_task_a_worker_and_an_interrupt(test_module, guest, record):
    recording = record.start(f"{KNOWN} -a")
    for context in ("task", "worker", "interrupt"):
        guest.run(fire(context))
    samples = recording.stop().samples
    assert [int(sample.fields["serial"]) for sample in samples] == [*range(20)] * 3
    assert {sample.kernel[0].file for sample in samples} == {"[cctrace_test]"}

    writing = [*cancellable("write"), ...]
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
    in_interrupt = [*FIRE, "fire_in_interrupt", ..., *IRQ_WORK, ..., *IN_WRITE]
    assert_chains(samples[40:], minimum=20, kernel=in_interrupt, user=writing)
    assert_checked(recording, 60)


def test_code_without_unwind_data_is_not_taken_for_a_root(test_module, kernel, record):
    if not kernel.has("UNWINDER_ORC"):
        pytest.skip("this kernel does not use unwind data")
    samples = record(f"{KNOWN} -- {fire('opaque_code')}").samples
    chains = [(sample.kernel_names, sample.kernel_ending) for sample in samples]
    assert chains == [([*FIRE, "test_fire_opaquely"], "no unwind data")] * 20


@pytest.mark.skipif(not ON_ARM64, reason="x86 has unwind data, or guesses")
def test_a_broken_frame_record_is_not_taken_for_a_root(test_module, record):
    samples = record(f"{KNOWN} -- {fire('opaque_code')}").samples
    assert_chains(
        samples, minimum=20, kernel=[*FIRE, "test_fire_opaquely"], kernel_ending="bad frame"
    )


def test_a_second_probe_on_the_tracepoint_adds_no_frame(test_module, tracing, record):
    tracing("echo 1 >events/cctrace_test/enable")
    recording = record(f"{KNOWN} -- {fire('task')}")
    assert_chains(recording.samples, minimum=20, kernel=[*FIRE, *IN_WRITE])


def test_the_modules_own_probe_adds_no_frame(record):
    recording = record(f"{QUICK} --off-cpu -e sched:sched_switch -- workload ping_pong 200")
    kernel = ["__schedule", ..., PIPE_READ, ..., *SYSCALL]
    for event in ("off-cpu", "sched:sched_switch"):
        samples = recording.select(event=event, through=PIPE_READ)
        assert_chains(samples, minimum=50, kernel=kernel, user=workload_chain("ping_pong"))


def probe_instructions(kernel, tracing, offsets):
    """Makes an event each:FUNCTION_OFFSET for each offset at which the kernel takes a kprobe."""
    if not kernel.has("KPROBE_EVENTS"):
        pytest.skip("this kernel has no kprobe events")
    for function, numbers in offsets.items():
        tracing(
            f"for at in {' '.join(map(str, numbers))}; do echo p:each/{function}_$at"
            f" cctrace_test:{function}+$at >>kprobe_events || true; done 2>/dev/null"
        )


def assert_certain(samples, minimum, kernel):
    assert_chains(samples, minimum=minimum, kernel=kernel)
    assert not [s for s in samples if any(frame.guessed for frame in s.kernel)], describe(samples)


@pytest.mark.quick
def test_kprobes_at_each_instruction_and_at_the_return(test_module, kernel, tracing, record):
    probe_instructions(kernel, tracing, {"test_middle": range(16)})
    tracing("echo r:probe/back cctrace_test:test_outer >>kprobe_events")
    samples = record(f"{QUICK} -e 'each:*' -- {fire('task', 5)}").samples
    assert len({sample.event for sample in samples}) >= 3
    assert_certain(samples, 15, [*FIRE[1:], *IN_WRITE])
    samples = record(f"{QUICK} -e probe:back -- {fire('task')}").samples
    assert_certain(samples, 20, ["test_fire", *IN_WRITE])


@pytest.mark.quick
@pytest.mark.kernels(*(("default", "6.1") if ON_ARM64 else ("debug",)))
def test_callers_are_certain_in_and_out_of_a_frame(test_module, kernel, tracing, record):
    # The start of test_tail_call's long stretch is too far from its end to tell.
    ends = [0, 5, 6, *range(123, 133)]
    offsets = {"test_leaf": range(30), "test_late_frame": range(30), "test_tail_call": ends}
    if ON_ARM64:
        # The kernel keeps one instruction of each for ftrace, and a probe there goes elsewhere.
        offsets = {name: range(0, size, 4) for name, size in zip(offsets, (32, 48, 40))}
    probe_instructions(kernel, tracing, offsets)
    samples = record(f"{QUICK} -e 'each:*' -- {fire('odd_frames', 2)}").samples
    for function, instructions in zip(offsets, (7, 11, 11) if ON_ARM64 else (10, 13, 9)):
        hits = [sample for sample in samples if sample.event.startswith(f"each:{function}")]
        assert_certain(hits, 2 * instructions, [function, "test_call_odd_frames", *IN_WRITE])


@pytest.mark.parametrize("place, callees", [("", ["test_middle"]), ("%return", [])])
def test_an_fprobe(test_module, kernel, tracing, record, place, callees):
    if not kernel.has("FPROBE_EVENTS"):
        pytest.skip("this kernel has no fprobe events")
    tracing(f"echo f:probe/middle test_middle{place} >>dynamic_events")
    samples = record(f"{QUICK} -e probe:middle -- {fire('task')}").samples
    assert_certain(samples, 20, [*callees, *FIRE[2:], *IN_WRITE])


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
                reached_entry = sample.kernel_names[-len(SYSCALL) :] == SYSCALL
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
    samples = [sample for sample in samples if sample.comm == PHASE]
    assert_chains(samples, minimum=minimum, user=workload_chain("syscalls"))
    whole = [sample for sample in samples if sample.kernel and sample.kernel_ending == "complete"]
    assert len(whole) > minimum / 4
    for sample in whole:
        assert sample.kernel[-1].address in entry_text, describe([sample])


def test_timer_samples_among_tracepoint_hits(record, hits, timer_rate, entry_text):
    arguments = f"{MARKS},cpu-clock {timer_rate} --check-unwinder --buffer-size 64M"
    recording = record(f"{arguments} -- workload syscalls {hits}")
    marks = recording.select(event="syscalls:sys_enter_getppid")
    assert_chains(marks, minimum=hits, kernel=[], user=workload_chain("syscalls"))
    assert_unmixed(recording.select(event="cpu-clock"), 100, entry_text)
    in_kernel = [sample for sample in recording.select(event="cpu-clock") if sample.kernel]
    guesses = [sample for sample in in_kernel if any(frame.guessed for frame in sample.kernel)]
    assert len(guesses) < len(in_kernel) / 4, describe(guesses)
    assert_checked(recording, 100)
    assert_balanced(recording)


@pytest.mark.smoke
@needs_nmis
def test_samples_from_nmis(nmis, record, hits, entry_text):
    arguments = f"{MARKS},cycles --check-unwinder --buffer-size 32M"
    recording = record(f"{arguments} -- workload syscalls {hits}")
    assert_unmixed(recording.select(event="cycles"), 50, entry_text)
    assert recording.summary["counters"]["own_events"] > 0, "no NMI landed in a handler"
    assert_checked(recording, 20)
    assert_balanced(recording)


@needs_nmis
def test_a_tracepoint_in_nested_nmis(nmis, guest, record, hits, entry_text):
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nest")
    events = f"{MARKS},cycles,nmi:nmi_handler --check-unwinder --buffer-size 32M"
    recording = record(f"{events} -- workload syscalls {hits}")
    assert_unmixed(recording.select(event="nmi:nmi_handler"), 50, entry_text)
    assert_checked(recording, 50)


SPINNING = range(6, 11)  # The offsets of test_spin_astray's loop


def guesses_from_sound_registers(sample):
    """Outside test_spin_astray's loop, a frame pointer leads on, but skips the caller."""
    return sample.kernel_ending == "complete" and any(
        frame.symbol == "test_spin_astray" and frame.offset not in SPINNING and caller.guessed
        for frame, caller in zip(sample.kernel, sample.kernel[1:])
    )


@pytest.mark.quick
@pytest.mark.parametrize("register", ["sp", "bp"])
@needs_nmis
def test_an_nmi_between_two_stacks(test_module, guest, record, register):
    """The counter's walk starts at the interrupted code, and the tracepoint's comes upon it."""
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nmi")
    astray = f"sh -c 'echo {register} >/sys/module/cctrace_test/parameters/astray'"
    recording = record(f"{QUICK} -e cycles,nmi:nmi_handler -F 4000 -- {astray}")
    for event, callees in (("cycles", []), ("nmi:nmi_handler", [..., "end_repeat_nmi"])):
        samples = recording.select(through="test_spin_astray", event=event)
        spinning = [*callees, "test_spin_astray"]
        assert_stops_at([s for s in samples if not guesses_from_sound_registers(s)], 10, spinning)
        if guesses := list(filter(guesses_from_sound_registers, samples)):
            kernel = [*spinning, *IN_WRITE[1:]]
            assert_chains(guesses, minimum=1, kernel=kernel, user=[*cancellable("write"), ...])


@pytest.mark.quick
@pytest.mark.kernels("debug")
def test_an_nmi_in_entry_code_keeps_the_frame_that_was_interrupted(test_module, guest, record):
    guest.run("echo 1 >/sys/module/cctrace_test/parameters/nmi")
    enter = "sh -c 'echo 1 >/sys/module/cctrace_test/parameters/enter_slowly'"
    samples = record(f"{QUICK} -e cycles -F 4000 -- {enter}").select(through="test_spin_astray")
    spinning = [sample for sample in samples if sample.kernel[0].offset in SPINNING]
    kernel = ["test_spin_astray", "test_interrupt_astray", *IN_WRITE[1:]]
    assert len(spinning) >= 10
    # Neither function has a frame, so the step from each is a guess.
    for sample in spinning:
        assert matches(sample.kernel_names, kernel), describe([sample])
        assert sample.kernel_ending == "complete"
        assert [at for at, frame in enumerate(sample.kernel) if frame.guessed] == [1, 2]


@pytest.mark.quick
@pytest.mark.parametrize("where", ["below", "interrupt", "user"])
@only_on(X86_64, "the test module misleads x86's unwinders only")
def test_an_interrupt_of_code_whose_frame_pointer_misleads(test_module, record, where):
    mislead = f"sh -c 'echo {where} >/sys/module/cctrace_test/parameters/mislead'"
    kernel = [*FIRE, "fire_once", ..., *IRQ_WORK, "test_interrupt_astray"]
    assert_stops_at(record(f"{KNOWN} -- {mislead}").samples, 20, kernel)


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
