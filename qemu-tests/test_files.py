# SPDX-License-Identifier: GPL-2.0-only
"""Traced files that stall, change or go away. Each may cost only its own chains."""

import re

import pytest
from harness import MAIN, MARKS, PHASE, PROGRAMS, assert_chains, gated, status, workload_chain
from harness.fuse import as_user

SYSCALLS = workload_chain("syscalls")
THROUGH_LIBRARY = ["red", "run_library", *MAIN]


@pytest.fixture
def folder(guest):
    """In the guest's own memory, since its view of the scratch folder keeps no link counts."""
    return guest.run("mktemp -d").stdout.strip()


@pytest.mark.quick
def test_a_stalled_file_costs_only_its_own_chains(guest, record, mirror):
    mount = mirror()
    victim = gated.start(guest, f"{mount.path}/gated marks 100")
    mount.stall()
    recording = record.start(f"{MARKS} -a")
    gated.go(victim)
    guest.run("workload syscalls 100")
    assert gated.end(guest, recording.job).status == 0

    samples = recording.select(pid=victim.pid, comm=PHASE)
    assert_chains(samples, minimum=100, user=["[unknown]"], ending="file stalled")
    others = [sample for sample in recording.in_phase if sample.pid != victim.pid]
    assert_chains(others, minimum=100, user=SYSCALLS)
    assert "Check the mount" in recording.read("explain")


def test_chains_are_whole_again_once_the_file_answers(guest, record, mirror):
    mount = mirror()
    first, second = (gated.start(guest, f"{mount.path}/gated marks 10") for _ in range(2))
    mount.stall()
    recording = record.start(f"{MARKS} --max-pause 100 -a")
    pieces = status.counter(guest, "table_pieces")
    gated.go(first)
    mount.resume()
    status.until(guest, "table_pieces", f"> {pieces}")
    gated.go(second)
    samples = recording.stop().select(pid=second.pid, comm=PHASE)
    assert_chains(samples, minimum=10, user=gated.MARKS)


@pytest.mark.smoke
def test_a_file_that_only_its_user_may_read(guest, record, mirror):
    mount = mirror(owner=1000)
    assert "Permission denied" in guest.run(f"cat {mount.path}/gated", check=False).stderr
    recording = record(
        f"-e syscalls:sys_enter_getppid -- {as_user(1000)} {mount.path}/gated marks 9"
    )
    assert_chains(recording.in_phase, minimum=9, user=gated.MARKS)
    assert "gated.c" in recording.read("report", "--by", "line")


def test_a_program_that_may_be_run_and_not_read(guest, record, folder):
    guest.run(f"install -m 111 {PROGRAMS}/gated {folder}; chmod 755 {folder}")
    recording = record(f"{MARKS} -- {as_user(1000)} {folder}/gated marks 10")
    assert_chains(recording.in_phase, minimum=10, user=gated.MARKS)


def test_a_file_system_that_has_died(guest, record, mirror):
    mount = mirror()
    victim = gated.start(guest, f"{mount.path}/gated marks 10")
    guest.run("pkill -KILL -x mirror")
    recording = record.start(f"{MARKS} -p {victim.pid}")
    gated.go(victim)
    samples = recording.stop().in_phase
    assert_chains(samples, minimum=10, user=["[unknown]"], ending="file unreadable")


@pytest.mark.parametrize("change", ["touch $f", "chmod 700 $f", "ln $f $f.link; rm $f"])
def test_a_change_that_leaves_the_contents(guest, record, folder, change):
    guest.run(f"cp {PROGRAMS}/gated {folder}; cp {PROGRAMS}/libred.so {folder}/library.so")
    recording = record.start(f"{MARKS} -a")
    job = gated.start(guest, f"env -C {folder} ./gated library 10")
    guest.run(f"for f in {folder}/*; do {change}; done")
    job.write(b"x")
    job.wait()
    assert_chains(recording.stop().in_phase, minimum=10, user=THROUGH_LIBRARY)


def test_a_library_that_is_overwritten(guest, record, folder):
    guest.run(f"cp {PROGRAMS}/libred.so {folder}/library.so")
    recording = record.start(f"{MARKS} -a")
    job = gated.start(guest, f"env -C {folder} gated library 10")
    guest.run(f"cat {PROGRAMS}/libblue.so 1<>{folder}/library.so")
    job.write(b"x")
    job.wait()
    assert_chains(recording.stop().in_phase, minimum=10, user=["[unknown]"], ending="file changed")


def test_links_cost_no_new_tables(guest, record, folder):
    guest.run(f"cp {PROGRAMS}/workload {folder}")
    shell = gated.start(
        guest,
        f"cd {folder}; echo ready; while read -rn1; do"
        " ln workload link; rm link; ./workload syscalls 10; echo round $((++n)); done",
    )
    recording = record.start(f"{MARKS} -p {shell.pid}")
    pieces = set()
    for number in range(1, 5):
        shell.write(b"x")
        shell.wait_for(f"round {number}")
        status.until(guest, "held_stacks", "== 0")
        pieces.add(status.counter(guest, "table_pieces"))
    assert len(pieces) == 1
    assert_chains(recording.stop().in_phase, minimum=40, user=SYSCALLS)


@pytest.mark.quick
def test_deleted_programs_give_back_their_space_and_their_mount(guest, record, folder):
    guest.run(f"mount -t tmpfs -o size=3m tmpfs {folder}")
    recording = record.start("-e syscalls:sys_enter_getppid -a")
    guest.run(
        f"set -e; cd {folder}; for n in {{1..8}}; do"
        f"  cp {PROGRAMS}/workload $n; fallocate -l 2m $n; ./$n syscalls 10; rm $n;"
        "  until (($(stat -fc '%b - %f' .) == 0)); do sleep 0.1; done; "
        f"done; cp {PROGRAMS}/workload kept; ./kept syscalls 10; cd /;"
        f"until umount {folder}; do sleep 0.2; done"
    )
    samples = recording.stop().in_phase
    assert_chains(samples, minimum=90, user=SYSCALLS)
    assert len({sample.user[-1].file for sample in samples}) == 9
    lines = recording.read("script", "--lines", "--comm", "phase")
    assert len(re.findall(r" step_1\+.*\n.*workload\.c:", lines)) == len(samples)


def test_tables_and_descriptors_go_with_their_files(guest, record, folder):
    shell = gated.start(
        guest,
        f"cd {folder}; echo ready; read -rn1; for n in {{1..20}}; do"
        f" cp {PROGRAMS}/workload $n; ./$n syscalls 1; rm $n; done; echo done; read -rn1",
    )
    recording = record.start(f"{MARKS} -p {shell.pid}")
    before = {name: status.counter(guest, name) for name in ("held_files", "held_tables")}
    pieces = status.counter(guest, "table_pieces")
    gated.go(shell)
    status.until(guest, "table_pieces", f">= {pieces + 20}")
    for name, size in before.items():
        status.until(guest, name, f"<= {size}")
    assert folder not in guest.run("ls -l /proc/*/fd | grep -v /proc/", check=False).stdout
    assert_chains(recording.stop().in_phase, minimum=20, user=SYSCALLS)
