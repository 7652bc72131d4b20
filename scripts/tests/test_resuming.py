# SPDX-License-Identifier: GPL-2.0-only
"""A run of scripts/run-tests that was cut goes on from where it stopped."""

import subprocess
import sys
from pathlib import Path

import pytest

RUNNER = Path(__file__).parent.parent / "run-tests"
TESTS = """
import os, pytest, signal

@pytest.mark.parametrize("name", "abcd")
def test_it(name):
    print(name, end="", file=open("build/ran", "a"), flush=True)
    if name == "c" and os.path.exists("build/cut"):
        os.remove("build/cut")
        os.killpg(0, signal.{signal})
    assert name != "a"
"""


@pytest.fixture(params=["SIGINT", "SIGKILL"])
def run(request, tmp_path):
    """Runs the tests, of which the first fails. The first run, made here, is cut in the third."""
    (tmp_path / "test_some.py").write_text(TESTS.format(signal=request.param))
    (tmp_path / ".gitignore").write_text("build\n__pycache__\n")
    commit = "git -c user.name=- -c user.email=- commit -qm tests"
    line = f"git init -q . && git add . && {commit} && mkdir build && touch build/cut"
    subprocess.run(line, shell=True, cwd=tmp_path, check=True)

    def run():
        (tmp_path / "build/ran").write_text("")
        options = ["--suites=cli", "--cli-tests=test_some.py", "--resume=build/progress"]
        # A shell's background job, as this may be, ignores SIGINT.
        command = ["env", "--default-signal=INT", sys.executable, RUNNER, *options]
        result = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, start_new_session=True
        )
        assert result.returncode != 0
        return (tmp_path / "build/ran").read_text(), result.stdout

    assert run()[0] == "abc"
    return run


def test_what_has_ended_is_counted_and_not_run_again(run):
    ran, output = run()
    assert ran == "cd"
    assert output.endswith("Failed in cli: test_some.py::test_it[a]\n3 passed, 1 failed\n")
    assert run()[0] == "abcd", "a run that came to its end is not taken up again"


def test_other_sources_start_anew(run, tmp_path):
    (tmp_path / "new.c").touch()
    assert run()[0] == "abcd"
