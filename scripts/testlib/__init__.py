# SPDX-License-Identifier: GPL-2.0-only
"""Runs the test suites side by side, and remembers how far they got."""
