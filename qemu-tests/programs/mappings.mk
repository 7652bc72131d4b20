# SPDX-License-Identifier: GPL-2.0-only

VISITORS := $(OUT)/programs/libred.so $(OUT)/programs/libblue.so
PROGRAMS := $(filter-out %/libvisitor.so,$(PROGRAMS)) $(VISITORS)

$(OUT)/programs/libred.so: PROGRAM_FLAGS += -DNAME=red -DROOM=512
$(OUT)/programs/libblue.so: PROGRAM_FLAGS += -DNAME=blue -DROOM=1024
$(VISITORS): qemu-tests/programs/libvisitor.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -shared -fPIC -o $@ $<

$(OUT)/programs/libstripped.so: PROGRAM_FLAGS += -s -fno-toplevel-reorder
