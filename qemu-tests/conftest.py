# SPDX-License-Identifier: GPL-2.0-only
"""pytest runs on the host, and its tests share one guest. See Documentation/contributing.md."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest
from harness import Recorder
from harness.fuse import Mirror
from vmlib import CHECKOUT, Guest, GuestError, Hardware, Kernel

MARKERS = [
    "smoke: part of the short pass on the other kernels",
    "quick: part of the short pass on the debug kernel",
    "full: run by `make test-full` only",
    "stress: run by `make stress` only",
    "kernels(*names): makes sense on these kernels only",
    "not_on(*names): makes no sense on these kernels, or would take too long",
    "own_guest(module=True, writable_root=False, **hardware): gets a guest that is thrown away",
    "icount_if_slow: an emulated debug kernel, in a guest of its own, counts time in instructions",
]
TEST_MODULE = "qemu-tests/module"
RANDOM_LAYOUTS = "/proc/sys/kernel/randomize_va_space"
FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--kernel", default="default", help="see scripts/kernel --help")
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    name = config.getoption("kernel")
    names = {name, "default"} if name in ("6.12", "distro") else {name}

    def wanted(item):
        only, never = (item.get_closest_marker(marker) for marker in ("kernels", "not_on"))
        if (only and names.isdisjoint(only.args)) or (never and name in never.args):
            return False
        if item.get_closest_marker("full") and not config.getoption("full"):
            return False
        return not item.get_closest_marker("stress") or "stress" in config.getoption("markexpr")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    if (yield).get_result().failed:
        item.stash[FAILED] = True


@pytest.fixture(scope="session")
def kernel(request):
    kernel = Kernel(request.config.getoption("kernel"))
    # Built before any guest boots, since a guest caches what it has seen of the host.
    for source in ("kmod", TEST_MODULE):
        kernel.build_modules(source)
    return kernel


@pytest.fixture(scope="session")
def scratch_root(kernel):
    folder = CHECKOUT / "build/scratch" / f"{Path(kernel.name).name}{kernel.machine.suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture
def scratch(request, scratch_root):
    """The test's own folder, with one path on both sides. It stays until the test runs again."""
    folder = scratch_root / re.sub(r"[^\w.-]+", "_", f"{request.path.stem}.{request.node.name}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def fix_layouts(guest):
    """The emulator then translates a program once, and not anew for each process."""
    guest.run(f"echo 0 >{RANDOM_LAYOUTS}")


class SharedGuest:
    """Boots when first needed, and again after a test that broke it."""

    def __init__(self, kernel, scratch_root):
        self._boot = lambda: Guest(kernel, scratch_root)
        self._guest = None

    def get(self):
        if not (self._guest and self._guest.agent.alive):
            self._guest = self._boot()
            fix_layouts(self._guest)
        return self._guest

    def close(self):
        if self._guest and self._guest.agent.alive:
            with self._guest:
                self._guest.check_out()


@pytest.fixture(scope="session")
def shared_guest(kernel, scratch_root):
    with contextlib.closing(SharedGuest(kernel, scratch_root)) as shared:
        yield shared


def boot_own(kernel, scratch, module=True, writable_root=False, **hardware):
    return Guest(kernel, scratch, Hardware(**hardware), writable_root)


def tidy_up(guest, reuse):
    """Raises if the test did harm. Only a guest that is known to be sound is used again."""
    try:
        if guest.agent.alive:
            guest.kill_processes()
            print(guest.check_kernel_log(), end="")
            if not reuse:
                guest.check_out()
    except GuestError:
        reuse = False
        raise
    finally:
        if not (reuse and guest.agent.alive):
            guest.stop()


@pytest.fixture
def guest(request, kernel, scratch, shared_guest, slow):
    """A guest with the module loaded. Commands start in `scratch`, which is also $SCRATCH."""
    own = request.node.get_closest_marker("own_guest")
    stress = bool(request.node.get_closest_marker("stress"))
    hardware = {"races": stress}
    if slow and request.node.get_closest_marker("icount_if_slow"):
        hardware |= {"icount": True, "icount_cpus": 2}
    guest = boot_own(kernel, scratch, **hardware, **own.kwargs) if own else shared_guest.get()
    request.addfinalizer(lambda: tidy_up(guest, not own and FAILED not in request.node.stash))
    if own and not stress:
        fix_layouts(guest)
    guest.cwd = scratch
    guest.environment["SCRATCH"] = str(scratch)
    if not own or own.kwargs.get("module", True):
        if guest.run(["test", "-d", "/sys/module/cctrace"], check=False).status:
            guest.load_module()
    return guest


@pytest.fixture
def record(guest, scratch):
    return Recorder(guest, scratch)


@contextlib.contextmanager
def block_device(guest):
    add = "[ -d /sys/class/zram-control ] || modprobe zram; cat /sys/class/zram-control/hot_add"
    number = int(guest.run(add).stdout)
    guest.run(f"echo 256M >/sys/block/zram{number}/disksize")
    yield f"/dev/zram{number}"
    if guest.agent.alive:
        guest.kill_processes()
        guest.run(f"umount -q /dev/zram{number}; echo {number} >/sys/class/zram-control/hot_remove")


@pytest.fixture
def disk(guest):
    """The path of an empty block device."""
    with block_device(guest) as device:
        yield device


@pytest.fixture
def swap(guest):
    """Gives the guest a swap device for this test."""
    with block_device(guest) as device:
        guest.run(f"mkswap {device} && swapon {device}")
        yield
        if guest.agent.alive:
            guest.kill_processes()
            guest.run(f"swapoff {device}")


@pytest.fixture
def mirror(guest):
    """Makes a Mirror, and unmounts it after the test."""
    with contextlib.ExitStack() as mounts:
        yield lambda **options: mounts.enter_context(contextlib.closing(Mirror(guest, **options)))


@pytest.fixture
def random_layouts(guest):
    """Turns on address space randomization, which only stress tests have otherwise."""
    guest.run(f"echo 2 >{RANDOM_LAYOUTS}")
    yield
    if guest.agent.alive:
        fix_layouts(guest)


@pytest.fixture
def slow(kernel):
    """Emulated, KASAN and lockdep can spend all of a CPU on a rate that others hardly notice."""
    return kernel.has("KASAN") and not Hardware().kvm


@pytest.fixture
def timer_rate(slow):
    """An option of `record`, for a timer that leaves most of each CPU to the test."""
    return "-F 200" if slow else "-F 999"


@pytest.fixture
def test_module(guest, kernel):
    """Loads cctrace_test.ko for this test, and gives the folder of the test modules."""
    folder = kernel.build_modules(TEST_MODULE)
    guest.run(["insmod", folder / "cctrace_test.ko"])
    yield folder
    if guest.agent.alive:
        guest.kill_processes()
        guest.unload_module("cctrace_test")
