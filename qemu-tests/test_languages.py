# SPDX-License-Identifier: GPL-2.0-only
"""Go, Rust, JavaScript, and Debian's own programs as they are shipped."""

import re

import pytest
from harness import (
    ANY,
    CHECKOUT,
    MAIN,
    MARKS,
    QUICK,
    THREAD,
    assert_chains,
    describe,
    libc,
    matches,
)

GO_MAIN = ["main.main", "runtime.main", re.compile(r"runtime\.goexit.*")]


def test_go_and_cgo(random_layouts, record):
    from_go, from_c = record(f"{MARKS} -- gopher").samples
    system_call = [re.compile(r".*syscall\.Syscall6.*"), ..., re.compile(r"syscall\.RawSyscall")]
    assert_chains([from_go], minimum=1, user=[*system_call, "main.dig", *GO_MAIN])
    in_c = [
        libc("getppid"),
        "in_c",
        re.compile("_cgo_.*_in_c"),
        re.compile(r"runtime\.asmcgocall.*"),
    ]
    in_go = [..., re.compile(r"main\._Cfunc_in_c.*"), "main.tunnel", *GO_MAIN]
    assert_chains([from_c], minimum=1, user=[*in_c, *in_go], guessed=True)


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_rust(record, mangling):
    pinch = re.compile(r"<?crab::shore::Crab>?::pinch")
    runtime = [..., re.compile(r"std::rt::lang_start_internal.*"), *MAIN]
    chain = [libc("getppid"), ..., pinch, "crab::shore::scuttle", "crab::main", *runtime]
    samples = record(f"{MARKS} -- crab-{mangling}").samples
    assert_chains(samples, minimum=1, user=chain)
    assert not any(name.startswith(("_ZN", "_R")) for name in samples[0].user_names)


@pytest.mark.not_on("debug")
def test_node_in_a_container(record):
    script = CHECKOUT / "qemu-tests/programs/hot.js"
    # The new /tmp may hide the checkout, so the script is opened first.
    container = f"""unshare --mount --pid --fork sh -ec '
        exec 3<{script}
        mount -t tmpfs tmpfs /tmp; cd /tmp; cat <&3 >hot.js
        node --perf-basic-prof --interpreted-frames-native-stack hot.js'"""
    samples = record(f"{MARKS} -- {container}", timeout=900).select(comm="node")[-100:]
    inner, outer = (re.compile(rf"\w+:.?{name} .*hot\.js:.*") for name in ("inner", "outer"))
    native = [re.compile("node::Start.*"), ..., *MAIN[1:]]
    chain = [libc("getppid"), ..., inner, outer, ..., *native]
    assert_chains(samples, minimum=100, user=chain, guessed=True)


PYTHON = "import json; [json.loads(json.dumps([str(n) for n in range(9000)])) for _ in range(30)]"
SQL = (
    "create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 40000)"
    " select i, hex(randomblob(16)) h from n; create index x on t(h);"
    " select count(distinct h) from t"
)
STOCK = {
    "python3": f"/usr/bin/python3 -c '{PYTHON}'",
    "g++": "g++ -O2 -S -o /dev/null -xc++ -include vector /dev/null",
    "openssl": "openssl speed -seconds 1 -bytes 8192 sha512 aes-128-cbc rsa2048",
    "sqlite3": f"/usr/bin/sqlite3 :memory: '{SQL}'",
    "xz": "/usr/bin/xz -T2 -c /usr/bin/bash >/dev/null",
}
# A stripped program's _start has no name, nor has the loader's without its debug package.
ROOTS = [
    [..., MAIN[2], ANY],
    [..., *THREAD],
    [..., "__spawni_child", THREAD[-1]],
    [..., re.compile("_start|_dl_start_user")],
    [ANY],
]


@pytest.mark.not_on("debug")
@pytest.mark.parametrize("program", STOCK)
def test_stock_programs_reach_their_root(record, program):
    recording = record(f"{QUICK} -- {STOCK[program]}")
    # Inside exec and exit there is no user stack.
    samples = [sample for sample in recording.samples if sample.user]
    assert {sample.user_ending for sample in recording.samples if not sample.user} <= {"exited"}
    whole = [sample for sample in samples if sample.user_ending == "complete"]
    assert len(whole) >= max(500, 0.99 * len(samples)), recording.read("explain")

    chains = {tuple(sample.user_names): sample for sample in whole}
    rootless = [s for names, s in chains.items() if not any(matches(names, root) for root in ROOTS)]
    assert not rootless, describe(rootless)
