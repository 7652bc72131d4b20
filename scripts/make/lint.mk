# SPDX-License-Identifier: GPL-2.0-only
# `make lint` checks everything; `make lint FILES='a.cpp b.py'` only those files.

# One version on every host: each formats and warns differently.
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19

FILES ?= $(shell find .ci Documentation kmod qemu-tests scripts user -type f ! -name '*.pyc' 2>/dev/null)
run_by = $(shell grep -slE '^\#!.*($1)' $(filter-out $(addprefix %,$(suffix $(FILES))),$(FILES)) /dev/null)

LINT_CXX = $(filter %.cpp %.hpp,$(FILES))
LINT_SHELL = $(filter %.sh %.bash,$(FILES)) $(call run_by,sh$$)
LINT_PYTHON = $(filter %.py,$(FILES)) $(call run_by,python3)
LINT_TYPED = $(filter scripts/% qemu-tests/harness/%,$(filter-out scripts/tests/% qemu-tests/harness/faulty/%,$(LINT_PYTHON)))
# Tests are left to the compiler's warnings: clang-tidy spends most of its time in Catch2.
LINT_TIDY = $(filter-out user/tests/%,$(filter user/%.cpp,$(FILES)))

.PHONY: lint lint-all lint-format lint-layers lint-tidy lint-shell lint-python lint-js \
	lint-module format
lint:
	$(Q)scripts/deps build guest lint
	$(Q)$(MAKE) $(PARALLEL) --keep-going --output-sync lint-all

lint-all: lint-format lint-layers lint-shell lint-python lint-js lint-module lint-tidy

lint-format:
	$(Q)$(if $(LINT_CXX),$(CLANG_FORMAT) --dry-run --Werror $(LINT_CXX))

lint-layers:
	$(Q)$(PYTHON) scripts/check-layers

lint-shell:
	$(Q)$(if $(strip $(LINT_SHELL)),shellcheck $(LINT_SHELL))

lint-python:
	$(Q)$(if $(strip $(LINT_PYTHON)),$(PYTHON) -m black --quiet --diff --check $(LINT_PYTHON))
	$(Q)$(if $(strip $(LINT_PYTHON)),$(PYTHON) -m flake8 $(LINT_PYTHON))
	$(Q)$(if $(LINT_TYPED),$(PYTHON) -m mypy --no-error-summary $(LINT_TYPED))

ESLINT := build/eslint/node_modules/.bin/eslint
$(ESLINT): $(wildcard scripts/eslint/*)
	$(call step,NPM)
	$(Q)cp $^ build/eslint/
	$(Q)cd build/eslint && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	$(Q)touch $@

# The page's scripts share one scope, so they are checked as one.
lint-js: $(if $(filter %.js,$(FILES)),$(ESLINT) build/gen/flame_page.js)
	$(Q)$(if $^,$(ESLINT) -c build/eslint/eslint.config.js build/gen/flame_page.js user/tests/fuzz/*.js)

lint-module:
	$(Q)$(if $(filter kmod/%,$(FILES)),scripts/lint-module)

ifneq ($(filter lint-all lint-tidy,$(MAKECMDGOALS)),)
lint-tidy: $(patsubst %.cpp,build/tidy/%.ok,$(call by_folder,$(LINT_TIDY)))
endif

# Object files stand for their sources and every header that those include. Deprecations are left
# to the compiler: clang finds one inside the std::stable_sort of GCC 12's library.
files_of = $(or $(wildcard $(patsubst build/gen/folders/%,%,$1)/*.cpp),$1.cpp)
.PRECIOUS: build/obj/%.o
build/tidy/%.ok: %.cpp $$(call objects,$$(call files_of,$$*)) .clang-tidy
	$(call step,TIDY)
	$(Q)$(CLANG_TIDY) --quiet $< -- $(CXX_FLAGS) -fno-caret-diagnostics -Wno-deprecated-declarations
	@touch $@

format:
	$(Q)$(if $(LINT_CXX),$(CLANG_FORMAT) -i $(LINT_CXX))
	$(Q)$(if $(strip $(LINT_PYTHON)),$(PYTHON) -m black --quiet $(LINT_PYTHON))
