# SPDX-License-Identifier: GPL-2.0-only
# The binaries whose code the tests name. They are read, and never run.

NAMED := $(OUT)/tests/named
NAMED_SOURCES := user/tests/symbols/programs

NAMED_LINKERS := bfd gold lld mold
NAMED_SHAPES := $(foreach kind,lazy now ibt,$(NAMED_LINKERS:%=%-$(kind))) \
	library fixed static no-header no-id dwarf4 clang

$(NAMED)/%-lazy: HOW = -fuse-ld=$(@F:-lazy=) -Wl,-z,lazy
$(NAMED)/%-now: HOW = -fuse-ld=$(@F:-now=) -Wl,-z,now
$(NAMED)/%-ibt: HOW = -fuse-ld=$(@F:-ibt=) -fcf-protection -nostartfiles -Wl,-e,main
$(NAMED)/library: HOW = -shared -Wl,--hash-style=gnu
$(NAMED)/fixed: HOW = -no-pie
$(NAMED)/static: HOW = -static
$(NAMED)/no-header: HOW = -shared -Wl,--no-eh-frame-hdr,--hash-style=sysv
$(NAMED)/no-id: HOW = -Wl,--build-id=none
$(NAMED)/dwarf4: HOW = -gdwarf-4 -gz

$(NAMED_SHAPES:%=$(NAMED)/%): $(NAMED_SOURCES)/shapes.c
	$(call step,CC)
	$(Q)$(if $(filter clang,$(@F)),clang,gcc -fno-toplevel-reorder) -O2 -g -fPIC \
		-fno-semantic-interposition -Wl,--build-id $(HOW) -o $@ $<

$(NAMED)/classes: $(NAMED_SOURCES)/classes.cpp
	$(call step,CXX)
	$(Q)g++ -O2 -g -fPIC -shared -Wl,--build-id -o $@ $<

$(NAMED)/rust-v0: HOW = -C symbol-mangling-version=v0
$(NAMED)/rust-v0 $(NAMED)/rust: $(NAMED_SOURCES)/crate.rs
	$(call step,RUSTC)
	$(Q)MAKEFLAGS= rustc -O -g --crate-name motor --crate-type lib --emit obj $(HOW) -o $@.o $<
	$(Q)gcc -shared -o $@ $@.o

$(NAMED)/go: $(NAMED_SOURCES)/gopher.go
	$(call step,GO)
	$(Q)GOCACHE=$(abspath build/go-cache) go build -o $@ $<

TEST_NEEDS_symbols += $(OUT)/cctrace $(addprefix $(NAMED)/,$(NAMED_SHAPES) classes rust rust-v0 go)

FUZZ_SOURCES_perf_map = user/symbols/perf_map.cpp user/base/file.cpp user/tests/support/scratch.cpp
FUZZ_SEEDS_perf_map = $(NAMED_SOURCES)/perf.map
FUZZ_SOURCES_jit_dump = $(wildcard user/symbols/jit_*.cpp) user/base/file.cpp user/tests/support/scratch.cpp
FUZZ_SOURCES_elf_symbols = $(filter-out %/source_reader.cpp,$(call sources_in,base binary table arch symbols))
FUZZ_SEEDS_elf_symbols = $(addprefix $(NAMED)/,library lld-ibt mold-lazy no-header dwarf4 classes)
