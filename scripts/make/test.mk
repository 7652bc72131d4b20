# SPDX-License-Identifier: GPL-2.0-only
#
#   TEST=TEXT       only tests whose name or file has TEXT in it (pytest's -k)
#   KERNELS='...'   any of 6.1, 6.12, rt, debug and build trees
#   SUITES='...'    any of unit, cli and guest
#   MARK=NAME       only guest tests with this marker

KERNELS ?= 6.1 6.12
SUITES ?= unit cli guest

# No test may ask the developer's servers.
unexport DEBUGINFOD_URLS

NEEDS_unit = $(UNIT_TESTS)
NEEDS_cli = client $(TEST_NEEDS_cli)
NEEDS_guest = client programs $(MODULES_FOR)
MODULES_FOR = $(KERNELS:%=modules-for/%)

.PHONY: test test-full test-build stress demo $(MODULES_FOR)
test:
	$(Q)scripts/deps build guest test package $(if $(filter debug,$(KERNELS)),debug-kernel)
	$(Q)$(MAKE) $(PARALLEL) test-build
	$(Q)$(PYTHON) scripts/run-tests --suites $(SUITES) --kernels $(KERNELS) --select '$(TEST)' \
		--mark '$(MARK)' --unit-tests $(UNIT_TESTS)

test-full:
	$(Q)$(MAKE) test KERNELS='6.1 6.12 rt debug'

stress:
	$(Q)$(MAKE) test SUITES=guest MARK=stress KERNELS='$(if $(filter file,$(origin KERNELS)),6.12 debug,$(KERNELS))'

test-build: $(foreach suite,$(SUITES),$$(NEEDS_$(suite)))

$(MODULES_FOR): modules-for/%:
	+$(Q)kernel=$$(scripts/kernel $*) && for source in $(patsubst %/Kbuild,%,$(wildcard kmod/Kbuild qemu-tests/module/Kbuild)); do \
		scripts/build-module $$source $$kernel/build >/dev/null || exit; \
	done

demo:
	$(Q)scripts/deps build guest
	$(Q)$(MAKE) $(PARALLEL) client modules-for/6.12 KERNELS=6.12
	$(Q)scripts/demo
