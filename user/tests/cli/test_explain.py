# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace explain`, and the page of endings."""

import re

import forge
import pytest
from forge import CHECKOUT, Forge, output

HEADER = (CHECKOUT / "kmod/include/uapi/cctrace.h").read_text()
LIST = HEADER.split("#define CCTRACE_ENDINGS(X)")[1].split("\n\n")[0]
ENDINGS = {name: int(number) for number, name in re.findall(r'X\(\w+,\s*(\d+),\s*"(.*)"\)', LIST)}
PAGE = (CHECKOUT / "Documentation/endings.md").read_text()
FAULTS = [name for name in ENDINGS if name not in ("complete", "none", "deferred")]


@pytest.fixture
def made(tmp_path):
    return Forge(tmp_path / "test.data")


def explain(made, *arguments, **counters):
    return output("explain", "-i", made.finish(**counters), *arguments)


def flowed(text):
    return " ".join(text.split())


def test_groups_by_ending_and_function_with_rule_and_cure(made):
    made.sample(made.half("main"), times=10)
    entries = made.frame("rsa"), made.frame("rsa")
    made.add(forge.Chunk.RULES, entries[1], "cfa=r9+8")
    for entry, times in zip(entries, (1, 4)):
        made.sample(made.half(entry, "mul", ending=forge.UNSUPPORTED_RULE), times=times)
    made.sample(made.half("aes", ending=forge.UNSUPPORTED_RULE), times=2)
    made.sample(made.half("recurse", ending=forge.DEPTH_LIMIT), times=3)
    assert explain(made) == (
        "20 samples: 50.0% complete, 50.0% incomplete.\n"
        "\n"
        "unsupported rule (user stack): 35.0%, 7 samples\n"
        "   25.0%         5  rsa (/usr/bin/app)\n"
        "                    rule at 0x310: cfa=r9+8\n"
        "   10.0%         2  aes (/usr/bin/app)\n"
        "  Cause: The rule here is one that cctrace's tables cannot express, or it needs\n"
        "         a register whose value is gone.\n"
        "  Cure:  If the code keeps frame pointers, record with --unwind fp. Report the\n"
        "         rule.\n"
        "\n"
        "depth limit (user stack): 15.0%, 3 samples\n"
        "   15.0%         3  recurse (/usr/bin/app)\n"
        "  Cause: The stack is deeper than the limit of 1024 frames.\n"
        "  Cure:  Raise --max-stack.\n"
    )


CURES = ["debug package of", ".cfi", "--perf-basic-prof", "PreserveFramePointer", "objtool"]


def cures_in(made):
    text = flowed(explain(made))
    return [cure for cure in CURES if cure in text]


@pytest.mark.parametrize(
    "runtime, cures",
    [("/usr/bin/node", CURES[2:3]), ("/jdk/libjvm.so", CURES[3:4]), ("/usr/bin/luajit", [])],
)
def test_flags_are_advised_only_for_their_runtime(made, runtime, cures):
    made.sample(made.half("main", file=made.file(runtime)))
    made.sample(made.half("f", file=made.file("[jit]", forge.JIT), ending=forge.NO_UNWIND_DATA))
    assert cures_in(made) == cures


@pytest.mark.parametrize(
    "rule, cures",
    [("no unwind data", CURES[:2]), ("no unwind data; a debug file would add none", CURES[1:2])],
)
def test_a_debug_package_is_advised_only_if_it_could_help(made, rule, cures):
    copy = made.frame("copy")
    made.add(forge.Chunk.RULES, copy, rule)
    made.sample(made.half(copy, ending=forge.NO_UNWIND_DATA))
    assert cures_in(made) == cures


@pytest.mark.parametrize("owner, cures", [(None, []), ("[bpf]", []), ("[ext4]", CURES[4:])])
def test_a_rebuild_is_advised_only_for_a_module(made, owner, cures):
    file = made.file(owner, forge.MODULE) if owner else Forge.VMLINUX
    made.sample(kernel=made.half("code", file=file, ending=forge.NO_UNWIND_DATA))
    assert cures_in(made) == cures


def test_a_guess_is_blamed_on_the_function_without_a_rule(made):
    made.sample(made.half("main", made.frame("caller", guessed=True), "assembly", "leaf"))
    assert flowed(explain(made)).startswith(
        "1 sample: 0.0% complete, 100.0% guessed. guessed (user stack): 100.0%, 1 sample "
        "100.0% 1 assembly (/usr/bin/app) Cause: No rule covers"
    )


def test_a_guess_in_the_kernel_has_a_cure_of_its_own(made):
    caller = made.frame("caller", Forge.VMLINUX, guessed=True)
    made.sample(kernel=made.half(caller, "interrupted", file=Forge.VMLINUX))
    text = flowed(explain(made))
    assert re.search(r"guessed \(kernel stack\).* interrupted .* CONFIG_UNWINDER_ORC", text)
    assert "debug package" not in text


def test_limit_and_filters(made):
    for number in range(1, 5):
        made.sample(made.half(f"f{number}", ending=forge.BAD_FRAME), times=number)
    made.sample(made.half("main"), thread=made.thread("sound", 2, 2))
    path = made.finish()
    text = output("explain", "-i", path, "--limit", "2")
    assert re.findall(r"f\d", text) == ["f4", "f3"] and "3  in 2 other functions" in text
    assert len(re.findall(r"f\d", output("explain", "-i", path, "--limit", "0"))) == 4
    whole = "1 sample: 100.0% complete. Every chain is whole.\n"
    assert output("explain", "-i", path, "--comm", "sound") == whole


def test_lost_events_are_not_forgotten(made):
    assert explain(made, fired=5, lost_ring_full=5) == (
        "There are no samples.\n"
        "Lost before they became samples: 5 events; 'cctrace report' says how.\n"
    )


def test_every_ending_has_advice_and_an_unknown_one_says_so(made):
    for number in [*(ENDINGS[name] for name in FAULTS), 100]:
        made.sample((number, 0))
    groups = explain(made).split("\n\n")[1:]
    assert [group.split(" (")[0] for group in groups] == [*FAULTS, "unknown ending"]
    assert ["A newer cctrace" in group for group in groups] == [False] * len(FAULTS) + [True]


def test_the_page_has_every_ending_with_its_number_cause_and_cure():
    rows = re.findall(r"^\| (\d+) \| `(.*?)` \| .+ \| .+ \|$", PAGE, re.MULTILINE)
    assert [(name, int(number)) for number, name in rows] == list(ENDINGS.items())
    assert len(ENDINGS) == LIST.count("X(")


def test_every_option_in_a_cure_exists(made):
    for name in FAULTS:
        made.sample(made.half("f", ending=ENDINGS[name]))
    cures = flowed(explain(made)) + PAGE.split("## The list")[1].split("\n## ")[0]
    options = re.compile(r"--[a-z][a-z-]+")
    # --build-id is the linker's.
    assert (
        set()
        < set(options.findall(cures)) - {"--build-id"}
        <= set(options.findall(output("record", "--help")))
    )
