# SPDX-License-Identifier: GPL-2.0-only
# Programs in other languages, or with other flags.

NO_RED_ZONE := $(if $(filter x86,$(PORT)),-mno-red-zone)
WITH_FRAME_POINTERS := $(patsubst %,$(OUT)/programs/%-frame-pointers,depths paging workload)
CRABS := $(OUT)/programs/crab-legacy $(OUT)/programs/crab-v0
PROGRAMS += $(WITH_FRAME_POINTERS) $(CRABS) $(OUT)/programs/gopher $(OUT)/programs/example

$(OUT)/programs/fibers: PROGRAM_LIBS += -lboost_context
$(OUT)/programs/frames: PROGRAM_FLAGS += -fno-toplevel-reorder -Wl,-z,lazy
$(OUT)/programs/misuse: PROGRAM_FLAGS += $(call flags_of,libnl-genl-3.0)
$(OUT)/programs/misuse: PROGRAM_LIBS += -lnl-genl-3 -lnl-3
$(OUT)/programs/workload: PROGRAM_FLAGS += $(NO_RED_ZONE)

$(WITH_FRAME_POINTERS): $(OUT)/programs/%-frame-pointers: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer $(NO_RED_ZONE) -no-pie -o $@ $<

$(OUT)/programs/crab-v0: RUST_FLAGS := -C symbol-mangling-version=v0
$(CRABS): qemu-tests/programs/crab.rs
	$(call step,RUSTC)
	$(Q)MAKEFLAGS= $(RUSTC) -O $(RUST_FLAGS) -o $@ $<

$(OUT)/programs/example: Documentation/example.c $(wildcard kmod/include/uapi/*.h)
	$(call step,CC)
	$(Q)$(CC) -O2 $(WARNINGS) -Ikmod/include/uapi -o $@ $<

$(OUT)/programs/gopher: qemu-tests/programs/gopher.go
	$(call step,GO)
	$(Q)$(GO) build -o $@ $<
