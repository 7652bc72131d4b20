# SPDX-License-Identifier: GPL-2.0-only
$(OUT)/programs/embedder: PROGRAM_FLAGS += $(call flags_of,python3-embed)
$(OUT)/programs/embedder: PROGRAM_LIBS += $(shell $(PKG_CONFIG) --libs python3-embed)
