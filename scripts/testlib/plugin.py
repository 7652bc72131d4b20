# SPDX-License-Identifier: GPL-2.0-only
"""A pytest plug-in: runs the tests that a journal lacks, and adds them to it."""

import hashlib
import itertools
from pathlib import Path
from typing import Iterator

import pytest

from .journal import Journal


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--journal", type=Path, required=True)
    parser.addoption("--claims", type=Path, help="a folder through which processes share the tests")


def pytest_configure(config: pytest.Config) -> None:
    journal = Journal(config.getoption("journal"))
    config.pluginmanager.register(Journalist(journal, config.getoption("claims")))


class Journalist:
    def __init__(self, journal: Journal, claims: Path | None) -> None:
        self._journal = journal
        self._claims = claims
        self._outcomes: set[str] = set()

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest's own loop reports errors of the collection.
        # A test's clean-up has to know which test comes next.
        for item, following in itertools.pairwise(itertools.chain(self._ours(session), [None])):
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._outcomes.add(report.outcome)
        if report.failed:
            # At once, since the run may never get to pytest's summary.
            print(f"\n{report.longreprtext}\n{report.capstdout}")
        # A test has ended only after its clean-up, which can fail it too.
        if report.when == "teardown":
            worst = min(self._outcomes, key=["failed", "skipped", "passed"].index)
            self._journal.add(report.nodeid, worst)
            self._outcomes.clear()

    def _ours(self, session: pytest.Session) -> Iterator[pytest.Item]:
        done = self._journal.outcomes()
        return (item for item in session.items if item.nodeid not in done and self._claim(item))

    def _claim(self, item: pytest.Item) -> bool:
        if self._claims:
            name = hashlib.sha256(f"{self._journal.path} {item.nodeid}".encode()).hexdigest()
            try:
                (self._claims / name).touch(exist_ok=False)
            except FileExistsError:
                return False
        return True
