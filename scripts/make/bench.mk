# SPDX-License-Identifier: GPL-2.0-only
# BENCH='...' passes options to scripts/bench, and leaves out the benchmarks that run on the host.

BENCH_FILES = $(shell $(CXX) -print-prog-name=cc1plus) /usr/bin/python3 \
	$(addprefix /usr/lib/x86_64-linux-gnu/,libc.so.6 libstdc++.so.6 libcrypto.so.3)

.PHONY: bench
bench:
	$(Q)scripts/deps build guest test survey
	$(Q)$(MAKE) $(PARALLEL) client benchmarks programs
	$(Q)$(PYTHON) scripts/bench $(BENCH)
ifeq ($(BENCH),)
	@echo; echo 'On the host'; echo
	$(Q)build/benchmarks/user_walker && echo
	$(Q)build/benchmarks/table_compiler $(BENCH_FILES) && echo
	$(Q)mkdir -p build/bench && build/benchmarks/report build/bench && echo
	$(Q)$(PYTHON) scripts/bench-page build/bench/1000000-100000.data
endif
