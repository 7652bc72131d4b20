# SPDX-License-Identifier: GPL-2.0-only
#
# Programs for the guest tests. qemu-tests/programs/NAME.c or NAME.cpp becomes
# build/programs/NAME, built as a distribution would: optimised, with no frame
# pointers. lib*.c becomes build/programs/lib*.so.
#
# qemu-tests/programs/*.mk may add flags (`build/programs/NAME: PROGRAM_FLAGS += ...`,
# and likewise PROGRAM_LIBS), append targets with rules of their own to PROGRAMS,
# or filter some out of it.

PROGRAM_SOURCES := $(notdir $(wildcard qemu-tests/programs/*.c qemu-tests/programs/*.cpp))
PROGRAMS := $(addprefix build/programs/,$(patsubst lib%,lib%.so,$(basename $(PROGRAM_SOURCES))))
PROGRAM_HEADERS := $(wildcard qemu-tests/programs/*.h qemu-tests/programs/*.hpp kmod/include/uapi/*.h)
PROGRAM_FLAGS = -O2 -g -fomit-frame-pointer -pthread $(WARNINGS) -Ikmod/include

include $(sort $(wildcard qemu-tests/programs/*.mk))

build/programs/%.so: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -shared -fPIC -o $@ $< $(PROGRAM_LIBS)

build/programs/%: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -o $@ $< $(PROGRAM_LIBS)

build/programs/%: qemu-tests/programs/%.cpp $(PROGRAM_HEADERS)
	$(call step,CXX)
	$(Q)$(CXX) -std=c++20 $(PROGRAM_FLAGS) -o $@ $< $(PROGRAM_LIBS)

.PHONY: programs
programs: $(PROGRAMS)
