# SPDX-License-Identifier: GPL-2.0-only
# The module, for the kernel whose build tree is KDIR.

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module:
	+$(Q)scripts/build-module kmod $(KDIR) >/dev/null

ifneq ($(wildcard $(KDIR)/Makefile),)
all: module
else
all:
	@echo "The module was not built: $(KDIR) holds no kernel headers."
endif

# $(call build_for,KERNEL,SOURCE-DIR,ARGUMENTS) builds for a kernel that scripts/kernel knows.
build_for = kernel=$$(scripts/kernel $1) && \
	KCFLAGS=$(WERROR) scripts/build-module $2 $$kernel/build $3 >/dev/null

module-for/%: FORCE
	+$(Q)$(call build_for,$*,kmod)

modules-for/%: FORCE
	+$(Q)$(call build_for,$*,kmod) && $(call build_for,$*,qemu-tests/module)

# Debian's headers are configured for GCC.
CLANG ?= clang-19
WITH_CLANG = CC=$(CLANG) CONFIG_CC_IS_CLANG=y CONFIG_CC_IS_GCC= CONFIG_GCC_VERSION=0 \
	CONFIG_FTRACE_MCOUNT_USE_CC= CONFIG_FTRACE_MCOUNT_USE_OBJTOOL=y \
	CONFIG_CC_IMPLICIT_FALLTHROUGH=-Wimplicit-fallthrough CONFIG_CC_NO_STRINGOP_OVERFLOW= \
	KCPPFLAGS='-include $(CURDIR)/scripts/clang-config.h'

.PHONY: check-builds module-with-clang
check-builds:
	$(Q)scripts/deps guest lint
	$(Q)$(MAKE) $(PARALLEL) module-with-clang \
		$$(printf 'module-for/%s ' $$(scripts/kernel --available newest 6.1-oldest 6.1 6.12 rt))

module-with-clang:
	+$(Q)$(call build_for,default,kmod,$(WITH_CLANG))
