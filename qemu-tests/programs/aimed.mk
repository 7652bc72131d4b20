# SPDX-License-Identifier: GPL-2.0-only
# Tests watch its variables by their addresses.
$(OUT)/programs/aimed: PROGRAM_FLAGS += -no-pie
