# SPDX-License-Identifier: GPL-2.0-only
"""The outcomes of a suite's tests, written as they end, so that a cut run can go on."""

import hashlib
import json
import subprocess
from collections import Counter
from pathlib import Path


class Journal:
    """A file with a line for each test. Several processes may add to it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, test: str, outcome: str) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps([test, outcome]) + "\n")

    def outcomes(self) -> dict[str, str]:
        self.path.touch()
        return dict(map(json.loads, self.path.read_text().splitlines()))

    def tally(self) -> Counter[str]:
        return Counter(self.outcomes().values())


def state_of_checkout() -> str | None:
    """Changes with the commit, and with any change that is not committed. None outside git."""
    script = """set -e; git rev-parse HEAD; git diff --binary HEAD
        git ls-files -z --others --exclude-standard | xargs -0r sha256sum --"""
    result = subprocess.run(script, shell=True, capture_output=True)
    return None if result.returncode else hashlib.sha256(result.stdout).hexdigest()
