# SPDX-License-Identifier: GPL-2.0-only
#
#   TEST=TEXT       only tests whose name or file has TEXT in it (pytest's -k)
#   KERNELS='...'   the kernels for the guest suite; scripts/kernel --help has their names
#   SUITES='...'    any of unit, cli and guest
#   MARK=NAME       only guest tests with this marker

# Only guests can run what is built for another machine.
SUITES ?= $(if $(CROSS),,unit cli) guest

# Those of the names that this host can fetch. Only a make that starts after scripts/deps may ask.
available = $(shell ARCH=$(ARCH) scripts/kernel --available $1)
# With neither, fetching `default` fails and says why, where an empty list would pass.
MAIN_KERNEL = $(firstword $(call available,6.12 distro) default)
OTHER_KERNELS = $(call available,newest 6.1 rt 16k)
# Those on which `make test` runs the whole guest suite.
WHOLE_KERNELS = $(MAIN_KERNEL) $(if $(filter arm64,$(ARCH)),$(call available,6.1))
# The caller's choice, or else $1.
kernels_or = $(if $(filter undefined,$(origin KERNELS)),$1,$(KERNELS))

# No test may ask the developer's servers.
unexport DEBUGINFOD_URLS

NEEDS_unit = $(UNIT_TESTS)
NEEDS_cli = client $(TEST_NEEDS_cli)
NEEDS_guest = $(addprefix modules-for/,$(KERNELS) $(SMOKE_KERNELS)) client programs \
	$(if $(CROSS),build/cctrace $(OUT)/tests/unwind,$(if $(FULL),releases))
TEST_DEPS = build guest test package arm64

.PHONY: test test-full stress demo test-build test-run
test:
	$(Q)scripts/deps $(TEST_DEPS) $(if $(filter debug,$(KERNELS)),debug-kernel)
	$(Q)$(MAKE) test-chosen

test-full stress: %:
	$(Q)scripts/deps $(TEST_DEPS) debug-kernel $(filter test-full,$*)
	$(Q)$(MAKE) $*-chosen

demo:
	$(Q)scripts/deps build guest
	$(Q)$(MAKE) demo-chosen

.PHONY: test-chosen test-full-chosen stress-chosen demo-chosen
test-chosen:
	$(Q)$(MAKE) $(PARALLEL) test-run $(if $(filter guest,$(SUITES)),$(if $(call kernels_or),, \
		KERNELS='$(WHOLE_KERNELS)' SMOKE_KERNELS='$(filter-out $(WHOLE_KERNELS),$(OTHER_KERNELS))'))

test-full-chosen:
	$(Q)$(MAKE) $(PARALLEL) test-run FULL=yes \
		KERNELS='$(call kernels_or,$(call available,debug) $(MAIN_KERNEL) $(OTHER_KERNELS))'

stress-chosen:
	$(Q)$(MAKE) $(PARALLEL) test-run SUITES=guest MARK=stress \
		KERNELS='$(call kernels_or,$(MAIN_KERNEL) $(call available,debug))'

demo-chosen: KERNEL = $(firstword $(call kernels_or,default))
demo-chosen:
	$(Q)$(MAKE) $(PARALLEL) module-for/$(KERNEL) client build/cctrace
	$(Q)scripts/demo $(KERNEL)

test-build: $(foreach suite,$(SUITES),$$(NEEDS_$(suite)))

test-run: test-build
	$(Q)MAKEFLAGS= $(PYTHON) scripts/run-tests --suites $(SUITES) --kernels $(KERNELS) \
		--smoke-kernels $(SMOKE_KERNELS) --select '$(TEST)' --mark '$(MARK)' \
		--unit-tests $(UNIT_TESTS) $(if $(FULL),--full --resume build/test-full)
