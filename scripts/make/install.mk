# SPDX-License-Identifier: GPL-2.0-only
# Installing under DESTDIR and PREFIX, and the Debian packages.

PREFIX ?= /usr/local
# Another path installs or packages a client that is already built.
CLIENT ?= $(OUT)/cctrace
# The manual page is made from what this one prints.
HOST_CLIENT ?= $(if $(CROSS),build/cctrace,$(CLIENT))
DEB_DIR ?= build

ROOT = $(DESTDIR)$(PREFIX)
HEADERS := $(wildcard kmod/include/uapi/*.h)
DKMS_SOURCE = $(ROOT)/src/cctrace-$(VERSION)
MAN_PAGE = $(ROOT)/share/man/man1/cctrace.1
COMPLETION = $(ROOT)/share/bash-completion/completions/cctrace

build/cctrace.1: $(HOST_CLIENT) Documentation/cctrace.1.in scripts/man-page
	$(call step,MAN)
	$(Q)$(PYTHON) scripts/man-page $(HOST_CLIENT) Documentation/cctrace.1.in >$@

.PHONY: man install uninstall deb
man: build/cctrace.1
# So that `make && sudo make install` builds nothing as root.
all: man

install: $(CLIENT) build/cctrace.1
	install -D $(CLIENT) '$(ROOT)/bin/cctrace'
	install -D -m 644 build/cctrace.1 '$(MAN_PAGE)'
	install -D -m 644 scripts/completion.bash '$(COMPLETION)'
	install -D -m 644 -t '$(ROOT)/include' $(HEADERS)
	rm -rf '$(DKMS_SOURCE)'
	scripts/module-sources kmod -printf '%P\n' | xargs -I{} install -D -m 644 kmod/{} '$(DKMS_SOURCE)/{}'
	sed 's/@VERSION@/$(VERSION)/' scripts/dkms.conf.in | install -m 644 /dev/stdin '$(DKMS_SOURCE)/dkms.conf'
	@$(if $(DESTDIR),,echo 'To build and install the module: sudo dkms install $(DKMS_SOURCE)')

uninstall:
	rm -f '$(ROOT)/bin/cctrace' '$(MAN_PAGE)' '$(COMPLETION)' $(HEADERS:kmod/include/uapi/%='$(ROOT)/include/%')
	rm -rf '$(DKMS_SOURCE)'

# debhelper works in a copy, since it writes both into the source tree and above it.
deb:
	$(Q)scripts/deps build package
	$(Q)$(if $(CROSS),$(MAKE) $(PARALLEL) build/cctrace)
	$(Q)rm -rf $(DEB_DIR)/deb && mkdir -p $(DEB_DIR)/deb/source
	$(Q)cp -a Makefile $(wildcard *.md) Documentation debian kmod scripts user $(DEB_DIR)/deb/source
	$(Q)cd $(DEB_DIR)/deb/source && MAKEFLAGS= $(if $(CROSS),HOST_CLIENT=$(CURDIR)/build/cctrace) \
		dpkg-buildpackage --build=binary --no-sign $(if $(CROSS),--no-check-builddeps --host-type $(TRIPLET))
	$(Q)mv $(DEB_DIR)/deb/*.deb $(DEB_DIR)
