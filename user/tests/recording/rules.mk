# SPDX-License-Identifier: GPL-2.0-only

FUZZ_SOURCES_recording := user/base/error.cpp user/base/text.cpp \
	$(patsubst %,user/recording/%.cpp,chunks contents recording sample_codec summary time_order)
FUZZ_SEEDS_recording := $(wildcard user/tests/recording/*.data)
