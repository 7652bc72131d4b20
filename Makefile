# SPDX-License-Identifier: GPL-2.0-only
#
#   make                  the client, and the module if this kernel's headers are installed
#   make deps             install the Debian packages that are missing
#   make client           build/cctrace
#   make module KDIR=DIR  build/kmod/RELEASE/cctrace.ko
#   make demo             record a stock program in a guest and print its report
#   make test             the host tests, the guest suite on 6.12, and a short pass on other kernels
#   make test-full        everything on every kernel; after an interruption it goes on
#   make check-builds     compile the module for every kernel, and once with clang
#   make survey           how whole the chains of stock programs are
#   make bench, make stress, make fuzz, make check-tables, make lint, make format
#   make install, make uninstall, make deb
#
# ARCH=arm64 does it for that machine. V=1 shows the commands. Documentation/contributing.md has
# the other options.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:

VERSION := $(file <kmod/VERSION)
# Debian's interpreter, which sees the packages that `make deps` installs.
PYTHON ?= /usr/bin/python3

Q := $(if $(V),,@)
# $(call step,LABEL) opens a recipe: it announces the target and makes its folder.
step = @printf '  %-7s %s\n' $1 $@; mkdir -p $(@D)

# For goals that install packages first: a new make sees what was installed, and
# uses every core unless the caller chose a number.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

include scripts/make/arch.mk user/rules.mk $(wildcard qemu-tests/rules.mk)
include $(sort $(filter-out %/arch.mk,$(wildcard scripts/make/*.mk)))

.PHONY: all deps clean FORCE
all: client

deps:
	$(Q)scripts/deps

clean:
	rm -rf build
