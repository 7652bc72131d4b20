# SPDX-License-Identifier: GPL-2.0-only
# build/programs/plain-NAME is plain.c, compiled by PLAIN_NAME.

PLAIN_static = $(CC) -static
PLAIN_static-pie = $(CC) -static-pie
PLAIN_no-pie = $(CC) -no-pie
PLAIN_no-header = $(CC) -Wl,--no-eh-frame-hdr
PLAIN_debug-frame = $(CC) -fno-asynchronous-unwind-tables -g
PLAIN_musl = musl-gcc -static -fno-asynchronous-unwind-tables -g
PLAIN_bfd = $(CC) -fuse-ld=bfd
PLAIN_gold = $(CC) -fuse-ld=gold
PLAIN_lld = $(CC) -fuse-ld=lld
PLAIN_mold = $(CC) -fuse-ld=mold
PLAIN_32-bit = $(CC) -m32 -static
PLAINS := $(addprefix build/programs/plain-,static static-pie no-pie no-header debug-frame musl \
	bfd gold lld mold 32-bit)
PROGRAMS += $(PLAINS)

$(PLAINS): build/programs/plain-%: qemu-tests/programs/plain.c
	$(call step,CC)
	$(Q)$(PLAIN_$*) -O2 -fomit-frame-pointer $(WARNINGS) -o $@ $<
