# SPDX-License-Identifier: GPL-2.0-only
"""Records in the guest and reads the result on the host, where that is fast."""

import functools
import itertools
import json
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any

from vmlib import CHECKOUT, Guest, Job
from vmlib.agent import TIMEOUT

from .chains import Name, fits
from .samples import Sample, parse_script
from .status import AWK, counter

CCTRACE = CHECKOUT / "build/cctrace"
READY = "ecording"
# A thread's name between begin_phase() and end_phase() of programs/scene.h.
PHASE = "phase"


class Recording:
    """One run of `cctrace record`, which is `job`, and the file that it writes."""

    def __init__(self, job: Job, path: Path, guest: Guest | None = None) -> None:
        self.job = job
        self.path = path
        self._guest = guest

    def parts(self) -> list["Recording"]:
        """Its numbered files, each alone."""
        paths = sorted(self.path.parent.glob(f"{self.path.name}.[0-9]*"))
        return [Recording(self.job, path) for path in paths]

    def until_file(self, number: int, timeout: float = TIMEOUT) -> None:
        """Waits until the file with that number, or a later one, has been begun."""
        assert self._guest
        last = f"$(ls {self.path.parent} | sed -n 's/^{self.path.name}.0*//p' | sort -n | tail -1)"
        self._guest.run(f"until [ 0{last} -ge {number} ]; do sleep 0.2; done", timeout=timeout)

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> "Recording":
        self.job.wait(timeout, check)
        print(f"$ {self.job.command}\n{self.stderr}")  # pytest shows it if the test fails.
        return self

    def stop(self, check: bool = True) -> "Recording":
        """Presses Ctrl-C."""
        self.job.signal(signal.SIGINT)
        return self.wait(check=check)

    @property
    def status(self) -> int | None:
        return self.job.status

    @property
    def stdout(self) -> str:
        return self.job.stdout

    @property
    def stderr(self) -> str:
        return self.job.stderr

    def read(self, command: str, *arguments: str) -> str:
        """The output of a reading command, such as `script` or `report`."""
        argv = [str(CCTRACE), command, "-i", str(self.path), *arguments]
        return subprocess.check_output(argv, text=True, errors="replace", timeout=TIMEOUT)

    @functools.cached_property
    def samples(self) -> list[Sample]:
        return self.read_samples()

    @property
    def in_phase(self) -> list[Sample]:
        return self.select(comm=PHASE)

    def read_samples(self, *filters: str) -> list[Sample]:
        """For a recording that is too large to parse whole."""
        return parse_script(self.read("script", *filters))

    @functools.cached_property
    def summary(self) -> Any:
        return json.loads(self.read("report", "--json"))["summary"]

    def report(self, *options: str) -> Any:
        """The first profile of the report."""
        return json.loads(self.read("report", "--json", *options))["profiles"][0]

    def select(self, through: Name | None = None, **wanted: object) -> list[Sample]:
        """The samples with these attributes (`comm="xz"`), and a frame named `through`."""
        return [
            sample
            for sample in self.samples
            if all(getattr(sample, name) == value for name, value in wanted.items())
            and (not through or any(fits(f.symbol, through) for f in sample.kernel + sample.user))
        ]


class Recorder:
    """`arguments` is what follows `cctrace record` on a bash command line, without -o."""

    def __init__(self, guest: Guest, scratch: Path) -> None:
        self._guest = guest
        self._paths = (scratch / f"{number}.data" for number in itertools.count(1))

    def __call__(self, arguments: str, timeout: float = TIMEOUT, check: bool = True) -> Recording:
        """Records to the end."""
        recording = self.launch(arguments)
        recording.job.write(b"")
        return recording.wait(timeout, check)

    def start(self, arguments: str, timeout: float = TIMEOUT) -> Recording:
        """Returns as soon as the client says that it is recording."""
        recording = self.launch(arguments)
        recording.job.wait_for(READY, timeout)
        return recording

    def until(self, samples: int, arguments: str, after: str = "") -> Recording:
        """Records so many samples of a program that ends on input; see has_input() in scene.h.

        They count from when it has printed `after`.
        """
        recording = self.start(arguments)
        if after:
            recording.job.wait_for(after)
            samples += counter(self._guest, "recorded")
        recorded = f"$({AWK.format('recorded')})"
        self._guest.run(f"until [ {recorded} -ge {samples} ]; do sleep 0.5; done")
        recording.job.write(b"x")
        return recording.wait()

    def launch(self, arguments: str) -> Recording:
        """Returns at once."""
        path = next(self._paths)
        line = f"exec cctrace record -o {shlex.quote(str(path))} {arguments}"
        return Recording(self._guest.start(line), path, self._guest)
