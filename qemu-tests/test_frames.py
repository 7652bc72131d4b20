# SPDX-License-Identifier: GPL-2.0-only
"""Frames that are deep, large, hand-made or wrongly described, and signal frames."""

import re

import pytest
from harness import (
    CONTEXT_START,
    MAIN,
    MARKS,
    ON_ARM64,
    PROGRAMS,
    QUICK,
    SIGRETURN,
    THREAD,
    VDSO_PREFIX,
    assert_chains,
    describe,
    libc,
    matches,
)


@pytest.mark.parametrize("depth", [100, 1000, 10000])
def test_depth(record, depth):
    samples = record(f"{MARKS} --max-stack 16384 -- frames deep {depth}").samples
    assert_chains(samples, minimum=2, user=["leaf", *["descend"] * depth, "run_deep", *MAIN])


def test_the_default_limit_is_1024_frames(record):
    recording = record(f"{MARKS} -- sh -c 'frames deep 1018; frames deep 1019'")
    samples = recording.select(comm="frames")
    assert_chains(samples[:2], minimum=2, user=["leaf", *["descend"] * 1018, "run_deep", *MAIN])
    cut = ["leaf", *["descend"] * 1019, "run_deep", *MAIN[:-1]]
    assert_chains(samples[2:], minimum=2, user=cut, ending="depth limit")
    assert "--max-stack" in recording.read("explain")


SIZES = [
    *("leaf", "over_32k", "over_64k", "over_1m", "with_alloca", "realigned", "run_sizes"),
    *MAIN,
]


def test_large_dynamic_and_realigned_frames(record):
    assert_chains(record(f"{MARKS} -- frames sizes 20").samples, minimum=20, user=SIZES)


def test_a_call_that_ends_its_function(record):
    samples = record(f"{MARKS} -- frames noreturn").samples
    assert_chains(samples, minimum=1, user=["give_up", "ends_in_call", "run_noreturn", *MAIN])


def test_assembly_without_unwind_data_ignores_stale_return_addresses(record):
    samples = record(f"{MARKS} -- frames no-data").samples
    assert_chains(samples, minimum=1, user=["leaf", "no_data", "run_no_data", *MAIN], guessed=True)
    assert [frame.symbol for frame in samples[0].user if frame.guessed] == ["run_no_data"]


@pytest.mark.parametrize(
    "mode, function", [("negative", "negative_offset"), ("loop", "returns_to_itself")]
)
def test_wrong_unwind_data(record, mode, function):
    recording = record(f"{MARKS} -- frames {mode}")
    assert_chains(recording.samples, minimum=1, user=["leaf", function], ending="bad frame")
    assert function in recording.read("explain")


def test_a_plt_stub(record):
    # An emulated arm64 takes only one interrupt in 200 there.
    recording = record.until(10_000 if ON_ARM64 else 1500, f"{QUICK} -- frames plt")
    samples = recording.select(through="pthread_testcancel@plt")
    chain = ["pthread_testcancel@plt", "run_plt", *MAIN]
    assert_chains(samples, minimum=10, user=chain)


def test_the_lazy_binding_resolver(record):
    recording = record.until(1500, f"{QUICK} -- env LD_BIND_NOT=1 frames plt")
    resolver = re.compile("_dl_runtime_resolve.*")
    assert_chains(recording.in_phase, minimum=300, user=[..., "run_plt", *MAIN])
    binding = [s for s in recording.in_phase if matches(s.user_names, [..., resolver, ...])]
    assert_chains(binding, minimum=300, user=[..., resolver, "run_plt", *MAIN])


def test_the_vdso(random_layouts, record):
    recording = record.until(1500, f"{QUICK} -- frames vdso")
    samples = [s for s in recording.in_phase if s.user and s.user[0].file == "[vdso]"]
    callers = [libc("clock_gettime"), "run_vdso", *MAIN]
    chain = [..., f"{VDSO_PREFIX}clock_gettime", *callers]
    assert_chains(samples, minimum=100, user=chain)


@pytest.mark.parametrize("stack", ["nested", "above", "below"])
def test_nested_signal_handlers(record, stack):
    handlers = ["inner_handler", SIGRETURN, "outer_handler", SIGRETURN]
    chain = [*handlers, "interrupted", "with_alternate_stack", *THREAD]
    assert_chains(record(f"{MARKS} -- signals {stack} 10").samples, minimum=10, user=chain)


def test_a_signal_on_the_first_instruction(record):
    chain = ["skip_trap", SIGRETURN, "traps_at_once", "run_first", *MAIN]
    assert_chains(record(f"{MARKS} -- signals first 10").samples, minimum=10, user=chain)


def test_samples_during_delivery_and_sigreturn(record):
    """The kernel rewrites the registers one by one. No mixture of old and new may be walked."""
    during = record.until(3000, f"{QUICK} -F 3000 -- signals storm").in_phase
    trapped = ["traps_at_once", "run_storm", *MAIN]
    true_chains = [
        ["skip_trap", SIGRETURN, *trapped],
        [SIGRETURN, *trapped],
        trapped,
        trapped[1:],
    ]
    whole = [sample for sample in during if sample.user_ending == "complete"]
    wrong = [s for s in whole if not any(matches(s.user_names, chain) for chain in true_chains)]
    assert not wrong, describe(wrong)
    assert len(whole) >= max(1000, 0.99 * len(during)), describe(during)


def test_a_makecontext_fiber(record):
    samples = record(f"{MARKS} -- fibers ucontext").samples
    assert_chains(samples, minimum=1, user=["in_fiber", "fiber_entry", CONTEXT_START])


def test_a_boost_fiber(record):
    entry = re.compile("(void )?boost::context::detail::fiber_entry<.*")
    chain = ["in_fiber", "fiber_entry", entry, "make_fcontext"]
    assert_chains(record(f"{MARKS} -- fibers boost").samples, minimum=1, user=chain)


@pytest.mark.smoke
def test_a_chain_goes_through_a_return_probe(guest, record):
    offset = guest.run("nm $(which frames) | awk '$3 == \"over_64k\" { print $1 }'").stdout.strip()
    probes = "/sys/kernel/tracing/uprobe_events"
    guest.run(f'echo "r:test/returns $(which frames):0x{offset}" >>{probes}')
    recording = record(f"{MARKS} -e test:returns -- frames sizes 3")
    guest.run(f"echo -:test/returns >>{probes}")
    marks = recording.select(event="syscalls:sys_enter_getppid")
    assert_chains(marks, minimum=3, user=SIZES)


@pytest.mark.smoke
@pytest.mark.kernels("newest")
def test_the_trampoline_of_a_uprobe_is_not_taken_for_generated_code(record):
    probe = f"uprobe:{PROGRAMS}/frames:patchable"
    recording = record(f"{QUICK} -e {probe},raw_syscalls:sys_enter -- frames patchable 20")
    hits = [sample for sample in recording.samples if sample.event.startswith("uprobe")]
    assert_chains(hits, minimum=20, user=["patchable", "run_patchable", *MAIN])
    inside = [sample for sample in recording.samples if sample.text.startswith("NR 336 ")]
    assert_chains(inside, minimum=19, user=[], ending="return probe")
