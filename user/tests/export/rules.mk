# SPDX-License-Identifier: GPL-2.0-only
# Firefox Profiler's importer and speedscope's schema, for user/tests/cli/readers.py.

READERS := build/readers/node_modules/.package-lock.json
TEST_NEEDS_cli += $(READERS)

$(READERS): $(wildcard user/tests/export/readers/*.json)
	$(call step,NPM)
	$(Q)cp $^ build/readers/
	$(Q)cd build/readers && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	$(Q)touch $@

# pprof itself: the one that comes with Go disassembles only Go.
build/readers/pprof:
	$(call step,GO)
	$(Q)GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$(CURDIR)/build/go-cache \
		go build -o $@ github.com/google/pprof
