# SPDX-License-Identifier: GPL-2.0-only
# The programs that the unwind tests step through.

UNWIND_SOURCES := user/tests/unwind/programs
UNWIND_PROGRAMS := $(OUT)/tests/unwind-programs
NO_TABLES := -fno-asynchronous-unwind-tables -fno-unwind-tables
UNWIND_CC = $(CC) -O2 -fomit-frame-pointer

# chain-NAME is chain.c, compiled by CHAIN_NAME.
CHAIN_bfd = $(UNWIND_CC) -fuse-ld=bfd
CHAIN_gold = $(UNWIND_CC) -fuse-ld=gold
CHAIN_lld = $(UNWIND_CC) -fuse-ld=lld
CHAIN_mold = $(UNWIND_CC) -fuse-ld=mold
CHAIN_bfd-bare-plt = $(CHAIN_bfd) -fcf-protection -Wl,-z,ibtplt,--no-ld-generated-unwind-info
CHAIN_lld-ibt = $(CHAIN_lld) -fcf-protection -Wl,-z,force-ibt 2>/dev/null
CHAIN_clang = $(CLANG_CC) -O2
CHAIN_unoptimised = $(CC) -O0
CHAIN_frame-pointers = $(CC) -O2 -fno-omit-frame-pointer
CHAIN_no-pie = $(UNWIND_CC) -no-pie
CHAIN_static = $(UNWIND_CC) -static
CHAIN_static-pie = $(UNWIND_CC) -static-pie
CHAIN_no-header = $(UNWIND_CC) -Wl,--no-eh-frame-hdr
CHAIN_debug-frame = $(UNWIND_CC) $(NO_TABLES) -g -gz
CHAIN_no-data = $(UNWIND_CC) -static $(NO_TABLES)
CHAIN_retpoline-inline = $(UNWIND_CC) -fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk-inline
CHAIN_retpoline-thunk = $(UNWIND_CC) -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk
CHAIN_retpoline-clang = $(CLANG_CC) -O2 -mretpoline
CHAIN_musl = $(MUSL_CC) -O2 $(NO_TABLES) -g
CHAIN_musl-static = $(CHAIN_musl) -static
CHAIN_signed = $(UNWIND_CC) -mbranch-protection=standard
CHAIN_signed-leaves = $(UNWIND_CC) -mbranch-protection=pac-ret+leaf -march=armv8.3-a
CHAIN_signed-b-key = $(CLANG_CC) -O2 -mbranch-protection=pac-ret+b-key
CHAIN_veneers = $(UNWIND_CC) -DDISTANT='__attribute__((section("distant")))' \
	-Wl,--section-start=distant=0x20000000
CHAINS_x86 := bfd-bare-plt lld-ibt retpoline-inline retpoline-thunk retpoline-clang
CHAINS_arm64 := signed signed-leaves signed-b-key veneers
CHAINS := bfd gold lld mold clang unoptimised frame-pointers no-pie static static-pie no-header \
	debug-frame no-data musl musl-static $(CHAINS_$(PORT))

TEST_NEEDS_unwind += $(addprefix $(UNWIND_PROGRAMS)/,$(CHAINS:%=chain-%) \
	chain-bfd.sectionless chain-static.sectionless chain-debug-frame.stripped \
	chain-debug-frame.debug libc_scenes musl_scenes cxx_scenes crypto_scenes go_scenes \
	go_scenes.stripped go_scenes_pie $(if $(filter x86,$(PORT)),numeric_scenes))
$(TEST_NEEDS_unwind): | $(CROSS_TOOLS)

$(CHAINS:%=$(UNWIND_PROGRAMS)/chain-%): $(UNWIND_PROGRAMS)/chain-%: $(UNWIND_SOURCES)/chain.c
	$(call step,CC)
	$(Q)$(CHAIN_$*) -o $@ $<

# Zeroes e_shoff, e_shnum and e_shstrndx.
$(UNWIND_PROGRAMS)/%.sectionless: $(UNWIND_PROGRAMS)/%
	$(Q)cp $< $@
	$(Q)dd if=/dev/zero of=$@ bs=1 seek=40 count=8 conv=notrunc status=none
	$(Q)dd if=/dev/zero of=$@ bs=1 seek=60 count=4 conv=notrunc status=none

$(UNWIND_PROGRAMS)/%.stripped: $(UNWIND_PROGRAMS)/%
	$(Q)$(TOOL_PREFIX)strip -o $@ $<

$(UNWIND_PROGRAMS)/%.debug: $(UNWIND_PROGRAMS)/%
	$(Q)$(TOOL_PREFIX)objcopy --only-keep-debug $< $@

$(UNWIND_PROGRAMS)/libc_scenes: $(UNWIND_SOURCES)/libc_scenes.c
	$(call step,CC)
	$(Q)$(UNWIND_CC) $(WARNINGS) -o $@ $< -lm

$(UNWIND_PROGRAMS)/musl_scenes: $(UNWIND_SOURCES)/libc_scenes.c
	$(call step,CC)
	$(Q)$(MUSL_CC) -O2 -o $@ $<

$(UNWIND_PROGRAMS)/cxx_scenes: $(UNWIND_SOURCES)/cxx_scenes.cc
	$(call step,CXX)
	$(Q)$(CXX) -O2 $(WARNINGS) -o $@ $< -lboost_context

$(UNWIND_PROGRAMS)/crypto_scenes: $(UNWIND_SOURCES)/crypto_scenes.c
	$(call step,CC)
	$(Q)$(UNWIND_CC) $(WARNINGS) -o $@ $< -lcrypto

$(UNWIND_PROGRAMS)/numeric_scenes: $(UNWIND_SOURCES)/numeric_scenes.c
	$(call step,CC)
	$(Q)$(UNWIND_CC) $(WARNINGS) -o $@ $< -l:libopenblas.so.0 -lgmp -ljpeg

$(UNWIND_PROGRAMS)/go_scenes $(UNWIND_PROGRAMS)/go_scenes_pie: $(UNWIND_SOURCES)/go_scenes.go
	$(call step,GO)
	$(Q)$(GO) build $(if $(filter %_pie,$@),-buildmode=pie) -o $@ $<

# These run at every instruction or row, and include no Catch2.
$(patsubst %,$(OUT)/obj/user/tests/unwind/%.o,tracee true_chain stepper libdw_check $(PORT)/machine): FILE_FLAGS += -O1

# `make check-tables` compares the table compiler with libdw, on every file under TABLES.
TABLES ?= $(if $(CROSS),$(GUEST_ROOT))/usr/lib/$(TRIPLET)
TEST_LIBS_unwind += $(call objects,$(WALKER_SOURCES))

$(OUT)/tests/check-tables: $(addprefix $(OUT)/obj/user/tests/unwind/,tools/check_tables.o libdw_check.o) \
		$(TEST_LIBS_unwind) $(LIB)
	$(call step,LINK)
	$(Q)$(LINK) $^ $(CLIENT_LIBS)

$(OUT)/tests/compare-stops: $(addprefix $(OUT)/obj/user/tests/unwind/,tools/compare_stops.o tracee.o $(PORT)/machine.o) \
		$(TEST_LIBS_unwind) $(LIB)
	$(call step,LINK)
	$(Q)$(LINK) $^ $(CLIENT_LIBS)

.PHONY: check-tables
check-tables: CHECKER = build/tests/check-tables$(if $(CROSS),-$(ARCH))
check-tables:
	$(Q)$(MAKE) ARCH=$(HOST_ARCH) $(CHECKER)
	$(CHECKER) $(TABLES)

FUZZ_SOURCES_user_walker = $(WALKER_SOURCES)
FUZZ_SOURCES_python_frames = $(WALKER_SOURCES) user/runtimes/python_code.cpp
FUZZ_SOURCES_interpreter = user/runtimes/python_layout.cpp user/base/file.cpp user/base/text.cpp \
	$(call sources_in,binary)
FUZZ_SEEDS_interpreter = $(OUT)/programs/future_python
FUZZ_SOURCES_table_compiler = $(call sources_in,binary table arch unwind) user/base/file.cpp kmod/unwind/table.c
FUZZ_SEEDS_table_compiler = $(addprefix $(UNWIND_PROGRAMS)/chain-,lld mold debug-frame musl-static \
	bfd.sectionless)
