# SPDX-License-Identifier: GPL-2.0-only
"""The Debian packages, installed in a guest and used away from the checkout."""

import os
import re
import subprocess

import pytest
from harness import ANY, CHECKOUT, CLIENT, MACHINE, MAIN, assert_chains

VERSION = (CHECKOUT / "kmod/VERSION").read_text().strip()
# With a database of its own, or it would read the list of every installed file. The host has
# checked the dependencies.
DPKG = "dpkg --admindir /tmp/dpkg --force-depends --force-unsafe-io --no-triggers"


def on_host(*command, **environment):
    subprocess.run(command, check=True, env=os.environ | environment)


@pytest.fixture
def packages(scratch):
    make = ["make", "-C", CHECKOUT, "deb", f"DEB_DIR={scratch}"]
    on_host(*make, CLIENT=str(CLIENT), DEB_BUILD_OPTIONS="noautodbgsym")
    files = (
        scratch / f"cctrace_{VERSION}_{MACHINE.debian}.deb",
        scratch / f"cctrace-dkms_{VERSION}_all.deb",
    )
    if not MACHINE.is_foreign:
        on_host("apt-get", "install", "--simulate", *files)
    return files


@pytest.fixture
def dkms_build(packages, kernel, scratch):
    """What DKMS builds from the package. Emulated, the compiler would take many minutes."""
    on_host("dpkg-deb", "-x", packages[1], scratch / "unpacked")
    (scratch / "dkms").mkdir()
    # Under the kernel's own name, DKMS might find its signing tool and make a key on the host.
    on_host(
        *("/usr/sbin/dkms", "build", f"cctrace/{VERSION}", "-k", f"guest/{MACHINE.uname}"),
        *("--dkmstree", scratch / "dkms", "--sourcetree", scratch / "unpacked/usr/src"),
        *("--kernelsourcedir", kernel.kdir.resolve()),
        MAKEFLAGS="",
        CROSS_COMPILE=MACHINE.tool(""),
        DEBIAN_KERNEL_USE_CCACHE="1",
    )
    return scratch / "dkms/cctrace" / VERSION / "guest"


@pytest.mark.not_on("rt", "debug")
@pytest.mark.own_guest(module=False, writable_root=True)
def test_the_packages_install_record_and_go(packages, dkms_build, guest, kernel, record):
    guest.environment["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
    del guest.environment["MODPROBE_OPTIONS"]
    # The host's kernels are hidden, or installing would build for each of them.
    guest.run(
        f"""set -e
        mkdir -p /lib/modules && mount -t tmpfs tmpfs /lib/modules
        mkdir -p /lib/modules/{kernel.release} /tmp/dpkg/updates
        touch /lib/modules/{kernel.release}/modules.dep
        {DPKG} -i {packages[0]} {packages[1]}
        cp -r {dkms_build} /var/lib/dkms/cctrace/{VERSION}/{kernel.release}
        dkms install cctrace/{VERSION} -k {kernel.release} --kernelsourcedir {kernel.kdir}
        test ! -d /sys/module/cctrace""",
        timeout=900,
    )
    assert guest.run("command -v cctrace").stdout == "/usr/bin/cctrace\n"
    assert not guest.run("find /etc/systemd -name cctrace.service").stdout
    guest.run("systemd-analyze verify --man=no cctrace.service 2>&1 | tee /dev/stderr | (! grep .)")
    service = ". /etc/default/cctrace; cctrace record $CCTRACE_OPTIONS --duration 0.3"
    assert "Wrote cctrace.data.000001" in guest.run(service).stderr

    recording = record("-e syscalls:sys_enter_newuname -- uname")
    # uname is stripped, so only libc's frames have names.
    assert_chains(
        recording.samples,
        minimum=1,
        kernel=[],
        user=[re.compile(".*uname"), ANY, *MAIN[1:3], ANY],
    )

    guest.unload_module()
    guest.run(f"{DPKG} --purge cctrace cctrace-dkms", timeout=900)
    assert guest.run("find /lib/modules /var/lib/dkms -name 'cctrace*'").stdout == ""
