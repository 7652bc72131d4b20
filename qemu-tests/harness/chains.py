# SPDX-License-Identifier: GPL-2.0-only
"""Assertions about whole chains.

A pattern lists frames from the leaf to the root. Each item is a name, a regular
expression for one whole name, Perhaps(either), or `...` for any number of frames.
"""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, Iterable, Sequence

from .machine import EXCEPTION_ENTRY
from .samples import Sample

Name = str | re.Pattern[str]


@dataclass(frozen=True)
class Perhaps:
    name: Name


Pattern = Sequence[Name | Perhaps | EllipsisType]

ANY = re.compile(".*")
# How glibc's and the kernel's chains end.
MAIN: Pattern = ["main", "__libc_start_call_main", re.compile(r"__libc_start_main.*"), "_start"]
THREAD: Pattern = ["start_thread", re.compile(r"_*(GI_+)?clone3?|thread_start")]
PIPE_READ, PIPE_WRITE = (re.compile(f"(anon_)?pipe_{call}") for call in ("read", "write"))
# What an interrupt's stub calls or jumps to. With frame pointers, an NMI there can hide the stub.
AROUND_A_STUB = ("error_", "paranoid_", "restore_regs_", "exc_", "sysvec_", "common_interrupt")
# Where the kernel cannot tell the caller of interrupted code.
NO_UNWIND_DATA = re.compile(
    r"""
    # Entry and exit, while registers and stacks change hands
    entry_(SYSCALL|SYSRET|SYSENTER)\w* | syscall_return_via_sysret | common_interrupt_return
    | swapgs_restore_regs_and_return_to_usermode | restore_regs_and_return_to_kernel
    | native_irq_return_iret | (error|paranoid)_(entry|return|exit) | asm_\w+ | irq_entries_start
    | ret_from_fork_asm | sync_regs
    # A context switch, while the stack is the next task's and `current` is not
    | __switch_to(_asm)? | save_fpregs_to_fpstate | __(rd|wr)gsbase_inactive | native_load_tls
    | native_load_gs_index | __loadsegment_fs | nop_func | _paravirt_nop
    # and what CONFIG_X86_DEBUG_FPU, which Debian sets, and a debug kernel call there
    | xfd_validate_state | xstate_op_valid | x86_task_fpu
    | __asan_(load|store)\w+ | __kasan_check_read | kasan_check_range
    | debug_smp_processor_id | check_preemption_disabled
    # Thunks against speculation, and other code that is written at run time
    | (__pi_)?__x86_(indirect_(its|call|jump)|return)_\w+ | (srso|retbleed|its)_\w+ | __SCT__\w+
    | bpf_(prog|trampoline)_\w+ | ftrace_trampoline
    """,
    re.VERBOSE,
)


def libc(name: str) -> re.Pattern[str]:
    """Any of glibc's aliases for a function."""
    return re.compile(rf"_*(GI_+)?(libc_)?{name}")


def cancellable(name: str) -> Pattern:
    """A system call that is a cancellation point. From glibc 2.41 on, helpers make it."""
    helpers = ["__syscall_cancel_arch", "__internal_syscall_cancel", "__syscall_cancel"]
    return [*map(Perhaps, helpers), libc(name)]


def fits(name: str, item: Name) -> bool:
    return name == item if isinstance(item, str) else bool(item.fullmatch(name))


def matches(names: Sequence[str], pattern: Pattern) -> bool:
    """Whether the pattern accounts for every one of the names."""
    consumed = {0}
    for item in pattern:
        if isinstance(item, EllipsisType):
            consumed = set(range(min(consumed), len(names) + 1))
            continue
        name, skipped = (item.name, consumed) if isinstance(item, Perhaps) else (item, set())
        consumed = skipped | {
            at + 1 for at in consumed if at < len(names) and fits(names[at], name)
        }
        if not consumed:
            return False
    return len(names) in consumed


def render(pattern: Pattern, ending: str = "complete") -> str:
    words = []
    for item, run in itertools.groupby(pattern):
        word = "..." if item is ... else str(getattr(item, "pattern", item))
        count = len(list(run))
        words.append(word if count == 1 else f"{word} x{count}")
    return " < ".join(words) + ("" if ending == "complete" else f" [{ending}]")


def describe(samples: Iterable[Sample]) -> str:
    """The commonest chains and their counts, for a failing test's message."""
    chains = Counter(
        f"{sample.comm} {sample.event}: {render(sample.kernel_names, sample.kernel_ending)}"
        f" | {render(sample.user_names, sample.user_ending)}"
        for sample in samples
    )
    return "\n".join(f"{count:7} {chain}" for chain, count in chains.most_common(8))


def is_interrupted(sample: Sample, at: int) -> bool:
    """Whether a kernel frame is the first of a timer sample or a probe, or follows entry code."""
    if at <= 0:
        return ":" not in sample.event or sample.event.startswith(("probe:", "kprobe:"))
    callee = sample.kernel[at - 1].symbol
    if sample.kernel[at].guessed and callee.startswith(AROUND_A_STUB):
        return is_interrupted(sample, at - 1)
    return callee.startswith(EXCEPTION_ENTRY)


def ends_where_the_kernel_must(sample: Sample) -> bool:
    """Whether all frames from the last interrupted one on are places of NO_UNWIND_DATA."""
    starts = [at for at in range(len(sample.kernel)) if is_interrupted(sample, at)]
    return (
        sample.kernel_ending in ("no unwind data", "bad frame")
        and bool(starts)
        and all(NO_UNWIND_DATA.fullmatch(frame.symbol) for frame in sample.kernel[starts[-1] :])
    )


def has_needless_guess(sample: Sample) -> bool:
    """With frame pointers, only the caller of an interrupted function is in doubt."""
    return any(
        frame.guessed and not is_interrupted(sample, at - 1)
        for at, frame in enumerate(sample.kernel)
    )


def assert_chains(
    samples: Sequence[Sample],
    *,
    minimum: int,
    user: Pattern = (...,),
    kernel: Pattern | None = None,
    ending: str = "complete",
    kernel_ending: str = "complete",
    guessed: bool = False,
) -> None:
    """Asserts that there are `minimum` samples or more, and that every one has these chains.

    Inlined frames are left out. The user half must have `ending`, and no guessed frame unless
    `guessed` allows it. The kernel half must have `kernel_ending`; but without a `kernel`
    pattern, an interrupt may have landed in a place of NO_UNWIND_DATA.
    """
    __tracebackhide__ = True
    assert minimum > 0, "an assertion about no samples says nothing"
    verdicts: dict[tuple[tuple[str, ...], ...], bool] = {}

    def right(sample: Sample) -> bool:
        names = (tuple(sample.kernel_names), tuple(sample.user_names))
        if names not in verdicts:
            verdicts[names] = matches(names[0], kernel or [...]) and matches(names[1], user)
        return (
            verdicts[names]
            and sample.user_ending == ending
            and (
                sample.kernel_ending == kernel_ending
                or (not kernel and ends_where_the_kernel_must(sample))
            )
            and (guessed or not any(frame.guessed for frame in sample.user))
            and not has_needless_guess(sample)
        )

    if wrong := [sample for sample in samples if not right(sample)]:
        guesses = sum(any(frame.guessed for frame in sample.user) for sample in wrong)
        raise AssertionError(
            f"{len(wrong)} of {len(samples)} chains ({guesses} with guessed frames) are not\n"
            f"        {render(kernel or [...], kernel_ending)} | {render(user, ending)}\n"
            + describe(wrong)
        )
    if len(samples) < minimum:
        raise AssertionError(f"{len(samples)} samples are fewer than {minimum}")


def assert_exactly(samples: Sequence[Sample], count: int, **halves: Any) -> None:
    assert_chains(samples, minimum=count, **halves)
    assert len(samples) == count, describe(samples)
