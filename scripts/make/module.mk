# SPDX-License-Identifier: GPL-2.0-only
# The module, for the kernel whose build tree is KDIR.

# For another machine, the default is the kernel that its guests boot.
KDIR ?= $(if $(CROSS),$$(scripts/kernel default),/lib/modules/$(shell uname -r))/build

.PHONY: module
module:
	+$(Q)scripts/build-module kmod $(KDIR) >/dev/null

ifneq ($(CROSS)$(wildcard $(KDIR)/Makefile),)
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

modules_for = $$(printf 'module-for/%s ' $$($(or $2,ARCH=$(ARCH)) scripts/kernel --available $1))

.PHONY: check-builds module-with-clang
check-builds:
	$(Q)scripts/deps build guest lint arm64
	$(Q)$(MAKE) $(PARALLEL) $(if $(filter x86,$(PORT)),module-with-clang) \
		$(call modules_for,newest 6.1-oldest 6.1 6.12 rt)
	$(Q)$(MAKE) $(PARALLEL) ARCH=arm64 check-client $(call modules_for,6.1 default,ARCH=arm64)

module-with-clang:
	+$(Q)$(call build_for,default,kmod,$(WITH_CLANG))
