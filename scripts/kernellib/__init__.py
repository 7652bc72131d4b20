# SPDX-License-Identifier: GPL-2.0-only
"""Fetches and builds the kernels that guests boot, into a cache outside the checkout."""

from .cache import KernelError
from .names import NAMES, available, provide
from .root import provide_root

__all__ = ["NAMES", "KernelError", "available", "provide", "provide_root"]
