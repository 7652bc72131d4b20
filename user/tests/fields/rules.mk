# SPDX-License-Identifier: GPL-2.0-only
FUZZ_SOURCES_filter = kmod/filter/filter.c
FUZZ_SOURCES_predicate = kmod/filter/filter.c user/base/text.cpp $(call sources_in,fields)
FUZZ_SOURCES_markers = user/base/file.cpp user/base/text.cpp $(call sources_in,binary) $(wildcard user/arch/*/operands.cpp)
FUZZ_SEEDS_markers = $(OUT)/programs/aimed
