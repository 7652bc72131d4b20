# SPDX-License-Identifier: GPL-2.0-only
"""scripts/check-layers, on small made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parent.parent / "check-layers"
SOUND = {
    "scripts/layers": "# lowest first\n\nkmod/core\n\nuser/base\nuser/left user/right\n",
    "kmod/core/core.h": "",
    "user/base/text.hpp": '#include "base/inner/detail.hpp"',
    "user/base/text.cpp": '#include "base/text.hpp"',
    "user/base/inner/detail.hpp": "",
    "user/left/left.hpp": '#include "base/text.hpp"',
    "user/right/right.hpp": "",
    "user/tests/any_test.cpp": '#include "base/inner/detail.hpp"',
}


@pytest.mark.parametrize(
    "path, text, complaint",
    [
        ("user/right/right.cpp", '#include "base/text.hpp"', ""),
        ("user/base/up.cpp", '#include "right/right.hpp"', "user/right is not below user/base"),
        ("user/left/left.cpp", '#include "right/right.hpp"', "user/right is not below user/left"),
        ("user/left/left.cpp", '#include "base/inner/detail.hpp"', "private to user/base"),
        ("user/base/inner/detail.cpp", '#include "base/text.hpp"', "these include each other"),
        ("user/new/new.cpp", "", "is in no layer"),
        ("kmod/core/core.c", "ip = regs->ip;", "'regs->' belongs in a port"),
    ],
)
def test_each_fault_is_named(tmp_path, path, text, complaint):
    for name, contents in (SOUND | {path: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)
    result = subprocess.run([sys.executable, CHECK], cwd=tmp_path, capture_output=True, text=True)
    assert complaint in result.stderr
    assert (result.returncode, result.stderr.count("\n")) == ((1, 1) if complaint else (0, 0))
