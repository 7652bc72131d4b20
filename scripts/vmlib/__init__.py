# SPDX-License-Identifier: GPL-2.0-only
"""Boots QEMU guests on the host's file system and runs commands in them."""

from .agent import GuestError, Job, Result
from .guest import Guest
from .kernel import CHECKOUT, Kernel
from .qemu import Hardware

__all__ = ["CHECKOUT", "Guest", "GuestError", "Hardware", "Job", "Kernel", "Result"]
