# SPDX-License-Identifier: GPL-2.0-only
"""The guest half of `make bench`. Documentation/performance.md has the method."""
