# SPDX-License-Identifier: GPL-2.0-only
build/programs/embedder: PROGRAM_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3-embed))
build/programs/embedder: PROGRAM_LIBS += $(shell pkg-config --libs python3-embed)
