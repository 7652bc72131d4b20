# SPDX-License-Identifier: GPL-2.0-only
"""`cctrace top`, on a pseudo-terminal in the guest whose screen the host draws."""

import re
import time

import pyte
import pytest
from harness import Recording, assert_chains, waits
from vmlib.agent import TIMEOUT

pytestmark = pytest.mark.kernels("default")

ENTER, ESCAPE, DOWN = "\r", "\x1b", "\x1bOB"
ALTERNATE_SCREEN = "\x1b[?1049"


class Terminal:
    def __init__(self, guest, options):
        self.guest = guest
        self.job = guest.start(
            "stty rows 24 cols 100; tty >tty; stty -g >before;"
            f" TERM=screen-256color cctrace top --interval 500ms {options}; echo status $?;"
            " stty -g >after",
            tty=True,
        )
        self.screen = pyte.Screen(100, 24)
        self.stream = pyte.Stream(self.screen)
        self.fed = 0

    def text(self):
        output = self.job.stdout
        self.stream.feed(output[self.fed :])
        self.fed = len(output)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def expect(self, pattern):
        deadline = time.monotonic() + TIMEOUT
        while not (found := re.search(pattern, self.text(), re.MULTILINE)):
            assert time.monotonic() < deadline, self.text()
            self.guest.run("sleep 0.1")
        return found

    def press(self, key, pattern):
        self.job.write(key.encode())
        return self.expect(pattern)

    def resize(self, rows, columns):
        self.text()
        self.screen.resize(rows, columns)
        self.guest.run(f"stty -F $(cat tty) rows {rows} cols {columns}")

    def assert_restored(self, scratch):
        self.job.wait()
        output = self.job.stdout
        assert output.rindex(ALTERNATE_SCREEN + "l") > output.rindex(ALTERNATE_SCREEN + "h")
        assert "status 0" in output
        assert (scratch / "before").read_text() == (scratch / "after").read_text()


def test_the_keys(guest, scratch):
    spinner, reader = waits.start(guest, "spin"), waits.start(guest, "read")
    top = Terminal(guest, f"-p {spinner.pid},{reader.pid}")
    top.expect(r"% complete, 0 lost\non-CPU time.*\n +Self +Total.*\n +\S+% +\S+%  spin_forever")
    top.press("f", "^Frozen")
    top.press(ENTER, r"^Callers of spin_forever\n +\S+%  run_spin .*\nCallees of")
    top.press(ENTER, r"^Callers of run_spin\n +\S+%  main .*\nCallees of run_spin\n.*spin_forever")
    top.press(ESCAPE, "^Callers of spin_forever")
    top.press(ESCAPE, r"Function\n +\S+% +\S+%  spin_forever")
    heading = top.text().split("\n")[:2]
    guest.run("sleep 1.5")
    assert top.text().split("\n")[:2] == heading

    top.press("w", r"^off-CPU time.*\n.*\n +\S+% +\S+%  (__libc_)?read")
    top.press("p", rf"Process\n +\S+% +{reader.pid}  waits")
    top.press(ENTER, f"in process {reader.pid}")
    name = top.press("s", r"Saved (\S+)")[1]
    saved = Recording(top.job, scratch / name)
    assert_chains(saved.samples, minimum=1, user=[*waits.IN_READ, ..., "_start"])
    assert {sample.pid for sample in saved.samples} == {reader.pid}

    top.press("f", "^Enter open")
    top.job.write(b"q")
    top.assert_restored(scratch)


def test_resizing_and_ctrl_c(guest, scratch):
    waits.start(guest, "spin")
    top = Terminal(guest, "")
    top.expect("spin_forever")
    top.resize(2, 5)
    top.expect(r"\A.*\nEnte…\Z")
    top.resize(10, 40)
    top.expect(r"\A(.*\n){9}Enter open .*…\Z")
    top.expect("spin_forever")
    top.job.write(b"\x03")
    top.assert_restored(scratch)
    assert not list(scratch.glob("cctrace.data*"))


def test_a_pipe_gets_a_table_at_each_interval(guest):
    spinner = waits.start(guest, "spin")
    text = guest.run(f"cctrace top -p {spinner.pid} --interval 300ms --limit 2 | head -18").stdout
    tables = [table.split("\n") for table in text.strip().split("\n\n")]
    assert len(tables) == 3 and "\x1b" not in text
    for heading, _, columns, first, _ in tables:
        assert "complete" in heading and columns.split() == ["Self", "Total", "Function"]
        assert first.split()[2] == "spin_forever"
