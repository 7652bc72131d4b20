# SPDX-License-Identifier: GPL-2.0-only
TEST_NEEDS_events += build/tests/named/classes
