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
PROGRAMS := $(addprefix $(OUT)/programs/,$(patsubst lib%,lib%.so,$(basename $(PROGRAM_SOURCES))))
PROGRAM_HEADERS := $(wildcard qemu-tests/programs/*.h qemu-tests/programs/$(PORT)/*.h kmod/include/uapi/*.h)
PROGRAM_FLAGS = -O2 -g -fomit-frame-pointer -pthread $(WARNINGS) -Ikmod/include -Iqemu-tests/programs/$(PORT) \
	$(FLAGS_$(PORT))
# Return addresses are signed, as distributions have begun to build them.
FLAGS_arm64 := -mbranch-protection=standard

include $(sort $(wildcard qemu-tests/programs/*.mk))

$(OUT)/programs/%.so: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -shared -fPIC -o $@ $< $(PROGRAM_LIBS)

$(OUT)/programs/%: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -o $@ $< $(PROGRAM_LIBS)

$(OUT)/programs/%: qemu-tests/programs/%.cpp $(PROGRAM_HEADERS)
	$(call step,CXX)
	$(Q)$(CXX) -std=c++20 $(PROGRAM_FLAGS) -o $@ $< $(PROGRAM_LIBS)

.PHONY: programs
programs: $(PROGRAMS) build/readers/pprof
$(PROGRAMS): ROOT_IN_USE = $(GUEST_ROOT)
$(PROGRAMS): | $(CROSS_TOOLS)

# The client and the example of each release, from git's history. Unoptimised, they build sooner.
RELEASES := $(addprefix build/releases/,$(file <qemu-tests/releases))

$(RELEASES:%=%/cctrace): build/releases/%/cctrace:
	$(call step,RELEASE)
	$(Q)git cat-file -e $* || { echo "This clone lacks the release; run 'git fetch --unshallow'" >&2; exit 1; }
	$(Q)git archive $* | tar -xC $(@D)
	$(Q)$(MAKE) -s -C $(@D) CXXFLAGS=-O0 WERROR= client >/dev/null
	$(Q)$(CC) -I$(@D)/kmod/include/uapi -o $(@D)/example $(@D)/Documentation/example.c
	$(Q)cp $(@D)/$(OUT)/cctrace $@

.PHONY: releases
releases: $(RELEASES:%=%/cctrace)
