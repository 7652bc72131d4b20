# SPDX-License-Identifier: GPL-2.0-only
"""Files that are built, stored or mapped in unusual ways keep their chains and their names."""

import re
import shutil
import subprocess

import pytest
from harness import ANY, MACHINE, MAIN, MARKS, ON_ARM64, PROGRAMS, assert_chains, libc

PLAIN = [libc("getppid"), "inner", "outer", *MAIN]
LATER = ["run_later", *MAIN]


def on_host(line, folder):
    tools = f"PATH=/usr/{MACHINE.triplet}/bin:$PATH; " if MACHINE.is_foreign else ""
    subprocess.run(["bash", "-ec", tools + line], cwd=folder, check=True)


def test_each_way_to_build_and_link(random_layouts, record):
    builds = "static static-pie no-pie no-header debug-frame bfd gold lld mold".split()
    recording = record(f"{MARKS} -- sh -ec '{'; '.join('plain-' + name for name in builds)}'")
    for name in builds:
        assert_chains(recording.select(comm=f"plain-{name}"[:15]), minimum=1, user=PLAIN)


def test_musl(record):
    """The program's rules are in .debug_frame. musl has none, so its callers are guessed."""
    samples = record(f"{MARKS} -- plain-musl").samples
    chain = ["getppid", "inner", "outer", "main", "libc_start_main_stage2"]
    # On arm64 it clears the link register, and jumps on.
    chain += [] if ON_ARM64 else ["_start"]
    assert_chains(samples, minimum=1, user=chain, guessed=True)


def test_no_section_headers(record, scratch):
    """Without them there is no symbol table, so the addresses are compared."""
    image = bytearray((PROGRAMS / "plain-bfd").read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)
    (scratch / "bare").write_bytes(image)
    (scratch / "bare").chmod(0o755)
    recording = record(f"{MARKS} -- sh -c 'plain-bfd; ./bare'")
    (named,), (bare,) = recording.select(comm="plain-bfd"), recording.select(comm="bare")
    assert_chains([named], minimum=1, user=PLAIN)
    assert [frame.address for frame in bare.user] == [frame.address for frame in named.user]
    assert bare.user_ending == "complete"


@pytest.mark.smoke
@pytest.mark.parametrize("mode", ["reuse", "mremap"])
def test_other_code_at_the_same_address(record, mode):
    samples = record(f"{MARKS} -- mappings {mode} 10").samples
    for first, name in enumerate(["red", "blue"]):
        assert_chains(samples[first::2], minimum=10, user=[name, "call", f"run_{mode}", *MAIN])


@pytest.mark.parametrize("change", ["rm program", "cp $(which frames) new; mv new program"])
def test_a_binary_that_is_gone_before_the_recording_starts(guest, record, change):
    job = guest.start("cd $(mktemp -d); cp $(which lifecycle) program; exec ./program later")
    job.wait_for("ready")
    guest.run(f"cd /proc/{job.pid}/cwd; {change}")
    recording = record.start(f"{MARKS} -p {job.pid}")
    job.write(b"x")
    assert_chains(recording.wait().samples, minimum=1, user=LATER)


def test_a_binary_that_is_overwritten_in_place_between_runs(record):
    runs = "for build in lld mold; do cp $(which plain-$build) /tmp/same; /tmp/same; sleep 2; done"
    samples = record(f"{MARKS} -- sh -c '{runs}'").select(comm="same")
    assert_chains(samples, minimum=2, user=PLAIN)
    assert samples[0].user[1].address != samples[1].user[1].address


def test_a_program_in_a_memfd(record):
    samples = record(f"{MARKS} -- lifecycle memfd").samples
    assert_chains(samples, minimum=1, user=["run_mark", *MAIN])
    assert "memfd:in-memory" in samples[0].user[0].file


# A program that exists only on an overlay, in a mount namespace that goes with it.
# The new /tmp may hide the checkout, so the program is opened first.
CONTAINER = """unshare --mount --pid --fork --mount-proc sh -ec '
    exec 3<{programs}/{program}
    mount -t tmpfs tmpfs /tmp; cd /tmp; mkdir lower upper work merged
    cat <&3 >lower/app; chmod +x lower/app
    mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work merged
    exec merged/app {arguments}'"""


def in_container(program, arguments):
    return CONTAINER.format(programs=PROGRAMS, program=program, arguments=arguments)


@pytest.mark.smoke
def test_a_container_on_overlayfs(guest, record):
    recording = record.start(f"{MARKS} -- {in_container('lifecycle', 'later')}")
    recording.job.wait_for("ready")
    outer_pid = int(guest.run("pgrep -x app").stdout)
    recording.job.write(b"x")
    samples = recording.wait().select(comm="app")
    assert_chains(samples, minimum=1, user=LATER)
    assert (samples[0].pid, samples[0].user[0].file) == (outer_pid, "/tmp/merged/app")


def test_a_recorder_in_a_pid_namespace_sees_its_own_ids(guest, scratch):
    line = f"cctrace record {MARKS} -- sh -c 'echo $$; exec lifecycle mark'"
    pid = int(guest.run(f"unshare --pid --fork --mount-proc {line}").stdout)
    assert pid < 20
    assert f"lifecycle {pid}/{pid} " in re.sub(" +", " ", guest.run("cctrace script").stdout)


def test_generated_code(random_layouts, record):
    line = f"mappings anonymous 5; mappings memfd 5; {in_container('mappings', 'anonymous 5')}"
    samples = record(f'{MARKS} -- sh -c "{line}"').select(through="runtime_helper")
    for first, mode in [(0, "anonymous"), (5, "memfd"), (10, "anonymous")]:
        chain = ["runtime_helper", "generated code", "enter_generated", f"run_{mode}", *MAIN]
        assert_chains(samples[first : first + 5], minimum=5, user=chain, guessed=True)
    assert [frame.symbol for frame in samples[0].user if frame.guessed] == ["enter_generated"]


def test_generated_code_in_a_huge_page(guest, kernel, record):
    if not kernel.has("HUGETLBFS"):
        pytest.skip("this kernel has no huge pages")
    guest.run("echo 2 >/proc/sys/vm/nr_hugepages")
    samples = record(f"{MARKS} -- mappings huge 5").samples
    guest.run("echo 0 >/proc/sys/vm/nr_hugepages")
    chain = ["runtime_helper", "generated code", "enter_generated", "run_huge", *MAIN]
    assert_chains(samples, minimum=5, user=chain, guessed=True)


def test_a_static_function_after_an_export(record):
    recording = record(f"{MARKS} -- mappings stripped")
    assert_chains(recording.samples, minimum=1, user=["[unknown]", "call", "run_stripped", *MAIN])
    report = recording.read("report", "--flat")
    assert "libstripped.so+0x" in report and "exported" not in report


STRIP = "objcopy --only-keep-debug app app.debug; strip app"
DEBUG_FILES = {
    "build id": f"""{STRIP}; id=$(readelf -n app | awk '/Build ID/ {{ print $3 }}')
        install -D app.debug debug/.build-id/${{id:0:2}}/${{id:2}}.debug; rm app.debug""",
    "debuglink": f"{STRIP}; objcopy --add-gnu-debuglink=app.debug app",
    "debugdata": f"""{STRIP}; objcopy --strip-debug app.debug; xz app.debug
        objcopy --add-section .gnu_debugdata=app.debug.xz app""",
}


@pytest.mark.parametrize("kind", DEBUG_FILES)
def test_names_from_a_debug_file(guest, record, scratch, kind):
    shutil.copy(PROGRAMS / "plain-static", scratch / "app")
    on_host(f"mkdir debug; {DEBUG_FILES[kind]}", scratch)
    guest.run("mount --bind debug /usr/lib/debug")
    samples = record(f"{MARKS} -- ./app").samples
    guest.run("umount --lazy /usr/lib/debug")
    assert_chains(samples, minimum=1, user=PLAIN)


def test_a_debug_file_of_another_build_is_refused(record, scratch):
    shutil.copy(PROGRAMS / "plain-static", scratch / "app")
    on_host(f"{DEBUG_FILES['debuglink']}; cp {PROGRAMS}/plain-static-pie app.debug", scratch)
    assert_chains(record(f"{MARKS} -- ./app").samples, minimum=1, user=["[unknown]"] * len(PLAIN))


def test_code_that_changes_at_random(record):
    recording = record(f"{MARKS} -- mappings shuffle 3000")
    assert len(recording.samples) == len(recording.stdout)
    callers = ["call_a_slot", "run_shuffle", *MAIN]
    for letter, frames in {"r": ["red"], "b": ["blue"], "g": ["runtime_helper", ANY]}.items():
        samples = [s for s, called in zip(recording.samples, recording.stdout) if called == letter]
        assert_chains(samples, minimum=500, user=[*frames, *callers], guessed=letter == "g")
