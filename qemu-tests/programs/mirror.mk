# SPDX-License-Identifier: GPL-2.0-only

build/programs/mirror: PROGRAM_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags fuse3))
build/programs/mirror: PROGRAM_LIBS += -lfuse3
