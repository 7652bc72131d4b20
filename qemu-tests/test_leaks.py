# SPDX-License-Identifier: GPL-2.0-only
"""record --leaks: exact blocks and bytes, and nothing that was freed."""

import re
import subprocess
from collections import Counter

import pytest
from harness import (
    ANY,
    MAIN,
    QUICK,
    SYSCALL,
    THREAD,
    assert_balanced,
    assert_chains,
    assert_exactly,
)

MALLOC = f"{QUICK} --max-spans 4K --leaks malloc"
LEAK = "/sys/module/cctrace_test/parameters/leak"
ALLOCATOR = re.compile(".*(kmalloc|kmem_cache).*")
ECHO = [..., "__libc_start_call_main", ANY, ANY]
SIZES = {
    "malloc": 100,
    "calloc": 201,
    "realloc": 300000,
    "reallocarray": 404,
    "memalign": 505,
    "aligned_alloc": 640,
    "new": 707,
    "aligned_new": 832,
    "posix_memalign": 909,
    "failing_to_grow": 1010,
}


def assert_leaks(recording, through, count, size, **halves):
    leaks = recording.select(through=through)
    assert_exactly(leaks, count, **halves)
    assert {leak.period for leak in leaks} == {size}


def assert_no_doubts(recording):
    assert_balanced(recording)
    counters = recording.summary["counters"]
    assert (counters["missed_frees"], counters["spans_no_room"], recording.summary["lost"]) == (
        0,
        0,
        0,
    )


@pytest.mark.parametrize(
    "library",
    [pytest.param("", marks=pytest.mark.smoke), "libjemalloc.so.2", "libtcmalloc_minimal.so.4"],
)
def test_every_way_to_allocate_counts_once(record, library):
    recording = record(f"{MALLOC} -- env LD_PRELOAD={library} leaky forms 3")
    assert_no_doubts(recording)
    for way, size in SIZES.items():
        name = f"leaks_by_{way}"
        assert_leaks(recording, name, 3, size, kernel=[], user=[ANY, ..., name, "forms", *MAIN])
    assert not recording.select(through="frees_all")
    assert len(recording.in_phase) == 3 * len(SIZES)
    assert {leak.fields["exited"] for leak in recording.in_phase} == {"1"}
    assert recording.report("--comm", "phase")["weight"] == 3 * sum(SIZES.values())


def test_threads_free_each_others_blocks(record):
    recording = record(f"{MALLOC} -- leaky threads 200")
    assert_no_doubts(recording)
    assert_leaks(
        recording, "hands_over", 600, 100, user=[ANY, "leaks_by_malloc", "hands_over", *THREAD]
    )
    assert recording.summary["file_size"] < 30_000


def test_fork_and_exec(record):
    recording = record(f"{MALLOC} -- leaky family")
    assert_no_doubts(recording)
    for name, size, caller in [
        ("in_parent", 111, "family"),
        ("in_child", 222, "family"),
        ("after_exec", 333, "after_exec"),
    ]:
        assert_leaks(
            recording, f"leaks_{name}", 1, size, user=[ANY, f"leaks_{name}", caller, *MAIN]
        )
    assert not recording.select(through="leaks_by_malloc")


@pytest.mark.smoke
def test_a_running_process_with_a_leak_and_a_cache(guest, record):
    server, bystander = (guest.start("exec leaky serves") for _ in range(2))
    server.wait_for("ready")
    recording = record.start(f"{MALLOC} -p {server.pid}")
    for served in range(1, 9):
        for job in (server, bystander):
            job.write(b"x")
            job.wait_for("served\n" * served)
        guest.run("sleep 0.3")
    recording.stop()

    assert_no_doubts(recording)
    assert_leaks(
        recording, "leaks_by_malloc", 8, 100, user=[ANY, "leaks_by_malloc", "serves", *MAIN]
    )
    assert_leaks(recording, "caches", 10, 1000, user=[ANY, "caches", "serves", *MAIN])
    cache, leak = recording.report()["leaks"]["chains"]
    assert 0 < leak["held"][4] < leak["held"][-1] == leak["bytes"] == 800
    # A moment can fall between the free of an entry and its next malloc.
    assert set(cache["held"][4:9]) <= {9_000, 10_000} and cache["held"][9:] == [10_000]
    assert leak["oldest"] > cache["oldest"]
    old = recording.report("--min-age", f"{cache['oldest'] + 1}ns")
    assert [chain["stack"][1] for chain in old["leaks"]["chains"]] == ["leaks_by_malloc"]


def test_other_processes_get_no_probes(guest, record):
    traced, bystander = (guest.start("exec leaky serves") for _ in range(2))
    recording = record.start(f"{MALLOC} -p {traced.pid}")
    for job in (traced, bystander):
        job.write(b"x")
        job.wait_for("served")
    maps = [guest.run(["cat", f"/proc/{job.pid}/maps"]).stdout for job in (traced, bystander)]
    recording.stop()
    assert ["[uprobes]" in text for text in maps] == [True, False]


def test_young_blocks_can_be_left_out_of_the_file(record):
    assert not record(f"{MALLOC} --min-age 1h -- leaky forms 1").samples


def test_what_does_not_fit_is_counted(record):
    recording = record(f"{QUICK} --max-spans 8 --leaks malloc -- leaky threads 50")
    kept = len(recording.samples)
    assert 8 <= kept <= 16 and kept + recording.summary["counters"]["spans_no_room"] >= 150
    assert not recording.select(through="frees_all") and "raise --max-spans" in recording.stderr


@pytest.mark.kernels("default")
def test_a_real_program_agrees_with_valgrind(record):
    command = [
        "env",
        "-i",
        "LC_ALL=C",
        "/usr/bin/sqlite3",
        "-init",
        "/dev/null",
        ":memory:",
        "select 1",
    ]
    options = ["--trace-children=yes", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
    text = subprocess.run(["valgrind", *options, *command], capture_output=True, text=True).stderr
    size, blocks = re.findall(r"in use at exit: ([\d,]+) bytes in ([\d,]+) blocks", text)[-1]
    recording = record(f"{MALLOC} -- {subprocess.list2cmdline(command)}")
    assert_no_doubts(recording)
    leaks = recording.report()
    assert (f"{leaks['weight']:,}", f"{leaks['samples']:,}") == (size, blocks) != ("0", "0")


@pytest.mark.smoke
@pytest.mark.quick
def test_slab_leaks(record, kernel, test_module):
    # KASAN adds a red zone.
    block_size = 1024 if kernel.has("KASAN") else 512
    recording = record(
        f"{QUICK} --max-spans 16K --leaks kmalloc -- bash -c 'echo 9 >{LEAK}; echo 5 >{LEAK}'"
    )
    assert_balanced(recording)
    ours = [
        leak for leak in recording.select(through="leak") if ALLOCATOR.match(leak.kernel_names[0])
    ]
    sizes = Counter(
        (leak.kernel_names[1], leak.period) for leak in ours if leak.kernel_names[2] == "leak"
    )
    (object_size,) = {size for name, size in sizes if name == "leak_objects"}
    assert sizes == {("leak_blocks", block_size): 5, ("leak_objects", object_size): 5}
    assert object_size >= 256
    # The allocator may keep a block of its own, such as a sheaf, that it took to serve one of ours.
    callers = ["leak_blocks", "leak", ..., *SYSCALL]
    blocks = recording.select(through="leak_blocks")
    assert_chains(blocks, minimum=5, kernel=[..., ALLOCATOR, *callers], user=ECHO)
    direct = [leak for leak in blocks if leak.kernel_names[1] == "leak_blocks"]
    assert_exactly(direct, 5, kernel=[ALLOCATOR, *callers], user=ECHO)


@pytest.mark.smoke
def test_page_leaks(kernel, record, test_module):
    recording = record(
        f"{QUICK} --max-spans 16K --leaks pages -- bash -c 'echo 9 >{LEAK}; echo 5 >{LEAK}'"
    )
    assert_no_doubts(recording)
    assert_leaks(
        recording,
        "leak_pages",
        5,
        kernel.page_size,
        kernel=[..., "leak_pages", "leak", ..., *SYSCALL],
        user=ECHO,
    )


def test_a_missed_free_gets_a_warning(guest, record, test_module):
    recording = record(
        f"{QUICK} --max-spans 16K --leaks kmalloc -- bash -c 'echo 1 >{LEAK}_in_secret'"
    )
    assert recording.summary["counters"]["missed_frees"] > 0
    assert "some leaks may be false" in recording.read("report")
