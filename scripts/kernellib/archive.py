# SPDX-License-Identifier: GPL-2.0-only
"""Asks apt for packages without being root, and unpacks them without installing them."""

import getpass
import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterable

from machines import X86_64, Machine

from .cache import CACHE, ENVIRONMENT, KernelError, is_recent, locked, run

# The release whose backports have the newest kernel.
DEBIAN_STABLE = "trixie"
DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
HOUR = 3600
WEEK = 7 * 24 * HOUR


class Archive:
    """The host's apt sources, or the lines of a sources.list, with package lists of our own."""

    def __init__(self, machine: Machine, name: str = "apt", sources: str | None = None) -> None:
        if not shutil.which("apt-get"):
            raise KernelError("fetching a kernel needs apt; give the path of a build tree instead")
        self.machine = machine
        self._folder = CACHE / f"{name}{machine.suffix}"
        self._sources = sources
        settings = {
            "Dir::State::lists": self._folder / "lists",
            "Dir::State::status": "/dev/null",
            "Dir::Cache": self._folder / "cache",
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Sandbox::User": getpass.getuser(),
            "APT::Architecture": machine.debian,
            "APT::Architectures": machine.debian,
        }
        if sources:
            settings |= {
                "Dir::Etc::sourcelist": self._folder / "sources.list",
                "Dir::Etc::sourceparts": "/dev/null",
                "Dir::Etc::preferences": "/dev/null",
                "Dir::Etc::preferencesparts": "/dev/null",
                "APT::Default-Release": f"{DEBIAN_STABLE}-backports",
            }
        self._options = [f"-o{name}={value}" for name, value in settings.items()]
        self.refresh(WEEK)

    def refresh(self, age: float = HOUR) -> None:
        """Renews package lists that are older than `age`. If that fails, the old may still do."""
        stamp = self._folder / "fresh"
        with locked(self._folder):
            if is_recent(stamp, age):
                return
            for folder in ("lists/partial", "cache"):
                (self._folder / folder).mkdir(parents=True, exist_ok=True)
            if self._sources:
                (self._folder / "sources.list").write_text(self._sources)
            update = ["apt-get", *self._options, "-qq", "update", "--error-on=any"]
            if subprocess.call(update, env=ENVIRONMENT, stdout=2) == 0:
                stamp.touch()

    def backports(self) -> "Archive | None":
        """Debian stable and its backports for x86-64, if this archive has a mirror of Debian."""
        select = ["--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
        mirrors = run("apt-get", *self._options, "indextargets", *select).split()
        if not mirrors or self.machine != X86_64 or X86_64.is_foreign:
            return None
        source = f"deb [arch=amd64 signed-by={DEBIAN_KEYRING}] {mirrors[0]} {DEBIAN_STABLE}"
        return Archive(X86_64, "apt-backports", f"{source} main\n{source}-backports main\n")

    def names(self, prefix: str) -> set[str]:
        return set(run("apt-cache", *self._options, "pkgnames", prefix).split())

    def field(self, package: str, name: str) -> str:
        """Of the version that apt would fetch; empty if there is none."""
        show = ["apt-cache", *self._options, "show", "--no-all-versions", package]
        text = subprocess.run(show, env=ENVIRONMENT, capture_output=True, text=True).stdout
        match = re.search(rf"^{name}: (.*)", text, re.MULTILINE)
        return match[1] if match else ""

    def dependencies(self, package: str) -> list[str]:
        """Of alternatives, the first."""
        return re.findall(r"(?:^|, )([^ ,:]+)", self.field(package, "Depends"))

    def closure(self, packages: Iterable[str], pattern: str) -> set[str]:
        """The packages, and what they need through packages whose names start with `pattern`."""
        found: set[str] = set()
        waiting = set(packages)
        while waiting:
            found |= waiting
            needed = {name for package in waiting for name in self.dependencies(package)}
            waiting = {name for name in needed - found if re.match(pattern, name)}
        return found

    def download(self, packages: Iterable[str], folder: Path) -> list[Path]:
        """With all that they depend on. The folder must have one named partial."""
        install = ["install", "--download-only", "--no-install-recommends", *packages]
        run("apt-get", *self._options, f"-oDir::Cache::archives={folder}", "-qq", *install)
        return sorted(folder.glob("*.deb"))

    def unpack(self, packages: Iterable[str], folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        run("apt-get", *self._options, "-qq", "download", *packages, cwd=folder)
        for deb in sorted(folder.glob("*.deb")):
            run("dpkg-deb", "-x", deb, folder)
            deb.unlink()
