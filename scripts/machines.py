# SPDX-License-Identifier: GPL-2.0-only
"""The architectures, and what each tool calls them. $ARCH chooses one, as it does for make."""

import os
import platform
from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    name: str
    uname: str
    debian: str
    # In a kernel tree.
    image: str
    # The device of a guest's console, and the option that builds its driver.
    console: str
    console_option: str

    @property
    def triplet(self) -> str:
        return f"{self.uname}-linux-gnu"

    @property
    def is_foreign(self) -> bool:
        return self.uname != platform.machine()

    @property
    def suffix(self) -> str:
        """Keeps a foreign machine's files apart from the host's."""
        return f"-{self.name}" if self.is_foreign else ""

    @property
    def output(self) -> str:
        """Where make puts its programs."""
        return f"build/{self.name}" if self.is_foreign else "build"

    def tool(self, name: str) -> str:
        """A program of GCC or of binutils."""
        return f"{self.triplet}-{name}" if self.is_foreign else name


X86_64 = Machine(
    "x86_64", "x86_64", "amd64", "arch/x86/boot/bzImage", "ttyS0", "SERIAL_8250_CONSOLE"
)
ARM64 = Machine(
    "arm64", "aarch64", "arm64", "arch/arm64/boot/Image", "ttyAMA0", "SERIAL_AMBA_PL011_CONSOLE"
)


def named(word: str) -> Machine:
    """Raises ValueError."""
    name = {"x86": "x86_64", "x86-64": "x86_64"}.get(word.lower(), word.lower())
    for machine in (X86_64, ARM64):
        if name in (machine.name, machine.uname, machine.debian):
            return machine
    raise ValueError(f"cctrace has no port to '{word}'; give x86_64 or arm64")


def host() -> Machine:
    return named(platform.machine())


def target() -> Machine:
    return named(os.environ.get("ARCH", "").strip() or platform.machine())
