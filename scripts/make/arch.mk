# SPDX-License-Identifier: GPL-2.0-only
# ARCH=arm64 builds for that machine. If it is not this one, programs go to build/arm64/, and are
# linked with Debian's libraries for it, which scripts/kernel unpacks.

arch_named = $(if $(filter arm64 aarch64,$1),arm64,$(if $(filter x86 x86_64 x86-64 amd64,$1),x86_64))
HOST_ARCH := $(call arch_named,$(shell uname -m))
ASKED_ARCH := $(or $(strip $(ARCH)),$(shell uname -m))
override ARCH := $(call arch_named,$(shell echo '$(ASKED_ARCH)' | tr A-Z a-z))
export ARCH
ifeq ($(ARCH),)
$(error cctrace has no port to '$(ASKED_ARCH)'; give ARCH=x86_64 or ARCH=arm64)
endif

# The folders in kmod/arch/ and user/arch/.
PORT := $(subst x86_64,x86,$(ARCH))
TRIPLET := $(subst arm64,aarch64,$(ARCH))-linux-gnu
CROSS := $(filter-out $(HOST_ARCH),$(ARCH))
OUT := build$(if $(CROSS),/$(ARCH))
PKG_CONFIG := pkg-config
# A root's own /usr/include must stay behind the compiler's.
flags_of = $(patsubst -I%,-isystem %,$(filter-out -I%/usr/include,$(shell $(PKG_CONFIG) --cflags $1)))
# For test programs.
GO := go
RUSTC := rustc
CLANG_CC := clang
MUSL_CC := musl-gcc

ifneq ($(CROSS),)
# Asked once, and only by a recipe. Tests need the root that has programs too.
SYSROOT = $(eval SYSROOT := $(call root_for,libraries))$(SYSROOT)
GUEST_ROOT = $(eval GUEST_ROOT := $(call root_for,programs))$(GUEST_ROOT)
root_for = $(or $(shell ARCH=$(ARCH) scripts/kernel --root $1),$(error there is no root for $(ARCH)))
ROOT_IN_USE = $(SYSROOT)

TOOL_PREFIX := $(TRIPLET)-
CC = $(TRIPLET)-gcc --sysroot=$(ROOT_IN_USE) -B$(OUT)/tools
CXX = $(TRIPLET)-g++ --sysroot=$(ROOT_IN_USE) -B$(OUT)/tools
AR = $(TRIPLET)-ar
PKG_CONFIG = PKG_CONFIG_SYSROOT_DIR=$(ROOT_IN_USE) PKG_CONFIG_LIBDIR=$(ROOT_IN_USE)/usr/lib/$(TRIPLET)/pkgconfig:$\
	$(ROOT_IN_USE)/usr/share/pkgconfig pkg-config
GO = GOARCH=$(subst x86_64,amd64,$(ARCH)) CGO_ENABLED=1 CC=$(TRIPLET)-gcc go
RUSTC = /usr/bin/rustc --target $(subst -linux,-unknown-linux,$(TRIPLET)) --sysroot $(GUEST_ROOT)/usr -C linker=$(TRIPLET)-gcc
CLANG_CC := clang --target=$(TRIPLET)
MUSL_CC = $(CC) -specs $(OUT)/tools/musl.specs
unexport CC CXX AR PKG_CONFIG

# The cross compiler looks for other linkers, and for musl, only where it is told.
CROSS_TOOLS := $(OUT)/tools/musl.specs
$(CROSS_TOOLS):
	$(call step,TOOLS)
	$(Q)ln -sf $$(command -v ld.lld) $$(command -v ld.mold) $(@D)
	$(Q)sed 's| /usr/| $(GUEST_ROOT)/usr/|g; s|-L/usr/|-L$(GUEST_ROOT)/usr/|g' \
		$(GUEST_ROOT)/usr/lib/$(subst -gnu,-musl,$(TRIPLET))/musl-gcc.specs >$@

# Whatever has to run here.
build/cctrace: FORCE
	$(Q)$(MAKE) ARCH=$(HOST_ARCH) $@
endif
