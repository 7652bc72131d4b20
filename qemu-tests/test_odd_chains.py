# SPDX-License-Identifier: GPL-2.0-only
"""Chains that are easy to get wrong: each is right, or is cut before what is not."""

import re

import pytest
from harness import (
    ANY,
    MAIN,
    MARKS,
    ON_ARM64,
    QUICK,
    SP,
    THREAD,
    assert_chains,
    describe,
    gated,
    libc,
    matches,
)

MOVED = ["leaf", "middle", "run_moved", *MAIN]


def flowed(text):
    return " ".join(text.split())


@pytest.mark.quick
def test_true_rules_are_followed_to_any_stack(record):
    samples = record(f"{MARKS} -- odd stacks 5").samples
    for switch, part in (("by_register", samples[:10]), ("by_two_loads", samples[10:])):
        assert_chains(part, minimum=10, user=["leaf", switch, "on_other_stacks", *THREAD])


def test_a_null_return_address_is_a_root_if_the_rule_is_true(record):
    recording = record(f"{MARKS} -- odd fiber 5")
    assert_chains(recording.samples, minimum=5, user=["leaf", "fiber_entry"])
    assert "100.0%  complete (5)" in recording.stderr


@pytest.mark.smoke
def test_false_rules_invent_no_caller(record):
    recording = record(f"{MARKS} -- odd false_rules 5")
    endings = ["null return address", "bad frame", "false return address"]
    for number, ending in enumerate(endings):
        samples = recording.samples[5 * number : 5 * number + 5]
        assert_chains(samples, minimum=5, user=["leaf", "forgetful"], ending=ending)
        assert f"user: {ending} (5)" in recording.stderr
    assert recording.read("explain").count(f"CFA = {SP}+16") == 3


@pytest.mark.smoke
def test_text_that_is_moved_while_it_is_recorded(record):
    assert_chains(record(f"{MARKS} -- odd moved 5").samples, minimum=5, user=MOVED)


def test_text_that_was_moved_before(guest, record):
    job = gated.start(guest, "odd moved 5")
    recording = record.start(f"{MARKS} -p {job.pid}")
    job.write(b"x")
    assert_chains(recording.wait().samples, minimum=5, user=MOVED)


def test_a_copy_that_differs_is_not_taken_for_its_file(record):
    recording = record(f"{MARKS} -- odd patched 5")
    assert len(recording.samples) == 5
    # On arm64, libc has left a frame pointer to guess from.
    guesses = [MAIN[2], "[unknown]"] if ON_ARM64 else []
    assert all(
        s.incomplete and matches(s.user_names, ["[unknown]", *guesses]) for s in recording.samples
    )
    advice = flowed(recording.read("explain"))
    assert "own text, copied" in advice and "node" not in advice


def test_an_image_inside_a_larger_file(record):
    recording = record("-e syscalls:sys_enter_getppid -- env -C /tmp odd packed 5")
    assert_chains(recording.samples, minimum=5, user=["red", "run_packed", *MAIN])
    assert "libvisitor.c" in recording.read("report", "--by", "line")


def test_a_closure_of_libffi(record, timer_rate):
    samples = record.until(1500, f"{QUICK} {timer_rate} -- odd closure").in_phase
    callers = ["call_often", "run_closure", *MAIN]
    assert_chains(samples, minimum=1000, user=[..., *callers], guessed=True)
    assert sum(matches(sample.user_names, [ANY, *callers]) for sample in samples) >= 20


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_have_the_name_that_was_called(guest, record, linker):
    addresses = guest.run(f"nm $(which twins-{linker}) | grep -E '(apples|pears)$' | cut -c-16")
    assert len(set(addresses.stdout.split())) == 1
    first, second = record(f"-e syscalls:sys_enter_getppid -- twins-{linker}").samples
    assert_chains([first], minimum=1, user=[libc("getppid"), "apples", *MAIN])
    assert_chains([second], minimum=1, user=[libc("getppid"), "pears", *MAIN])


GREENLET = """
import greenlet, os
def child():
    home.switch()
    os.getppid()
home, other = greenlet.getcurrent(), greenlet.greenlet(child)
list(map(lambda _: other.switch(), [0]))
other.switch()
"""


@pytest.mark.not_on("debug")
def test_a_greenlet_ends_at_its_entry(record):
    samples = record(f"{MARKS} -- /usr/bin/python3 -c '{GREENLET}'").samples
    entry = re.compile("greenlet::UserGreenlet::inner_bootstrap.*")
    assert_chains(samples, minimum=1, user=[libc("getppid"), ..., entry])


def test_go_assembly_that_makes_room_for_a_call_to_c(record):
    recording = record(f"{QUICK} -e syscalls:sys_enter_rt_sigaction -- gopher")
    names = ["callCgoSigaction", "sigaction", "setsig", "initsig"]
    names += ["mstartm0", "mstart1", "mstart0", "mstart"]
    callers = [re.compile(rf"runtime\.{name}(\.abi0)?") for name in names]
    chain = [..., "x_cgo_sigaction", *callers]
    assert_chains(recording.select(through="runtime.setsig"), minimum=20, user=chain)


def test_the_main_function_of_a_cgo_program_is_no_root(record):
    recording = record(f"{QUICK} -e uprobe:$(which gopher):main -- gopher")
    assert_chains(recording.samples, minimum=1, user=MAIN)


def test_go_says_when_a_goroutine_is_out_of_reach(record, timer_rate):
    recording = record.until(2000, f"{QUICK} {timer_rate} -- gopher grow")
    growing = recording.select(through="runtime.copystack")
    chain = [..., "runtime.newstack", re.compile(r"runtime\.morestack.*")]
    inside = [sample for sample in growing if "runtime.newstack" in sample.user_names]
    assert_chains(inside, minimum=20, user=chain, ending="stack switch")

    scheduling = recording.select(through="runtime.schedule")
    after_mcall = [sample for sample in scheduling if "runtime.mcall" in sample.user_names]
    chain = [..., "runtime.mcall", re.compile(r"runtime\.mstart.*")]
    assert_chains(after_mcall, minimum=5, user=chain, guessed=True)

    roots = re.compile(
        r"runtime\.(goexit|mstart|rt0_go|clone).*|_rt0_.*|.*clone3?|thread_start|_.*start.*"
    )
    whole = [sample for sample in recording.samples if sample.user_ending == "complete"]
    rootless = [sample for sample in whole if not roots.fullmatch(sample.user_names[-1])]
    assert not rootless, describe(rootless)
