# SPDX-License-Identifier: GPL-2.0-only
# Programs in other languages, or with other flags.

WITH_FRAME_POINTERS := $(patsubst %,build/programs/%-frame-pointers,depths paging workload)
CRABS := build/programs/crab-legacy build/programs/crab-v0
PROGRAMS += $(WITH_FRAME_POINTERS) $(CRABS) build/programs/gopher build/programs/example

build/programs/fibers: PROGRAM_LIBS += -lboost_context
build/programs/frames: PROGRAM_FLAGS += -fno-toplevel-reorder -Wl,-z,lazy
build/programs/misuse: PROGRAM_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libnl-genl-3.0))
build/programs/misuse: PROGRAM_LIBS += -lnl-genl-3 -lnl-3
build/programs/workload: PROGRAM_FLAGS += -mno-red-zone

$(WITH_FRAME_POINTERS): build/programs/%-frame-pointers: qemu-tests/programs/%.c $(PROGRAM_HEADERS)
	$(call step,CC)
	$(Q)$(CC) $(PROGRAM_FLAGS) -fno-omit-frame-pointer -mno-red-zone -no-pie -o $@ $<

build/programs/crab-v0: RUST_FLAGS := -C symbol-mangling-version=v0
$(CRABS): qemu-tests/programs/crab.rs
	$(call step,RUSTC)
	$(Q)MAKEFLAGS= rustc -O $(RUST_FLAGS) -o $@ $<

build/programs/example: Documentation/example.c $(wildcard kmod/include/uapi/*.h)
	$(call step,CC)
	$(Q)$(CC) -O2 $(WARNINGS) -Ikmod/include/uapi -o $@ $<

build/programs/gopher: qemu-tests/programs/gopher.go
	$(call step,GO)
	$(Q)go build -o $@ $<
