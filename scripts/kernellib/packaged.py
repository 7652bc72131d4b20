# SPDX-License-Identifier: GPL-2.0-only
"""A distribution's kernel, unpacked from its packages."""

import re
import shlex
import shutil
from pathlib import Path

from machines import host

from .archive import Archive
from .cache import index_modules

KERNEL_PARTS = r"linux-(image|binary|modules|headers|kbuild|base)-\d|linux-.*-headers-\d"
TOOL_PARTS = r"(gcc|cpp)-\d+-x86|lib(?!.*-dev$)|zlib"
LIBRARIES = "usr/lib/x86_64-linux-gnu"


def unpack_kernel(archive: Archive, release: str, staging: Path, entry: Path) -> None:
    headers = f"linux-headers-{release}"
    # Ubuntu's image does not depend on all of its modules.
    extra = archive.names(f"linux-modules-extra-{release}")
    parts = archive.closure([f"linux-image-{release}", headers, *extra], KERNEL_PARTS)
    # kbuild's own programs run here.
    kbuild = {name for name in parts if name.startswith("linux-kbuild-")}
    archive.unpack(parts - kbuild, staging)
    if kbuild:
        ours = Archive(host()) if archive.machine.is_foreign else archive
        ours.refresh()
        ours.unpack(kbuild, staging)

    if not (staging / f"lib/modules/{release}/kernel").is_dir():
        shutil.rmtree(staging / "lib", ignore_errors=True)
        (staging / "lib").symlink_to("usr/lib")
    (staging / "build").symlink_to(f"usr/src/{headers}")
    for name in ("vmlinuz", "config"):
        beside_modules = f"lib/modules/{release}/{name}"
        in_boot = f"boot/{name}-{release}"
        (staging / name).symlink_to(in_boot if (staging / in_boot).is_file() else beside_modules)

    # Debian's includes the real Makefile by its absolute path. Ubuntu's is a relative link.
    makefile = staging / "build/Makefile"
    if not makefile.is_symlink():
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{entry}/usr/src/"))
    index_modules(staging, entry, release)


def unpack_tools(archive: Archive, release: str, staging: Path, entry: Path) -> None:
    """For a kernel of another release than the host's: its compiler, and its perf in bin/."""
    needed = archive.dependencies(f"linux-headers-{release}")
    (gcc,) = (match[0] for name in needed if (match := re.match(r"gcc-\d+", name)))
    (kbuild,) = (name for name in needed if name.startswith("linux-kbuild-"))
    tools = {"CC": f"x86_64-linux-gnu-{gcc}", "PAHOLE": "pahole"}
    wanted = [f"{gcc}-x86-64-linux-gnu", "pahole", "linux-perf", kbuild]
    archive.unpack(archive.closure(wanted, TOOL_PARTS) - {kbuild}, staging / "tools")

    programs = [staging / "tools/usr/bin" / name for name in (*tools.values(), "perf")]
    programs += [*staging.glob("tools/usr/libexec/gcc/**/cc1")]
    programs += [*staging.glob(f"usr/lib/{kbuild}/**/*")]
    for file in programs:
        if file.is_file() and not file.is_symlink() and file.read_bytes().startswith(b"\x7fELF"):
            use_own_libraries(file, staging, entry)

    with (staging / "build/.kernelvariables").open("a") as variables:
        for variable, name in tools.items():
            print(f"override {variable} = {entry}/tools/usr/bin/{name}", file=variables)
    (staging / "bin").mkdir()
    (staging / "bin/perf").symlink_to("../tools/usr/bin/perf")


def use_own_libraries(program: Path, staging: Path, entry: Path) -> None:
    """Replaces a program with a script that runs it under the loader in tools/."""
    real = entry / program.rename(f"{program}.elf").relative_to(staging)
    libraries = entry / "tools" / LIBRARIES
    loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
    line = f'exec {shlex.join(loader)} --argv0 "$0" {shlex.quote(str(real))} "$@"'
    program.write_text(f"#!/bin/sh\n{line}\n")
    program.chmod(0o755)
