# SPDX-License-Identifier: GPL-2.0-only
"""Kernels that come from a build tree: the debug kernel, and the user's own."""

import os
import shutil
from pathlib import Path

from machines import target

from .archive import Archive
from .cache import KernelError, digest, entry_named, fill, index_modules, run

DEBUG_SOURCE = "linux-source-6.12"
DEBUG_CONFIG = Path(__file__).resolve().parent.parent / "debug-kernel.config"
GUEST_OPTIONS = """MODULES MODULE_UNLOAD BLK_DEV_INITRD DEVTMPFS TMPFS VIRTIO_PCI
    VIRTIO_CONSOLE NET_9P_VIRTIO 9P_FS""".split()


def settings_in(config: Path) -> set[str]:
    return {line for line in config.read_text().splitlines() if line.startswith("CONFIG_")}


def debug_digest() -> str:
    return digest("\n".join(sorted(settings_in(DEBUG_CONFIG))))


def adopt(staging: Path, entry: Path) -> None:
    """Describes the built tree that build/ is or points to."""
    release = (staging / "build/include/config/kernel.release").read_text().strip()
    (staging / "vmlinuz").symlink_to(f"build/{target().image}")
    (staging / "config").symlink_to("build/.config")
    (staging / "lib/modules" / release).mkdir(parents=True)
    install = [f"INSTALL_MOD_PATH={staging}", "INSTALL_MOD_STRIP=1", "modules_install"]
    run(
        "make",
        "-s",
        f"ARCH={target().name}",
        f"STRIP={target().tool('strip')}",
        *install,
        cwd=staging / "build",
    )
    index_modules(staging, entry, release)


def build_debug(archive: Archive, staging: Path, entry: Path) -> None:
    tree = staging / "build"
    tree.mkdir()
    archive.unpack([DEBUG_SOURCE], staging)
    run("tar", "-xf", staging / f"usr/src/{DEBUG_SOURCE}.tar.xz", "--strip-components=1", cwd=tree)
    shutil.rmtree(staging / "usr")

    run("make", "-s", "tinyconfig", cwd=tree)
    run("scripts/kconfig/merge_config.sh", "-m", ".config", DEBUG_CONFIG, cwd=tree)
    run("make", "-s", "olddefconfig", cwd=tree)
    if dropped := settings_in(DEBUG_CONFIG) - settings_in(tree / ".config"):
        raise KernelError(f"Kconfig dropped from {DEBUG_CONFIG}: {' '.join(sorted(dropped))}")
    run("make", "-s", f"-j{len(os.sched_getaffinity(0))}", "bzImage", "modules", cwd=tree)

    # Two gigabytes that no module build reads.
    for unread in (
        "Documentation drivers fs net sound -type f ! -name Makefile ! -name Kbuild",
        ". -name *.o ! -path ./scripts/* ! -path ./tools/*",
    ):
        run("find", *unread.split(), "-delete", cwd=tree)
    adopt(staging, entry)


def provide_tree(tree: Path) -> Path:
    image = Path(target().image)
    if not (tree / image).is_file():
        raise KernelError(f"{tree} has no {image}: run 'make {image.name} modules' there")
    needed = [f"CONFIG_{name}" for name in (*GUEST_OPTIONS, target().console_option)]
    enabled = {line.partition("=")[0] for line in settings_in(tree / ".config")}
    if missing := [name for name in needed if name not in enabled]:
        raise KernelError(f"to boot as a guest, {tree} needs {' '.join(missing)}")
    if not (tree / "Module.symvers").is_file():
        raise KernelError(f"{tree} has no Module.symvers: run 'make modules' there")

    built = [(tree / name).stat().st_mtime_ns for name in (image, Path("modules.order"))]
    entry = entry_named(f"tree-{digest(f'{tree} {built}')}")

    def link(staging: Path) -> None:
        (staging / "build").symlink_to(tree)
        adopt(staging, entry)

    return fill(entry, link)
