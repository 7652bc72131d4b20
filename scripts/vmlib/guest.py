# SPDX-License-Identifier: GPL-2.0-only
"""A booted guest: its commands, its module and its kernel's health."""

import re
import shlex
import time
from pathlib import Path
from typing import Sequence

from .agent import TIMEOUT, GuestError, Job, Result
from .kernel import CHECKOUT, GUEST_FILES, Kernel
from .qemu import Hardware, Image

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
COMPLAINT = re.compile(
    r"^(\[[^]]*\] *)*(WARNING:|(\w+: )?BUG\b|kernel BUG|Oops|UBSAN:|-+\[ cut here"
    r"|(rcu: )?INFO: (task|rcu|trying|possible)|kmemleak: \d+ new suspected"
    r"|workqueue: work func .*\[cctrace.* deprecated)",
    re.MULTILINE,
)

Command = str | Sequence[str | Path]


class Guest:
    """Sees the host read-only, but for `scratch`, which has one path on both sides.

    The guest caches the host's other files, and may not see them change.
    """

    def __init__(
        self,
        kernel: Kernel,
        scratch: Path,
        hardware: Hardware = Hardware(),
        writable_root: bool = False,
        host_tmp: bool = False,
        cwd: Path = CHECKOUT,
    ) -> None:
        self.kernel = kernel
        self.scratch = scratch.resolve()
        self.cwd = cwd
        built = CHECKOUT / kernel.machine.output
        self.environment = {
            "PATH": f"{built}:{built}/programs:{kernel.folder}/bin:{SYSTEM_PATH}",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            "SCRATCH": str(self.scratch),
            "MODPROBE_OPTIONS": f"-d {kernel.folder}",
        }
        self._qemu = Image(kernel, hardware).start(self.scratch)
        self.agent = self._qemu.agent
        try:
            self._mount_root(writable_root, host_tmp)
            if hardware.needs_int3_fixup(kernel):
                self.run(
                    ["insmod", kernel.build_modules("scripts/guest/int3_fixup") / "int3_fixup.ko"]
                )
        except BaseException:
            self.stop()
            raise

    def __enter__(self) -> "Guest":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, command: Command, tty: bool = False) -> Job:
        """Starts a line for bash, or a list of arguments, as root."""
        if isinstance(command, str):
            argv, label = ["bash", "-c", command], command
        else:
            argv = [str(word) for word in command]
            label = shlex.join(argv)
        return self.agent.start(argv, label, str(self.cwd), self.environment, tty)

    def run(self, command: Command, timeout: float = TIMEOUT, check: bool = True) -> Result:
        job = self.start(command)
        job.write(b"")
        return job.wait(timeout, check)

    def load_module(self, parameters: str = "") -> None:
        """Loads cctrace.ko, built anew if its sources have changed."""
        module = self.kernel.build_modules("kmod") / "cctrace.ko"
        try:
            self.run(["insmod", module, *parameters.split()])
        except GuestError as error:
            log = self.kernel_log() if self.agent.alive else ""
            raise GuestError(f"{error}\n{log}") from None

    def unload_module(self, name: str = "cctrace") -> None:
        """A killed client's last references go a moment after it, so this tries a few times."""
        self.run(
            f"for try in {{1..10}}; do [ -d /sys/module/{name} ] || exit 0;"
            f" rmmod {name} 2>/dev/null || sleep 0.5; done; rmmod {name}"
        )

    def kill_processes(self) -> None:
        """Kills what commands have left running in the guest."""
        self.run(["/bin/sh", "-c", "kill -KILL -1"], check=False)

    def kernel_log(self) -> str:
        """What the kernel has said since the last call."""
        return self.run([Path("/bin/busybox"), "dmesg", "-c"]).stdout

    def check_kernel_log(self) -> str:
        log = self.kernel_log()
        if complaint := COMPLAINT.search(log):
            start = max(0, complaint.start() - 2000)
            raise GuestError(f"the kernel complained:\n{log[start : start + 20000]}")
        return log

    def check_out(self) -> None:
        """Raises unless the module unloads and the kernel has no complaint."""
        self.kill_processes()
        self.check_kernel_log()
        self.unload_module()
        self.check_kernel_log()

    def stop(self) -> None:
        self._qemu.stop()

    def _mount_root(self, writable: bool, host_tmp: bool) -> None:
        settings = {
            "PATH": "/bin",
            "NOW": str(round(time.time())),
            "KERNEL": str(self.kernel.folder),
            "ROOT": str(self.kernel.root).rstrip("/"),
            "SCRATCH": str(self.scratch),
            "WRITABLE": "1" * writable,
            "HOST_TMP": "1" * host_tmp,
        }
        keep = {CHECKOUT, self.cwd, self.kernel.folder, self.kernel.kdir.resolve()}
        script = (GUEST_FILES / "mount-root").read_text()
        argv = ["sh", "-c", script, "mount-root", *sorted(map(str, keep))]
        self.agent.start(argv, "mount-root", "/", settings).wait()
        self.agent.switch_root("/new")
