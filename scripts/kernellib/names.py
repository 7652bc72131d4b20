# SPDX-License-Identifier: GPL-2.0-only
"""What a kernel's name means on this host."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from machines import X86_64, target

from .archive import WEEK, Archive
from .cache import CACHE, KernelError, entry_named, fill, is_recent, locked, run
from .packaged import TOOL_PARTS, unpack_kernel, unpack_tools, use_own_libraries
from .tree import DEBUG_SOURCE, build_debug, debug_digest, provide_tree

NAMES = """names:
  6.1, 6.12, ...   the latest release of that series in the host's apt archive
  6.1-oldest, ...  the earliest one
  rt               Debian's 6.12 with PREEMPT_RT
  16k              Debian's 6.12 with pages of 16 KiB (arm64)
  debug            Debian's 6.12, compiled with scripts/debug-kernel.config (x86-64)
  newest           the newest in Debian's backports, with its compiler and its perf (x86-64)
  distro           the kernel that the host's distribution installs
  default          6.12 where the archive has it, and otherwise distro
  a path           a tree in which `make` has run
"""
NAME = re.compile(r"\d+\.\d+(-oldest)?|rt|16k|debug|newest|distro|default")


@dataclass(frozen=True)
class Offer:
    """A kernel that an archive can serve. `prepare` takes a staging folder and the entry."""

    entry: Path
    prepare: Callable[[Path, Path], None]


def plain_flavours() -> list[str]:
    """Debian's and Ubuntu's."""
    return [target().debian, "generic"]


def numbers_in(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def releases(archive: Archive, series: str, flavours: list[str]) -> list[str]:
    """Those that have both an image and headers, oldest first."""
    pattern = rf"{re.escape(series)}\.[^-]*(-\d+)?-({'|'.join(flavours)})"
    images, headers = (
        {name.removeprefix(prefix) for name in archive.names(prefix)}
        for prefix in ("linux-image-", "linux-headers-")
    )
    return sorted((one for one in images & headers if re.fullmatch(pattern, one)), key=numbers_in)


def usual_releases(archive: Archive) -> list[str]:
    """What the distribution's meta-package stands for, if it has one."""
    needed = [
        name for one in plain_flavours() for name in archive.dependencies(f"linux-image-{one}")
    ]
    return [match[1] for name in needed if (match := re.fullmatch(r"linux-image-(\d.*)", name))]


def offer_packaged(archive: Archive, choices: list[str], tools: bool = False) -> Offer | None:
    """The last of the releases."""
    if not choices:
        return None
    release = choices[-1]

    def prepare(staging: Path, entry: Path) -> None:
        unpack_kernel(archive, release, staging, entry)
        if tools:
            unpack_tools(archive, release, staging, entry)

    version = archive.field(f"linux-headers-{release}", "Version")
    return Offer(entry_named(f"{release}-{version}{'-tools' * tools}"), prepare)


def offer_debug(archive: Archive) -> Offer | None:
    version = archive.field(DEBUG_SOURCE, "Version")
    if not version or target() != X86_64 or X86_64.is_foreign:
        return None
    entry = entry_named(f"debug-{version}-{debug_digest()}")
    return Offer(entry, lambda staging, entry: build_debug(archive, staging, entry))


def offer(name: str, fresh: bool) -> Offer | None:
    """Point releases leave an archive, so only `fresh` package lists are good for fetching."""
    host = Archive(target())
    archive = host.backports() if name == "newest" else host
    if not archive:
        return None
    if fresh:
        archive.refresh()

    if name == "default":
        return offer("6.12", fresh) or offer("distro", fresh)
    if name == "debug":
        return offer_debug(archive)
    if flavour := {"rt": f"rt-{target().debian}", "16k": f"{target().debian}-16k"}.get(name):
        return offer_packaged(archive, releases(archive, "6.12", [flavour]))
    if name in ("newest", "distro"):
        return offer_packaged(archive, usual_releases(archive), tools=name == "newest")
    series, _, oldest = name.partition("-")
    choices = releases(archive, series, plain_flavours())
    return offer_packaged(archive, choices[:1] if oldest else choices)


def available(names: list[str]) -> list[str]:
    return [name for name in names if remembered(name) or offer(name, fresh=False)]


def provide_bpftrace() -> Path | None:
    """The newest that goes with the kernel `newest`."""
    if not (backports := Archive(target()).backports()):
        return None
    archive: Archive = backports
    entry = entry_named(f"bpftrace-{archive.field('bpftrace', 'Version')}")

    def prepare(staging: Path) -> None:
        archive.refresh()
        archive.unpack(archive.closure(["bpftrace"], TOOL_PARTS), staging / "tools")
        use_own_libraries(staging / "tools/usr/bin/bpftrace", staging, entry)

    return fill(entry, prepare) / "tools/usr/bin/bpftrace"


def provide_python() -> Path | None:
    """That of Debian's stable release."""
    if not (backports := Archive(target()).backports()):
        return None
    archive: Archive = backports
    (name,) = (n for n in archive.dependencies("python3") if re.fullmatch(r"python3\.\d+", n))
    entry = entry_named(f"{name}-{archive.field(name, 'Version')}")

    def prepare(staging: Path) -> None:
        archive.refresh()
        archive.unpack(archive.closure([name], f"{TOOL_PARTS}|python3"), staging / "tools")
        program = staging / "tools/usr/bin" / name
        # Guests cannot write what they compile.
        use_own_libraries(program, staging, staging)
        run(program, "-m", "compileall", "-q", staging / "tools/usr/lib" / name)
        program.write_text(program.read_text().replace(str(staging), str(entry)))

    return fill(entry, prepare) / "tools/usr/bin" / name


def memo_of(name: str) -> Path:
    """A link to the entry that the name last stood for."""
    return (
        CACHE / f"names{target().suffix}" / (f"debug-{debug_digest()}" if name == "debug" else name)
    )


def remembered(name: str) -> Path | None:
    """apt is asked again after a week."""
    memo = memo_of(name)
    return memo.resolve() if is_recent(memo, WEEK) else None


def provide(name: str) -> Path:
    if not NAME.fullmatch(name):
        if not os.path.isdir(name):
            raise KernelError(f"'{name}' is neither a kernel's name nor a folder; see --help")
        return provide_tree(Path(name).resolve())
    if known := remembered(name):
        return known

    found = offer(name, fresh=True)
    if not found:
        others = available(["6.1", "6.12", "rt", "16k", "debug", "newest", "distro"])
        raise KernelError(
            f"this host's apt archive has no kernel '{name}'; "
            f"give {''.join(f'{other}, ' for other in others)}or the path of a build tree"
        )
    entry, prepare = found.entry, found.prepare
    fill(entry, lambda staging: prepare(staging, entry)).touch()
    memo = memo_of(name)
    with locked(memo):
        memo.unlink(missing_ok=True)
        memo.symlink_to(entry)
    return entry
