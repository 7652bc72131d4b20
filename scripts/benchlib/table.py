# SPDX-License-Identifier: GPL-2.0-only
"""Prints a table a row at a time, since a row can take minutes."""

FIRST_WIDTH = 28
WIDTH = 12


def row(first: str, *cells: str) -> None:
    print(first.ljust(FIRST_WIDTH) + "".join(cell.rjust(WIDTH) for cell in cells), flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
