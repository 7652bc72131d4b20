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
