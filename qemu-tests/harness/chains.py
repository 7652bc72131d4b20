# SPDX-License-Identifier: GPL-2.0-only
"""Assertions about whole chains.

A pattern lists frames from the leaf to the root. Each item is a name, a regular
expression for one whole name, or `...` for any number of frames.
"""

import itertools
import re
from collections import Counter
from types import EllipsisType
from typing import Iterable, Sequence

from .samples import Sample

Pattern = Sequence[str | re.Pattern[str] | EllipsisType]

ANY = re.compile(".*")
# How glibc's and the kernel's chains end.
MAIN: Pattern = ["main", "__libc_start_call_main", re.compile(r"__libc_start_main.*"), "_start"]
THREAD: Pattern = ["start_thread", re.compile(r"_*(GI_+)?clone3?")]
SYSCALL: Pattern = ["do_syscall_64", "entry_SYSCALL_64_after_hwframe"]


def fits(name: str, item: str | re.Pattern[str]) -> bool:
    return name == item if isinstance(item, str) else bool(item.fullmatch(name))


def matches(names: Sequence[str], pattern: Pattern) -> bool:
    """Whether the pattern accounts for every one of the names."""
    consumed = {0}
    for item in pattern:
        if isinstance(item, EllipsisType):
            consumed = set(range(min(consumed), len(names) + 1))
            continue
        consumed = {at + 1 for at in consumed if at < len(names) and fits(names[at], item)}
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


def assert_chains(
    samples: Sequence[Sample],
    *,
    minimum: int,
    user: Pattern = (...,),
    kernel: Pattern = (...,),
    ending: str = "complete",
    guessed: bool = False,
) -> None:
    """Asserts that there are `minimum` samples or more, and that every one has these chains.

    The kernel half must be complete, and the user half have `ending`. Inlined
    frames are left out. No frame may be a guess, unless `guessed` allows it.
    """
    __tracebackhide__ = True
    assert minimum > 0, "an assertion about no samples says nothing"
    verdicts: dict[tuple[tuple[str, ...], ...], bool] = {}

    def right(sample: Sample) -> bool:
        names = (tuple(sample.kernel_names), tuple(sample.user_names))
        if names not in verdicts:
            verdicts[names] = matches(names[0], kernel) and matches(names[1], user)
        return (
            verdicts[names]
            and (sample.kernel_ending, sample.user_ending) == ("complete", ending)
            and (guessed or not any(frame.guessed for frame in sample.kernel + sample.user))
        )

    if wrong := [sample for sample in samples if not right(sample)]:
        guesses = sum(any(frame.guessed for frame in sample.user) for sample in wrong)
        raise AssertionError(
            f"{len(wrong)} of {len(samples)} chains ({guesses} with guessed frames) are not\n"
            f"        {render(kernel)} | {render(user, ending)}\n{describe(wrong)}"
        )
    if len(samples) < minimum:
        raise AssertionError(f"{len(samples)} samples are fewer than {minimum}")
