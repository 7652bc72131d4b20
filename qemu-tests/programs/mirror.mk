# SPDX-License-Identifier: GPL-2.0-only

$(OUT)/programs/mirror: PROGRAM_FLAGS += $(call flags_of,fuse3)
$(OUT)/programs/mirror: PROGRAM_LIBS += -lfuse3
