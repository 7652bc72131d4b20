# SPDX-License-Identifier: GPL-2.0-only

FUZZ_SOURCES_recording := user/base/file.cpp user/base/text.cpp user/views/summary_text.cpp \
	$(call sources_in,recording)
FUZZ_SEEDS_recording := $(wildcard user/tests/recording/*.data)
