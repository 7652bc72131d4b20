# SPDX-License-Identifier: GPL-2.0-only
"""A FUSE file system that can stall; see programs/mirror.c."""

from vmlib import Guest

from .scenes import PROGRAMS


def as_user(uid: int) -> str:
    return f"setpriv --reuid {uid} --regid {uid} --clear-groups"


class Mirror:
    """Has the program `gated`, and `libraries` copies of libred.so, from 0.so on.

    Only its `owner` may use it, root not excepted.
    """

    def __init__(self, guest: Guest, owner: int = 0, libraries: int = 0) -> None:
        self._guest = guest
        self._home = guest.run("mktemp -d").stdout.strip()
        self.path = f"{self._home}/mount"
        options = f"fd=9,rootmode=40000,user_id={owner},group_id={owner}"
        guest.start(
            f"set -e; cd {self._home}; mkdir mount files; chmod -R 755 .;"
            f" cp {PROGRAMS}/gated files; cp {PROGRAMS}/mirror .; modprobe -q fuse || :;"
            f" for ((n = 0; n < {libraries}; n++)); do cp {PROGRAMS}/libred.so files/$n.so; done;"
            f" exec 9<>/dev/fuse; mount -i -t fuse -o {options} mirror mount; echo mounted;"
            f" exec {as_user(owner)} ./mirror files -f /dev/fd/9"
        ).wait_for("mounted")

    def stall(self) -> None:
        self._guest.run(f"touch {self._home}/files/stall")

    def resume(self) -> None:
        self._guest.run(f"rm -f {self._home}/files/stall")

    def close(self) -> None:
        if self._guest.agent.alive:
            self._guest.kill_processes()
            self._guest.run(f"umount -l {self.path}")
