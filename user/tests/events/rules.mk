# SPDX-License-Identifier: GPL-2.0-only
TEST_NEEDS_events += $(OUT)/tests/named/classes
