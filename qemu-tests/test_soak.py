# SPDX-License-Identifier: GPL-2.0-only
"""200 segments, with processes, binaries and Python code coming and going, leave nothing behind."""

import statistics

import pytest
from harness import MARKS, assert_chains, status, workload_chain

SEGMENTS = 200
TIMEOUT = 3600
CHURN = """
import itertools, os, shutil, subprocess, time
for n in itertools.count():
    for m in range(20):
        source = f"def f{n}_{m}{'x' * 200}():\\n    os.getppid()\\nf{n}_{m}{'x' * 200}()"
        exec(compile(source, f"/made/{n}/{m}.py", "exec"), {"os": os})
    program = shutil.copy(shutil.which("workload"), f"/tmp/copy{n}")
    subprocess.run([program, "syscalls", "20"])
    os.unlink(program)
    time.sleep(0.1)
"""
# The client's processes are all called cctrace, or cctrace-something.
MEASURE = """
cd /proc; pids=$(pgrep ^cctrace)
cat $(printf '%s/status ' $pids) | awk '/^RssAnon/ { n += $2 } END { print n }'
ls {0}/fd | wc -l
cat {0}/task/*/schedstat | awk '{ n += $1 } END { printf "%.0f\\n", n }'
awk '/^(SUnreclaim|VmallocUsed)/ { n += $2 } END { print n }' meminfo
"""


@pytest.mark.full
@pytest.mark.kernels("default")
@pytest.mark.own_guest(icount=True)
def test_memory_descriptors_and_cost_stay_flat(guest, record, scratch):
    """The guest counts instructions, so the cost does not depend on the host."""
    (scratch / "churn.py").write_text(CHURN)
    options = f"-a {MARKS} -e cpu-clock -F 99 --off-cpu --min-wait 1ms --rotate 1s --keep 20"
    recording = record.start(options, TIMEOUT)
    guest.start("exec /usr/bin/python3 -IS churn.py")

    rows = []
    for number in range(20, SEGMENTS + 1, 10):
        recording.until_file(number, TIMEOUT)
        own = guest.run(MEASURE.replace("{0}", str(recording.job.pid)), check=False).stdout.split()
        held = sum(status.counter(guest, f"held_{kind}") for kind in ("files", "maps", "tables"))
        rows.append([*map(int, own), held >> 10])
        print(number, *rows[-1])
    recording.stop()

    client, descriptors, time, kernel, held = zip(*rows)
    cost = [later - earlier for earlier, later in zip(time, time[1:])]
    for name, values, slack in (
        ("the client's KiB", client, 512),
        ("descriptors", descriptors, 2),
        ("the cost", cost, 0.15 * statistics.median(cost)),
        ("the kernel's KiB", kernel, 1024),
        ("the module's KiB", held, 512),
    ):
        early, late = statistics.median(values[3:8]), statistics.median(values[-5:])
        print(f"{name}: {early:,.0f}, and then {late:,.0f}")
        assert late <= early + slack, name

    marks = recording.select(event="syscalls:sys_enter_getppid")
    assert_chains(
        [sample for sample in marks if sample.comm == "phase"],
        minimum=100,
        user=workload_chain("syscalls"),
    )
    made = [sample for sample in marks if sample.comm == "python3"]
    assert_chains(made, minimum=100, user=[..., "<module>", ..., "<module>", ..., "_start"])
