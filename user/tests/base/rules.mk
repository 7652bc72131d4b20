# SPDX-License-Identifier: GPL-2.0-only

FUZZ_SOURCES_channel = user/base/channel.cpp
