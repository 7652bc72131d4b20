# SPDX-License-Identifier: GPL-2.0-only
# build/programs/plain-NAME is plain.c, compiled by PLAIN_NAME.

PLAIN_static = $(CC) -static
PLAIN_static-pie = $(CC) -static-pie
PLAIN_no-pie = $(CC) -no-pie
PLAIN_no-header = $(CC) -Wl,--no-eh-frame-hdr
PLAIN_debug-frame = $(CC) $(NO_TABLES) -g
PLAIN_musl = $(MUSL_CC) -static $(NO_TABLES) -g
PLAIN_bfd = $(CC) -fuse-ld=bfd
PLAIN_gold = $(CC) -fuse-ld=gold
PLAIN_lld = $(CC) -fuse-ld=lld
PLAIN_mold = $(CC) -fuse-ld=mold
PLAINS := $(addprefix $(OUT)/programs/plain-,static static-pie no-pie no-header debug-frame musl \
	bfd gold lld mold)
PROGRAMS += $(PLAINS)

$(PLAINS): $(OUT)/programs/plain-%: qemu-tests/programs/plain.c
	$(call step,CC)
	$(Q)$(PLAIN_$*) -O2 -fomit-frame-pointer $(WARNINGS) -o $@ $<

# It needs no library, since the cross compiler and gcc-multilib cannot both be installed.
ifeq ($(PORT),x86)
PROGRAMS += $(OUT)/programs/plain-32-bit
$(OUT)/programs/plain-32-bit: qemu-tests/programs/x86/32-bit.S
	$(call step,CC)
	$(Q)$(CC) -m32 -static -nostdlib -o $@ $<
endif
