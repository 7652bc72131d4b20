# SPDX-License-Identifier: GPL-2.0-only
"""The host's distribution for a foreign machine: libraries to link with, and a guest's programs.

Packages are only unpacked, since their scripts would not run here.
"""

import os
import shutil
import sys
from pathlib import Path

from machines import target

from .archive import Archive
from .cache import digest, entry_named, fill, run

LIBRARIES = """libboost-context-dev libboost-program-options-dev libc6-dev libcurl4-openssl-dev
    libdebuginfod-dev libdw-dev libelf-dev libffi-dev libfmt-dev libfuse3-dev libiberty-dev
    liblzma-dev libncurses-dev libnl-genl-3-dev libprotobuf-dev libssl-dev libtraceevent-dev
    libzstd-dev libzydis-dev nlohmann-json3-dev robin-map-dev zlib1g-dev""".split()
PROGRAMS = """base-files base-passwd bash binutils bsdutils busybox-static catch2 coreutils dash
    diffutils dkms dpkg e2fsprogs findutils fuse3 g++ grep gzip hostname init-system-helpers
    iproute2 kmod libc-bin libc6-dbg libjemalloc2 libpython3-dev libstd-rust-dev linux-perf mawk
    mount musl-dev ncurses-base nodejs openssl procps python3 python3-greenlet sed sqlite3
    stress-ng systemd systemtap-sdt-dev tar util-linux valgrind xz-utils
    ^libtcmalloc-minimal4""".split()
# What update-alternatives would have made.
ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "c++": "g++", "which": "which.debianutils"}


def unpack(deb: Path, root: Path) -> None:
    """Also tells the guest's dpkg, and dpkg-shlibdeps, that the package is there."""
    extract = (
        'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink --exclude=./usr/share/doc'
    )
    run("sh", "-c", extract, deb, cwd=root)
    with (root / "var/lib/dpkg/status").open("a") as status:
        print(run("dpkg-deb", "-f", deb) + "Status: install ok installed\n", file=status)
    run("sh", "-c", 'dpkg-deb -I "$0" shlibs >>shlibs 2>/dev/null || true', deb, cwd=root)


def make_links_relative(root: Path) -> None:
    """Or the linker would follow them to the host's libraries."""
    for link in (root / "usr/lib" / target().triplet).glob("*.so"):
        if link.is_symlink() and (goal := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / goal.relative_to("/"), link.parent))


def configure(root: Path) -> None:
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    for name, program in ALTERNATIVES.items():
        (root / "usr/bin" / name).symlink_to(program)
    (root / "etc/hosts").write_text("127.0.0.1 localhost guest\n")
    (root / "etc/mtab").symlink_to("/proc/self/mounts")
    # Guests cannot write what they compile. Bytecode is the same on every machine.
    for library in root.glob("usr/lib/python3.*"):
        python = Path("/usr/bin", library.name)
        run(python if python.exists() else sys.executable, "-m", "compileall", "-qq", library)


def provide_root(with_programs: bool) -> Path:
    packages = LIBRARIES + PROGRAMS * with_programs
    release = Path("/etc/os-release").read_text()
    entry = entry_named(f"root-{target().name}-{digest(f'{packages} {release}')}")

    def prepare(staging: Path) -> None:
        for name in ("bin", "lib", "sbin"):
            (staging / "usr" / name).mkdir(parents=True)
            (staging / name).symlink_to(f"usr/{name}")
        for name in ("debs/partial", "var/lib/dpkg/info", "var/lib/dpkg/updates"):
            (staging / name).mkdir(parents=True)
        archive = Archive(target())
        archive.refresh()
        for deb in archive.download(packages, staging / "debs"):
            unpack(deb, staging)
        shutil.rmtree(staging / "debs")
        make_links_relative(staging)
        if with_programs:
            configure(staging)

    return fill(entry, prepare)
