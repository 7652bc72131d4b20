# SPDX-License-Identifier: GPL-2.0-only
"""`record --push`, against a stand-in for Pyroscope on the guest's loopback."""

import base64
import json
import re
import signal
import subprocess

import pytest
from harness import CHECKOUT, MARKS, matches, workload_chain

pytestmark = pytest.mark.kernels("default")

SERVER = f"exec /usr/bin/python3 -I {CHECKOUT}/qemu-tests/harness/pyroscope.py log"
PUSH = f"exec cctrace record {MARKS} --push-interval 500ms --push"
CONTAINER = "0123456789abcdef" * 4


def serve(guest, options=""):
    server = guest.start(f"{SERVER} {options}")
    server.wait_for("listening")
    return server


def received(scratch, event="syscalls:sys_enter_getppid"):
    lines = (scratch / "log").read_text().splitlines()
    return [one for one in map(json.loads, lines) if one["labels"]["event"] == event]


def calls(scratch):
    profiles = [one for one in received(scratch) if one["labels"]["process"] != "sh"]
    stacks = [stack for profile in profiles for stack in profile["stacks"]]
    assert all(matches(stack, workload_chain("syscalls")) for stack, _ in stacks), stacks
    return sum(count for _, count in stacks)


def until_logged(guest, text):
    guest.run(f"until grep -qs '{text}' log; do sleep 0.2; done")


def test_profiles_arrive_over_tls_with_their_labels(guest, scratch):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key -out ca && cat key ca >both",
        shell=True,
        cwd=scratch,
        check=True,
    )
    (scratch / "secret").write_bytes(b"\xef\xbb\xbffleet:s3cret\r\n")
    serve(guest, f"--tls both --authorization 'Basic {base64.b64encode(b'fleet:s3cret').decode()}'")
    cgroup = f"/sys/fs/cgroup/docker-{CONTAINER}.scope"
    options = "--push-ca ca --push-credentials secret --push-tenant blue --label zone=eu-1"
    job = guest.start(
        f"mkdir -p {cgroup}; echo $$ >{cgroup}/cgroup.procs;"
        f"{PUSH} https://127.0.0.1:4040/ {options} -e cpu-clock --off-cpu"
        " -- sh -c 'workload syscalls 300; exec waits spin'"
    )
    until_logged(guest, "spin_forever.*")
    until_logged(guest, "getppid")
    job.signal(signal.SIGINT)
    job.wait()
    assert calls(scratch) == 300 and "s3cret" not in job.stderr
    assert not list(scratch.glob("cctrace.data*"))

    spinning = next(one for one in received(scratch, "cpu-clock") if "spin_forever" in str(one))
    assert (spinning["type"], spinning["tenant"]) == ("cpu:nanoseconds:cpu:nanoseconds", "blue")
    assert spinning["labels"] == {
        "__name__": "process_cpu",
        "cgroup": cgroup.removeprefix("/sys/fs/cgroup"),
        "container_id": CONTAINER,
        "event": "cpu-clock",
        "host": guest.run("uname -n").stdout.strip(),
        "process": "waits",
        "service_name": "waits",
        "zone": "eu-1",
    }

    distrusting = guest.run(f"{PUSH} https://127.0.0.1:4040 -- workload syscalls 5")
    assert "certificate" in distrusting.stderr and calls(scratch) == 300


def test_a_server_that_comes_late_and_is_busy_gets_everything_once(guest, scratch):
    command = "sh -c 'echo ${CCTRACE_PUSH_CREDENTIALS-none}; workload syscalls 200; head -c1'"
    job = guest.start(f"CCTRACE_PUSH_CREDENTIALS=token {PUSH} http://127.0.0.1:4040 -- {command}")
    job.wait_for("will try again")
    serve(guest, "--authorization 'Bearer token' --fail 429")
    until_logged(guest, "getppid")
    job.write(b"x")
    job.wait()
    assert calls(scratch) == 200 and job.stdout.startswith("none")
    assert re.search(r"Pushed: +\d+ samples to http://127.0.0.1:4040; dropped 0\n", job.stderr)


def test_what_is_refused_is_counted_and_not_sent_again(guest, scratch):
    serve(guest, "--authorization 'Bearer token'")
    result = guest.run(f"{PUSH} http://127.0.0.1:4040 -- workload syscalls 50")
    assert "HTTP 401" in result.stderr and not (scratch / "log").exists()
    samples = re.search(r"Samples: +(\d+)", result.stderr)[1]
    assert f"0 samples to http://127.0.0.1:4040; dropped {samples}\n" in result.stderr


def test_a_server_that_never_answers_delays_no_file(guest, record):
    serve(guest).signal(signal.SIGSTOP)
    recording = record.start(
        f"{MARKS} --rotate 200ms --push http://127.0.0.1:4040 --"
        " sh -c 'workload syscalls 100; head -c1'"
    )
    recording.until_file(10)
    recording.job.write(b"x")
    recording.wait()
    assert len(recording.select("syscalls", event="syscalls:sys_enter_getppid")) == 100
    assert f"; dropped {recording.summary['samples']}\n" in recording.stderr
