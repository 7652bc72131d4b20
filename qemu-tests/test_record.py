# SPDX-License-Identifier: GPL-2.0-only
"""How `cctrace record` starts, whom it traces, how it ends and what it leaves behind."""

import re
import signal

import pytest
from harness import CLIENT, MAIN, PROGRAMS, QUICK, Recording, assert_chains, cancellable, waits

READS = f"{QUICK} -e syscalls:sys_enter_read"
NOBODY = 65534
# What sudo leaves in the environment of the command that it runs as root.
SUDO = f"SUDO_UID={NOBODY} SUDO_GID={NOBODY}"


def spin_until_flushed(guest, pid):
    """Returns when the process has run for long enough that its first samples must be on disk."""
    ticks = f"$(cut -d' ' -f14 /proc/{pid}/stat)"
    guest.run(f"end=$(({ticks} + 300)); until [ {ticks} -gt $end ]; do sleep 0.2; done")


def assert_reads(recording, *jobs):
    """Asserts that the reads of ping() are recorded for these jobs, and for no other."""
    samples = recording.select(through="ping")
    assert sorted(sample.pid for sample in samples) == sorted([job.pid for job in jobs] * 10)
    assert_chains(samples, minimum=10, user=[*cancellable("read"), "ping", "run_ping_pong", *MAIN])


def play(*jobs):
    for job in jobs:
        job.write(b"x")
        job.wait_for("done")


# Commands


def test_a_command_keeps_its_streams_and_its_status(record):
    recording = record(f"{QUICK} -- sh -c 'echo out; echo err >&2; exit 7'", check=False)
    assert (recording.status, recording.stdout) == (7, "out\n")
    # A slow guest can take long enough over a file to earn this notice.
    said = re.sub(r"(?m)^cctrace: waiting for \S+ to be read\n", "", recording.stderr)
    first, second, third, summary = said.split("\n", 3)
    assert first == f"Recording cpu-clock to {recording.path}"
    assert (second, third) == ("err", f"Wrote {recording.path}")
    for title in ("Samples:", "Deferrals:", "Pauses:", "Lost:", "File size:"):
        assert title in summary


def test_a_command_that_a_signal_kills_gives_the_shells_status(record):
    assert record(f"{QUICK} -- sh -c 'kill -TERM $$'", check=False).status == 128 + signal.SIGTERM


def test_a_command_inherits_nothing_of_ours(guest, record):
    look = "sh -c 'ulimit -n; ls /proc/self/fd; grep -E ^Sig[BI] /proc/self/status; nice'"
    assert record(f"{QUICK} -- {look}").stdout == guest.run(look).stdout


def test_a_command_is_traced_from_its_exec_with_its_descendants(guest, record):
    bystander = guest.start("while :; do read -r </proc/uptime; sleep 0.05; done")
    recording = record(f"{READS} -- sh -c 'echo xx | (waits ping-pong 10; true)'")
    assert len(recording.select(through="ping")) == 10
    assert {sample.comm for sample in recording.samples} == {"sh", "waits", "pong"}
    assert bystander.status is None


# Other targets


def test_processes_are_traced_until_the_last_one_exits(guest, record):
    first, second, other = (waits.start(guest, "ping-pong 10") for _ in range(3))
    recording = record.start(f"{READS} -p {first.pid},{second.pid}")
    play(other, first)
    first.write(b"x")
    first.wait()
    play(second)
    second.write(b"x")
    assert_reads(recording.wait(), first, second)
    assert {sample.pid for sample in recording.select(comm="pong")} == {first.pid, second.pid}


def test_the_whole_system(random_layouts, guest, record):
    older = waits.start(guest, "ping-pong 10")
    recording = record.start(f"{READS} -a")
    newer = waits.start(guest, "ping-pong 10")
    play(older, newer)
    assert_reads(recording.stop(), older, newer)


@pytest.mark.parametrize("path", ["/sys/fs/cgroup/traced", "/traced"])
def test_a_cgroup_and_those_below_it(guest, record, path):
    member, below, outside = (waits.start(guest, "ping-pong 10") for _ in range(3))
    guest.run(f"cd /sys/fs/cgroup; mkdir -p traced/below; echo {member.pid} >traced/cgroup.procs")
    recording = record.start(f"{READS} --cgroup {path}")
    guest.run(f"echo {below.pid} >/sys/fs/cgroup/traced/below/cgroup.procs")
    play(member, below, outside)
    assert_reads(recording.stop(), member, below)
    for job in (member, below):
        job.write(b"x")
        job.wait()
    guest.run("rmdir /sys/fs/cgroup/traced/below /sys/fs/cgroup/traced")


def test_beside_another_target_a_command_only_sets_the_length(guest, record):
    job = waits.start(guest, "spin")
    recording = record(f"{QUICK} -p {job.pid} -- waits naps 0")
    assert {sample.pid for sample in recording.samples} == {job.pid}
    assert {sample.period for sample in recording.samples} == {10**9 // 999}


# Ends


@pytest.mark.parametrize("how", ["Ctrl-C", "TERM", "HUP"])
def test_a_signal_ends_the_recording_and_the_command(guest, record, how):
    recording = record.start(f"{QUICK} -F 100 -- waits spin")
    recording.job.wait_for("ready")
    guest.run("until cctrace status | grep -Eq '^  recorded +([5-9].|.{3,})$'; do sleep 0.1; done")
    if how == "Ctrl-C":
        recording.stop()
    else:
        guest.run(f"kill -{how} {recording.job.pid}")
        recording.wait()
    assert_chains(recording.select(through="spin_forever"), minimum=1, user=waits.SPINNING)
    assert recording.summary["samples"] == recording.summary["counters"]["recorded"]
    assert guest.run("pgrep -x waits", check=False).stdout == ""


def test_a_duration_ends_a_command_but_not_a_process(guest, record):
    assert record(f"{QUICK} --duration 0.3 -- sleep 1000").status == 0
    job = waits.start(guest, "spin")
    recording = record(f"{QUICK} --duration 500ms -F 200 -p {job.pid}")
    assert {sample.period for sample in recording.samples} == {5_000_000}
    assert recording.summary["duration"] >= 500_000_000
    guest.run(f"kill -0 {job.pid}")


def test_after_kill_9_the_recording_opens_with_names(guest, record):
    job = waits.start(guest, "spin")
    recording = record.start(f"-p {job.pid}")
    spin_until_flushed(guest, job.pid)
    recording.job.signal(signal.SIGKILL)
    assert recording.wait(check=False).status == 128 + signal.SIGKILL
    assert_chains(recording.samples[:100], minimum=100, user=waits.SPINNING)
    assert "end" in guest.run(f"cctrace report -i {recording.path} >/dev/null").stderr
    guest.unload_module()


def test_a_full_disk_keeps_what_was_written_and_spares_the_command(guest, scratch):
    guest.run("mkdir /tmp/small && mount -t tmpfs -o size=256k tmpfs /tmp/small")
    job = guest.start(["cctrace", "record", "-o", "/tmp/small/out", "--", "waits", "spin"])
    job.wait_for("ready")
    pid = int(guest.run("pgrep -x waits").stdout)
    spin_until_flushed(guest, pid)
    guest.run("cat /dev/zero >/tmp/small/filler", check=False)
    job.wait_for("has what came before")
    assert "No space left on device" in job.stderr

    guest.run(f"kill {pid}")
    assert job.wait(check=False).status == 128 + signal.SIGTERM
    guest.run("cp /tmp/small/out . && umount /tmp/small && rmdir /tmp/small")
    samples = Recording(job, scratch / "out").select(through="run_spin")
    assert_chains(samples[-100:], minimum=100, user=waits.SPINNING)


def test_a_file_that_cannot_grow_is_a_failure(guest):
    job = waits.start(guest, "spin")
    result = guest.run(f"ulimit -f 2; cctrace record -o /tmp/limited -p {job.pid}", check=False)
    assert result.status == 1 and "File too large" in result.stderr


# The output


def test_an_older_recording_is_kept(guest, scratch):
    (scratch / "cctrace.data").write_text("older")
    (scratch / "cctrace.data.old").write_text("oldest")
    guest.run(f"cctrace record {QUICK} true")
    assert sorted(path.name for path in scratch.glob("cc*")) == ["cctrace.data", "cctrace.data.old"]
    assert (scratch / "cctrace.data.old").read_text() == "older"
    assert guest.run("cctrace report").stderr == ""


def test_root_does_not_write_through_a_link(guest):
    guest.run(
        "cd $(mktemp -d); echo precious >victim; ln -s victim cctrace.data;"
        f"cctrace record {QUICK} true && grep -qx precious victim && [ ! -L cctrace.data ]"
    )


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_the_output_can_be_a_pipe(guest, scratch, output):
    line = f"echo xx | cctrace record {READS} -o {output} -- waits ping-pong 10 | cat >piped"
    job = guest.start(line)
    job.wait()
    assert "done" in job.stderr
    assert len(Recording(job, scratch / "piped").select(through="ping")) == 10


@pytest.mark.parametrize("option, user", [("", "nobody"), ("--as-root", "root")])
def test_under_sudo_the_file_and_the_command_are_the_users(guest, option, user):
    look = "sh -c 'id -un; id -G'"
    result = guest.run(
        f"cd $(mktemp -d); umask 0; {SUDO} cctrace record {QUICK} {option} -- {look};"
        " stat -c '%u %g %a' cctrace.data"
    )
    groups = NOBODY if user == "nobody" else 0
    assert result.stdout == f"{user}\n{groups}\n{NOBODY} {NOBODY} 600\n"


def test_many_files_need_few_descriptors(guest, scratch):
    copy = f"tee {{1..80}} <{PROGRAMS}/waits >/dev/null; chmod +x *"
    guest.run(f"set -e; mkdir /tmp/many; cd /tmp/many; {copy}")
    each = "sh -c 'for program in /tmp/many/*; do echo | $program read; done'"
    job = guest.start(f"ulimit -n 64; cctrace record {READS} -- {each}; rm -r /tmp/many")
    job.wait()
    samples = Recording(job, scratch / "cctrace.data").select(through="await_input")
    assert_chains(samples, minimum=80, user=[*waits.IN_READ, *MAIN])
    assert len({sample.user[-1].file for sample in samples}) == 80


# Refusals


def assert_refused(guest, scratch, line, words, status=1):
    """One line that has the words; the command has not run, and no file has changed."""
    (scratch / "cctrace.data").write_text("older")
    before = sorted(scratch.iterdir())
    result = guest.run(line, check=False)
    assert (result.status, result.stdout) == (status, ""), line
    assert result.stderr.startswith("cctrace: ") and result.stderr.count("\n") == 1, result.stderr
    assert words in result.stderr and "; " in result.stderr
    assert sorted(scratch.iterdir()) == before
    assert (scratch / "cctrace.data").read_text() == "older"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-e sched:sched_swtich", "sched:sched_switch"),
        ("-p 999999", "no process 999999"),
        ("-p 1 -a", "exclude each other"),
        ("--cgroup /tmp", "not a cgroup"),
        ("-o /no/such/folder/out", "No such file or directory"),
        ("-o /etc/out", "Read-only file system"),
        ("-o /tmp", "Is a directory"),
        ("-o /dev/full", "No space left"),
        ("-C first", "not a list of CPUs"),
        ("-C 0-2", "a CPU that this machine lacks"),
        ("-F 0", "-F is out of range"),
        ("--max-stack 40000", "from 1 to 32767"),
        ("--unwind dwarf", "auto or fp"),
        ("--duration soon", "not a time"),
        ("--buffer-size 2G", "--buffer-size is out of range"),
    ],
)
def test_bad_arguments(guest, scratch, arguments, words):
    assert_refused(guest, scratch, f"cctrace record {arguments} -- echo started", words)


def test_no_target_and_no_such_command(guest, scratch):
    assert_refused(guest, scratch, "cctrace record", "nothing to record")
    assert_refused(guest, scratch, "cctrace record no-such-thing", "'no-such-thing'", 127)
    assert_refused(guest, scratch, "cctrace record /etc/passwd", "Permission denied", 126)


def test_a_failed_exec_leaves_the_older_recording(guest, scratch):
    (scratch / "cctrace.data").write_text("older")
    guest.run("echo '#!/no/such/shell' >/tmp/script; chmod +x /tmp/script")
    assert guest.run("cctrace record /tmp/script", check=False).status == 127
    assert [path.read_text() for path in scratch.glob("cctrace.*")] == ["older"]


def test_a_thread_id_gets_its_process_named(guest, scratch):
    job = waits.start(guest, "pool 1")
    (tid,) = set(guest.run(f"ls /proc/{job.pid}/task").stdout.split()) - {str(job.pid)}
    assert_refused(guest, scratch, f"cctrace record -p {tid}", f"its process, {job.pid}")


def test_without_privilege(guest, scratch):
    guest.run(f"cp {CLIENT} /tmp/cctrace")
    nobody = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups /tmp/cctrace"
    for command in ("record -- echo started", "stack 1", "status"):
        assert_refused(guest, scratch, f"{nobody} {command}", "sudo")
    weak_root = "setpriv --bounding-set -sys_admin cctrace record -- echo started"
    assert_refused(guest, scratch, weak_root, "CAP_SYS_ADMIN")


def test_the_module_is_loaded_only_if_it_is_installed(guest, kernel, scratch):
    guest.unload_module()
    assert_refused(guest, scratch, "cctrace record -- echo started", "module is not loaded")
    assert_refused(guest, scratch, "cctrace status", "module is not loaded")

    module = kernel.build_modules("kmod") / "cctrace.ko"
    folder = f"/tmp/root/lib/modules/{kernel.release}"
    guest.run(f"mkdir -p {folder} && cp {module} {folder} && depmod -b /tmp/root")
    result = guest.run(f"MODPROBE_OPTIONS='-d /tmp/root' cctrace record {QUICK} -- echo started")
    assert result.stdout == "started\n"
    guest.run("rm -r /tmp/root")
