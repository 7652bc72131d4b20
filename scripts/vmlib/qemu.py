# SPDX-License-Identifier: GPL-2.0-only
"""The QEMU process, and the snapshots that spare an emulated guest its boot."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from machines import X86_64, target

from .agent import Agent, GuestError
from .kernel import GUEST_FILES, Kernel, compile_static, output_of

BOOT_TIMEOUT = 1200
SNAPSHOT_LIFE = 7 * 24 * 3600
KERNEL_ARGUMENTS = [
    # Warnings reach the console, and a crash ends QEMU.
    "loglevel=5 oops=panic panic=-1 log_buf_len=1M",
    # A busy host must not look like a broken clock or a lockup.
    "tsc=reliable no_timer_check nmi_watchdog=0 watchdog_thresh=60",
    "rcupdate.rcu_cpu_stall_timeout=120 rcupdate.rcu_exp_cpu_stall_timeout=120000",
    "cryptomgr.notests",
]


@dataclass(frozen=True)
class Hardware:
    cpus: int = 2
    memory_mib: int = 2048
    # A nanosecond is an instruction, of one of `icount_cpus` that take turns.
    icount: bool = False
    icount_cpus: int = 1
    # Emulated CPUs take turns on every kernel.
    in_turn: bool = False
    # On arm64 they do so unless this is set.
    races: bool = False
    kernel_arguments: str = ""
    # QEMU can emulate one only on arm64.
    pmu: bool = False

    @property
    def kvm(self) -> bool:
        """/dev/kvm can exist and not work, so the CPU must say that it can virtualize."""
        flags = Path("/proc/cpuinfo").read_text()
        capable = target() != X86_64 or bool(re.search(r"\b(vmx|svm)\b", flags))
        usable = os.access("/dev/kvm", os.W_OK) and not target().is_foreign
        return capable and usable and not self.icount

    @property
    def parallel(self) -> bool:
        return self.cpus > 1 and not (self.icount or self.in_turn)

    def needs_int3_fixup(self, kernel: Kernel) -> bool:
        """Emulated x86 CPUs run at once where guest/int3_fixup makes that safe, or else in turn."""
        return target() == X86_64 and self.parallel and not self.kvm and kernel.version >= (6, 12)

    def options(self, kernel: Kernel) -> list[str]:
        if target() == X86_64:
            # Emulated `rep movsb` goes byte by byte, so the guest is told not to prefer it.
            board, cpu = "q35,sata=off,smbus=off", "max,-la57,-erms"
            at_once = self.needs_int3_fixup(kernel)
        else:
            # Pointers are signed, with a cipher that is quick to emulate.
            board, cpu = "virt,gic-version=max", "max,pauth-impdef=on,sve=off,sme=off"
            cpu += "" if self.pmu else ",pmu=off"
            # Each flush of a TLB waits for all CPUs, which takes long on a busy host.
            at_once = self.parallel and self.races
        emulated = f"tcg,thread={'multi' if at_once else 'single'} -cpu {cpu}"
        text = "-accel " + ("kvm -cpu host" if self.kvm else emulated)
        cpus = self.icount_cpus if self.icount else self.cpus
        # Two nodes in one socket would make the kernel warn.
        text += f" -M {board} -smp {cpus},sockets={cpus} -m {self.memory_mib}"
        if self.icount:
            text += " -icount shift=0,sleep=off"
        if cpus > 1:
            for node, (first, last) in enumerate([(0, cpus // 2), (cpus // 2, cpus)]):
                text += f" -object memory-backend-ram,id=m{node},size={self.memory_mib * 512}K"
                text += f" -numa node,memdev=m{node},cpus={first}-{last - 1}"
        return text.split()


def program() -> str:
    return f"qemu-system-{target().uname}"


def share(tag: str, folder: Path, mode: str = "") -> list[str]:
    path = str(folder).replace(",", ",,")
    source = f"local,id={tag},path={path},security_model=none,multidevs=remap{mode}"
    return ["-fsdev", source, "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


class Qemu:
    """A running guest with no network. It dies with the thread that started it."""

    def __init__(self, options: list[str], scratch: Path) -> None:
        self._log = tempfile.NamedTemporaryFile("a+", prefix="cctrace-", errors="replace")
        self._port, port = socket.socketpair()
        self._control, control = socket.socketpair()
        command = ["setpriv", "--pdeathsig", "KILL", program(), *options]
        command += "-nodefaults -no-user-config -nic none -display none -no-reboot".split()
        command += ["-chardev", f"file,id=console,path={self._log.name},append=on"]
        command += ["-chardev", f"socket,id=agent,fd={port.fileno()}"]
        command += ["-chardev", f"socket,id=control,fd={control.fileno()}"]
        command += "-serial chardev:console -mon control,mode=control".split()
        command += "-device virtio-serial-pci,max_ports=2".split()
        command += "-device virtserialport,chardev=agent".split()
        command += share("root", Path("/"), ",readonly=on") + share("scratch", scratch)
        with port, control:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[port.fileno(), control.fileno()],
                # Ctrl-C is for the command in the guest.
                preexec_fn=os.setpgrp,
            )
        self.agent = Agent(self._port, self.console)

    def console(self) -> str:
        self._log.seek(0)
        return self._log.read()[-20000:]

    def save(self, file: Path) -> None:
        with self._control.makefile("rw") as stream:

            def call(command: str, **arguments: Any) -> Any:
                request = {"execute": command, "arguments": arguments}
                print(json.dumps(request), file=stream, flush=True)
                for reply in map(json.loads, stream):
                    if "return" in reply:
                        return reply["return"]
                    if "error" in reply:
                        break
                raise GuestError(f"QEMU refused {command}:\n{self.console()}")

            call("qmp_capabilities")
            call("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
            call("migrate", uri=f"exec:cat >'{file}'")
            while (status := call("query-migrate").get("status")) != "completed":
                if status == "failed":
                    raise GuestError(f"QEMU could not write {file}:\n{self.console()}")
                time.sleep(0.05)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.agent.alive = False
        self._port.close()
        self._control.close()
        self._log.close()


class Image:
    """A cached initramfs and, without KVM, a snapshot of a guest that has just booted it.

    The snapshot is taken before any share is mounted, so it knows nothing of the
    host's files and never goes stale. Its kernel stays at one random address.
    """

    def __init__(self, kernel: Kernel, hardware: Hardware) -> None:
        self._kernel = kernel
        self._hardware = hardware
        self._folder = kernel.folder.parent.parent / "images" / self._key()
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self._folder / "ready").exists():
                self._prepare()
            (self._folder / "ready").touch()

    def start(self, scratch: Path) -> Qemu:
        if self._hardware.kvm:
            return self._boot(scratch)
        restore = ["-incoming", f"exec:cat '{self._folder}/snapshot'"]
        return Qemu(self._options(self._hardware) + restore, scratch)

    def _key(self) -> str:
        host = re.findall("model name.*", Path("/proc/cpuinfo").read_text())[:1]
        qemu = Path(shutil.which(program()) or program())
        tools = [qemu.stat().st_mtime, self._kernel.busybox.stat().st_mtime]
        built = (self._kernel.folder / "release").stat().st_mtime
        digest = hashlib.sha256(repr((self._hardware, self._hardware.kvm)).encode())
        digest.update(repr((host, tools, built)).encode())
        for file in (GUEST_FILES / "init", GUEST_FILES / "agent.c", Path(__file__)):
            digest.update(file.read_bytes())
        return f"{self._kernel.folder.name}-{digest.hexdigest()[:12]}"

    def _options(self, hardware: Hardware) -> list[str]:
        return hardware.options(self._kernel) + [
            *("-kernel", str(self._kernel.folder / "vmlinuz")),
            *("-initrd", str(self._folder / "initramfs")),
            *("-append", (self._folder / "arguments").read_text()),
        ]

    def _boot(self, scratch: Path) -> Qemu:
        # A booting kernel patches its text, and has no int3 fix-up yet.
        in_turn = self._hardware.in_turn or target() == X86_64
        qemu = Qemu(self._options(replace(self._hardware, in_turn=in_turn)), scratch)
        try:
            qemu.agent.await_greeting(BOOT_TIMEOUT)
        except BaseException:
            qemu.stop()
            raise
        return qemu

    def _prepare(self) -> None:
        print(f"Preparing {self._folder}", file=sys.stderr)
        for ready in self._folder.parent.glob("*/ready"):
            if ready.stat().st_mtime < time.time() - SNAPSHOT_LIFE:
                shutil.rmtree(ready.parent, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            work = Path(name)
            self._kernel.write_initramfs(work / "root", self._folder / "initramfs")
            console = f"console={target().console}"
            arguments = [console, *KERNEL_ARGUMENTS, self._hardware.kernel_arguments]
            if target() == X86_64 and not self._hardware.kvm and not self._hardware.icount:
                compile_static("tsc_khz.c", work / "tsc_khz")
                arguments.append("tsc_early_khz=" + output_of(work / "tsc_khz"))
            (self._folder / "arguments").write_text(" ".join(arguments))
            if not self._hardware.kvm:
                qemu = self._boot(work)
                try:
                    qemu.save(self._folder / "snapshot")
                finally:
                    qemu.stop()
