# SPDX-License-Identifier: GPL-2.0-only
"""Whatever `record` waits for, it says so, and one signal ends it."""

import signal

import pytest
from harness import (
    MARKS,
    PROGRAMS,
    QUICK,
    Recording,
    assert_chains,
    gated,
    waits,
    workload_chain,
)

SYSCALLS = workload_chain("syscalls")
TRACING = "/sys/kernel/tracing"
every_signal = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])


@pytest.fixture
def fifo(guest):
    return guest.run("f=$(mktemp -u); mkfifo $f; echo $f").stdout.strip()


@every_signal
def test_a_pipe_without_a_reader(guest, fifo, number):
    job = guest.start(f"exec cctrace record -a -o {fifo}")
    job.wait_for(f"waiting for {fifo}")
    assert gated.end(guest, job, number).status == 1


def test_a_pipe_whose_reader_has_stopped(guest, scratch, fifo):
    reader = guest.start(f"exec <{fifo}; until [ -e go ]; do sleep 0.2; done; cat >piped")
    guest.start("while :; do ls -R /usr/lib /usr/share >/dev/null; done")
    job = guest.start(f"exec cctrace record {QUICK} -e 'raw_syscalls:*,kmem:*' -a -o {fifo}")
    job.wait_for(f"waiting for {fifo}")
    result = gated.end(guest, job)
    assert result.status == 1 and "has what came before" in result.stderr
    (scratch / "go").touch()
    reader.wait()
    assert Recording(job, scratch / "piped").summary["samples"] > 0


def test_an_output_on_a_stalled_file_system(guest, mirror):
    mount = mirror()
    mount.stall()
    job = guest.start(f"exec cctrace record -a -o {mount.path}/out")
    job.wait_for("waiting for")
    assert gated.end(guest, job).status == 1
    guest.unload_module()


def test_a_command_on_a_stalled_file_system(guest, record, mirror):
    mount = mirror()
    mount.stall()
    job = record.launch(f"{QUICK} -- {mount.path}/gated marks 1").job
    job.wait_for("waiting for")
    assert gated.end(guest, job).status != 0
    guest.unload_module()


def test_a_second_signal_skips_the_source_lines(guest, record, mirror):
    mount = mirror()
    job = gated.start(guest, f"{mount.path}/gated marks 10")
    recording = record.start(f"-e syscalls:sys_enter_getppid -p {job.pid}")
    gated.go(job)
    guest.run(f"until cctrace script -i {recording.path} | grep -q run_marks; do sleep 0.2; done")
    mount.stall()
    guest.run(f"echo 1 >/proc/sys/vm/drop_caches; kill {recording.job.pid}")
    recording.job.wait_for("waiting for")
    assert gated.end(guest, recording.job).status == 0
    assert_chains(recording.in_phase, minimum=10, user=gated.MARKS)


def test_a_target_whose_memory_map_stays_locked(test_module, guest, record):
    parameter = "/sys/module/cctrace_test/parameters/hold_mmap_lock"
    job = gated.start(guest, f"exec hostile locked >{parameter}")
    recording = record.start(f"{QUICK} --off-cpu -p {job.pid}")
    job.write(b"x")
    waits.until_blocked_in(guest, job, "hold_mmap_lock")
    assert gated.end(guest, recording.job).status == 0
    assert len({sample.tid for sample in recording.select(event="off-cpu")}) == 401


@pytest.mark.quick
def test_a_walk_that_is_stranded_behind_other_task_work(guest, record):
    job = gated.start(guest, "gated linger")
    recording = record.start(f"{QUICK} -e syscalls:sys_enter_dup3 -p {job.pid}")
    job.write(b"x")
    waits.until_blocked_in(guest, job, "sk_stream_wait_close")
    assert gated.end(guest, recording.job).status == 0
    assert_chains(recording.samples, minimum=1, user=[], ending="result lost")

    guest.run(f"while grep -q . {TRACING}/enabled_functions; do sleep 0.1; done")
    assert "in use" in guest.run("rmmod cctrace", check=False).stderr
    job.signal(signal.SIGKILL)
    guest.unload_module()


def test_a_uprobe_that_tracefs_has_enabled(guest, record):
    define = f"echo p:busy/mine {PROGRAMS}/workload:0 >>{TRACING}/uprobe_events"
    guest.run(f"{define}; echo 1 >{TRACING}/events/busy/enable")
    named = record(f"{QUICK} -e busy:mine -- true", check=False)
    globbed = record(f"{MARKS} -e 'busy:*' -- workload syscalls 10")
    guest.run(f"echo 0 >{TRACING}/events/busy/enable; echo -:busy/mine >>{TRACING}/uprobe_events")

    assert named.status == 1 and named.stderr.count("\n") == 1 and "tracefs" in named.stderr
    assert "leaving out 1 event" in globbed.stderr
    assert_chains(globbed.in_phase, minimum=10, user=SYSCALLS)


@pytest.mark.parametrize("offset", [100_000, -3])
def test_a_duration_in_a_time_namespace(guest, scratch, offset):
    guest.run("until (($(cut -d. -f1 /proc/uptime) > 3)); do sleep 1; done")
    job = guest.start(f"unshare -fT --monotonic {offset} cctrace record {QUICK} --duration 1 -a")
    job.wait()
    assert 1e9 <= Recording(job, scratch / "cctrace.data").summary["duration"] < 4e9
