# SPDX-License-Identifier: GPL-2.0-only
"""`make install`, and the man page and completion that it installs."""

import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
VERSION = (CHECKOUT / "kmod/VERSION").read_text().strip()


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def make(goal, root):
    output("make", "-C", CHECKOUT, goal, f"DESTDIR={root}", "PREFIX=/opt/x")


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    make("install", root)
    return root / "opt/x"


@pytest.fixture(scope="module")
def commands(prefix):
    """Each command's long options."""
    client = prefix / "bin/cctrace"
    listing = output(client, "--help").split("Commands:\n")[1].split("\n\n")[0]
    options = {}
    for name in (line.split()[0] for line in listing.splitlines()):
        table = output(client, name, "--help").split("Options:")[1].split("Examples:")[0]
        options[name] = set(re.findall(r"^ {2}(?:-\w \[ )?(--[\w-]+)", table, re.MULTILINE))
    assert {"--duration", "--output"} <= options["record"]
    return options


def complete(prefix, line):
    script = '. "$1"; COMP_LINE=$2; COMP_POINT=${#2}; _cctrace; echo "${COMPREPLY[@]}"'
    completion = prefix / "share/bash-completion/completions/cctrace"
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.defpath}"}
    return set(output("bash", "-c", script, "-", completion, line, env=environment).split())


def test_uninstall_undoes_install(tmp_path):
    make("install", tmp_path)
    source = f"src/cctrace-{VERSION}"
    assert files(tmp_path / "opt/x") >= {
        "bin/cctrace",
        "include/cctrace.h",
        "share/bash-completion/completions/cctrace",
        "share/man/man1/cctrace.1",
        f"{source}/Kbuild",
        f"{source}/dkms.conf",
    }
    make("uninstall", tmp_path)
    assert files(tmp_path) == set()


def test_the_installed_header_stands_alone(prefix):
    compiler = ["gcc", "-Wall", "-Werror", "-fsyntax-only", f"-I{prefix}/include", "-xc", "-"]
    output(*compiler, input="#include <cctrace.h>\nint version = CCTRACE_ABI_VERSION;\n")


def test_the_man_page_has_every_option_and_no_warning(prefix, commands):
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/cctrace.1"]
    page = subprocess.run(groff, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    parts = re.split(r"^   (\w+)\n", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2]))
    assert sections.keys() == commands.keys()
    for name, options in commands.items():
        listed = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[name], re.MULTILINE)
        assert set(listed) >= options - {"--help"}


def test_completion(prefix, commands):
    assert complete(prefix, "cctrace ") == commands.keys() | {"--help", "--version"}
    assert complete(prefix, "cctrace rec") == {"record"}
    for name, options in commands.items():
        assert complete(prefix, f"cctrace {name} --") == options
    assert str(os.getpid()) in complete(prefix, "cctrace record -p ")
    assert "sleep" in complete(prefix, "cctrace record -- slee")
    assert complete(prefix, "cctrace record -- ls --") == set()
