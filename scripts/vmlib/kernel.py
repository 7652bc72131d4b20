# SPDX-License-Identifier: GPL-2.0-only
"""A kernel from the cache, and what is built for it: modules and an initramfs."""

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from machines import target

CHECKOUT = Path(__file__).resolve().parents[2]
GUEST_FILES = CHECKOUT / "scripts/guest"
BOOT_MODULES = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL).strip()


def compile_static(source: str, program: Path) -> None:
    flags = ["-O2", "-Wall", "-Wextra", "-static"]
    output_of(target().tool("gcc"), *flags, "-o", program, GUEST_FILES / source)


class Kernel:
    """`name` is one that scripts/kernel takes. `root` has the programs of its guests."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = Path(output_of(CHECKOUT / "scripts/kernel", name)).resolve()
        self.release = (self.folder / "release").read_text().strip()
        self.version = tuple(map(int, re.findall(r"\d+", self.release)[:2]))
        self.kdir = self.folder / "build"
        self.machine = target()
        self.root = Path("/")
        if self.machine.is_foreign:
            self.root = Path(output_of(CHECKOUT / "scripts/kernel", "--root", "programs"))
        self.busybox = self.root / "bin/busybox"

    def has(self, option: str) -> bool:
        """Whether CONFIG_`option` is built in or a module."""
        lines = (self.folder / "config").read_text().splitlines()
        return f"CONFIG_{option}=y" in lines or f"CONFIG_{option}=m" in lines

    @property
    def page_size(self) -> int:
        return next((size for size in (16, 64) if self.has(f"ARM64_{size}K_PAGES")), 4) << 10

    def build_modules(self, source: str, *settings: str) -> Path:
        """Builds a folder of the checkout if it has changed; returns where the .ko is."""
        script = CHECKOUT / "scripts/build-module"
        return Path(output_of(script, source, self.kdir, *settings))

    def write_initramfs(self, staging: Path, archive: Path) -> None:
        for folder in ("bin", "dev", "modules"):
            (staging / folder).mkdir(parents=True)
        shutil.copy(self.busybox, staging / "bin")
        shutil.copy(GUEST_FILES / "init", staging)
        compile_static("agent.c", staging / "bin/agent")
        for order, module in enumerate(self._boot_modules()):
            code = module.read_bytes()
            if module.suffix == ".xz":
                code = lzma.decompress(code)
            elif module.suffix != ".ko":
                unpack = {".gz": "zcat", ".zst": "zstdcat"}[module.suffix]
                code = subprocess.check_output([unpack], input=code)
            (staging / f"modules/{order:02}.ko").write_bytes(code)
        with archive.open("wb") as out:
            pack = "find . | cpio --quiet -o -H newc -R 0:0"
            subprocess.run(pack, shell=True, cwd=staging, stdout=out, check=True)

    def _boot_modules(self) -> list[Path]:
        """Those that are not built in, each after the ones that it needs."""
        plan = subprocess.run(
            ["/sbin/modprobe", "-d", str(self.folder), "-S", self.release, "-C", os.devnull]
            + ["--quiet", "--show-depends", "--all", *BOOT_MODULES],
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
        loads = [line for line in plan.splitlines() if line.startswith("insmod ")]
        return list(dict.fromkeys(Path(line.split()[1]) for line in loads))
