# SPDX-License-Identifier: GPL-2.0-only

$(OUT)/programs/odd: PROGRAM_LIBS += -lffi

TWINS := $(addprefix $(OUT)/programs/twins-,gold lld mold)
PROGRAMS := $(filter-out %/twins,$(PROGRAMS)) $(TWINS)

$(TWINS): $(OUT)/programs/twins-%: qemu-tests/programs/twins.c
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -fno-ipa-icf -ffunction-sections -fuse-ld=$* -Wl,--icf=all -o $@ $<
