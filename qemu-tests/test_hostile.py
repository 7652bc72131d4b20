# SPDX-License-Identifier: GPL-2.0-only
"""A traced process can cost its own chains, but not the kernel's memory or the client's time."""

from harness import MAIN, MARKS, QUICK, assert_balanced, assert_chains, waits

# The module's list of files has 64 MiB, and each of the program's takes about 4,000 bytes.
FILES_THAT_FIT = 16000


def test_endless_new_files_meet_a_limit(record):
    recording = record(f"{MARKS} --buffer-size 16M -- sh -c 'cd $(mktemp -d); hostile files 17500'")
    samples = recording.select(comm="hostile")
    assert_chains(samples[:FILES_THAT_FIT], minimum=FILES_THAT_FIT, user=["run_files", *MAIN])
    assert_chains(samples[17400:], minimum=100, user=[], ending="table memory full")
    assert_balanced(recording)


def test_a_memory_map_that_stays_locked(test_module, guest):
    """A wait of a second for each of the 400 threads would count as a hang."""
    job = guest.start("exec hostile locked >/sys/module/cctrace_test/parameters/hold_mmap_lock")
    job.wait_for("ready")
    waits.until_blocked(guest, job)
    job.write(b"x")
    waits.until_blocked_in(guest, job, "hold_mmap_lock")
    text = guest.run(f"cctrace stack {QUICK} {job.pid}").stdout
    _, holder, bystanders = text.split("\n\n")
    assert "hold_mmap_lock" in holder and bystanders.startswith("400 threads")
    for stack in (holder, bystanders):
        assert "code map stale" in stack.splitlines()[-1]
