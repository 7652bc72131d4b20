# SPDX-License-Identifier: GPL-2.0-only
# Debian's Zydis has no pkg-config file.
CLIENT_LIBS += -lZydis
