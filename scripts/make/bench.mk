# SPDX-License-Identifier: GPL-2.0-only
# BENCH='...' passes options to scripts/bench, and leaves out the benchmarks that run on the host.
# For another machine, the default is the cost of an event beside perf's.

BENCH_FILES = $(shell $(CXX) -print-prog-name=cc1plus) /usr/bin/python3 \
	$(addprefix /usr/lib/$(TRIPLET)/,libc.so.6 libstdc++.so.6 libcrypto.so.3)

.PHONY: bench
bench:
	$(Q)scripts/deps build guest test survey
	$(Q)$(MAKE) $(PARALLEL) client build/cctrace programs $(if $(CROSS),,benchmarks)
	$(Q)$(PYTHON) scripts/bench $(or $(BENCH),$(if $(CROSS),--parts cost))
ifeq ($(BENCH)$(CROSS),)
	@echo; echo 'On the host'; echo
	$(Q)build/benchmarks/user_walker && echo
	$(Q)build/benchmarks/table_compiler $(BENCH_FILES) && echo
	$(Q)mkdir -p build/bench && build/benchmarks/report build/bench && echo
	$(Q)$(PYTHON) scripts/bench-page build/bench/1000000-100000.data
endif
