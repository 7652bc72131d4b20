# SPDX-License-Identifier: GPL-2.0-only
# Each allocator is to be called from the function that names it.
$(OUT)/programs/leaky: PROGRAM_FLAGS += -fno-optimize-sibling-calls
