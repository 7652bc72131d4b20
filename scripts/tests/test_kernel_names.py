# SPDX-License-Identifier: GPL-2.0-only
"""scripts/kernel, against small archives that are laid out like those of other hosts."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "kernel"


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.pool = folder / "pool"
        self.pool.mkdir()
        (folder / "sources.list").write_text(f"deb [trusted=yes] file:{self.pool} ./\n")
        (folder / "apt.conf").write_text(
            f'Dir::Etc::sourcelist "{folder}/sources.list"; Dir::Etc::sourceparts "/dev/null";\n'
        )

    def add(self, name, depends="", files=(), links=()):
        root = self.folder / name
        control = f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n"
        contents = {"DEBIAN/control": control + (f"Depends: {depends}\n" if depends else "")}
        for path, text in (contents | dict(files)).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        for path, target in dict(links).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).symlink_to(target)
        subprocess.run(["dpkg-deb", "-Znone", "-b", root, self.pool], check=True)

    def add_debian(self, release):
        files = [f"boot/vmlinuz-{release}", f"boot/config-{release}"]
        files.append(f"usr/lib/modules/{release}/kernel/stock")
        self.add(f"linux-image-{release}", "kmod", dict.fromkeys(files, release))
        makefile = {f"usr/src/linux-headers-{release}/Makefile": "include /usr/src/common/Makefile"}
        self.add(f"linux-headers-{release}", f"linux-image-{release} | other, gcc-14", makefile)

    def kernel(self, *arguments):
        subprocess.run("dpkg-scanpackages . >Packages", shell=True, cwd=self.pool, check=True)
        settings = {"APT_CONFIG": f"{self.folder}/apt.conf", "XDG_CACHE_HOME": str(self.folder)}
        return subprocess.run(
            [SCRIPT, *arguments], env=os.environ | settings, capture_output=True, text=True
        )

    def entry(self, name):
        result = self.kernel(name)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    def release(self, name):
        return (self.entry(name) / "release").read_text().strip()


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_a_series_means_that_series_or_an_error(host):
    oldest, latest, real_time = (f"6.12.{rest}" for rest in ("9-amd64", "10-amd64", "11-rt-amd64"))
    for release in (oldest, latest, real_time, "6.12.12-cloud-amd64"):
        host.add_debian(release)
    host.add("linux-image-amd64", f"linux-image-{latest} (= 1)")
    host.add("linux-image-6.12.13-amd64")  # It has no headers.

    releases = [host.release(name) for name in ("6.12", "6.12-oldest", "rt", "default")]
    assert releases == [latest, oldest, real_time, latest]
    entry = host.entry("6.12")
    assert (entry / "vmlinuz").read_text() == latest
    assert (entry / "build/Makefile").read_text() == f"include {entry}/usr/src/common/Makefile"

    refusal = host.kernel("6.1")
    assert (refusal.returncode, refusal.stdout) == (1, "")
    assert "no kernel '6.1'; give 6.12, rt, distro, or the path" in refusal.stderr


def test_on_ubuntu_the_default_is_the_distributions_kernel(host):
    release = "6.8.0-51-generic"
    modules = f"lib/modules/{release}/kernel"
    host.add("linux-image-generic", f"linux-image-{release}, linux-firmware")
    host.add(f"linux-image-{release}", f"linux-modules-{release}", {f"boot/vmlinuz-{release}": ""})
    host.add(f"linux-modules-{release}", "", {f"boot/config-{release}": "", f"{modules}/9p": ""})
    host.add(f"linux-modules-extra-{release}", "", {f"{modules}/zram": ""})
    host.add("linux-headers-6.8.0-51", "", {"usr/src/linux-headers-6.8.0-51/Makefile": "common"})
    link = {f"usr/src/linux-headers-{release}/Makefile": "../linux-headers-6.8.0-51/Makefile"}
    host.add(f"linux-headers-{release}", "linux-headers-6.8.0-51, libc6", links=link)

    assert host.release("default") == host.release("6.8") == release
    entry = host.entry("default")
    assert sorted(path.name for path in (entry / modules).iterdir()) == ["9p", "zram"]
    assert (entry / "build/Makefile").read_text() == "common" and (entry / "config").is_file()
    assert host.kernel("--available", "6.12", "rt", "newest", "distro").stdout == "distro\n"


def test_a_mistyped_name_and_a_tree_that_is_not_built(host):
    assert "neither a kernel's name nor a folder" in host.kernel("latest").stderr
    assert "make bzImage" in host.kernel(host.pool).stderr
