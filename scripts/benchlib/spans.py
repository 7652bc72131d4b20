# SPDX-License-Identifier: GPL-2.0-only
"""What it costs to time a fast call or to follow a block, beside bpftrace doing the same."""

from machines import target

from .meter import Meter
from .table import heading, row
from .tools import Bpftrace
from .works import EVENTS, Work

LIBC = f"/usr/lib/{target().triplet}/libc.so.6"
OURS = '/comm == "phase"/'


def timing(begin: str, end: str) -> str:
    return f"""{begin} {OURS} {{ @start[tid] = nsecs; }}
        {end} /@start[tid]/ {{
            $time = nsecs - @start[tid]; @all = hist($time); delete(@start[tid]);
            if ($time > 10000000) {{ @slow[kstack, ustack] = sum($time); }}
        }}"""


MALLOC = f"""uprobe:{LIBC}:malloc {OURS} {{ @size[tid] = arg0; }}
    uretprobe:{LIBC}:malloc /@size[tid]/ {{
        @held[pid, retval] = (@size[tid], nsecs, ustack); delete(@size[tid]);
    }}
    uprobe:{LIBC}:free {OURS} {{ delete(@held[pid, arg0]); }}"""
PAGES = f"""tracepoint:kmem:mm_page_alloc {OURS} {{ @held[args->pfn] = (nsecs, kstack, ustack); }}
    tracepoint:kmem:mm_page_free /@held[args->pfn].0/ {{ delete(@held[args->pfn]); }}"""
SYSCALL = [f"tracepoint:syscalls:sys_{side}_getppid" for side in ("enter", "exit")]
# A title, a mode of the workload, our options and bpftrace's script. PROGRAM is the workload.
JOBS = [
    ("a system call", "syscalls", "--slow syscalls:getppid", timing(*SYSCALL)),
    (
        "a kernel function",
        "syscalls",
        "--slow kprobe:__task_pid_nr_ns",
        timing("kprobe:__task_pid_nr_ns", "kretprobe:__task_pid_nr_ns"),
    ),
    (
        "a user function",
        "calls",
        "--slow uprobe:PROGRAM:called",
        timing("uprobe:PROGRAM:called", "uretprobe:PROGRAM:called"),
    ),
    ("malloc and free", "mallocs", "--leaks malloc", MALLOC),
    ("a page and its free", "faults", "--leaks pages", PAGES),
]


def added(meter: Meter, work: Work, line: str) -> float:
    """`line` has CHILD in place of what it profiles.

    Both tools get the build with frame pointers: a uprobe's cost depends on its instruction.
    """
    command = work.command(True)
    line = line.replace("PROGRAM", work.program(True))
    usage = meter.usage(command, lambda child: line.replace("CHILD", child))
    return (usage.steady - meter.alone(command).steady) / EVENTS


def compare(meter: Meter, unit: str, bpftrace: Bpftrace) -> None:
    heading(f"Added to each span, in {unit}", "", "cctrace", "bpftrace", "ratio")
    for title, mode, options, script in JOBS:
        work = Work(title, mode=mode)
        ours = added(meter, work, f"cctrace record --no-debuginfo {options} -o /dev/null -- CHILD")
        theirs = added(meter, work, bpftrace.run_beside(script, "CHILD"))
        row(title, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")
