# SPDX-License-Identifier: GPL-2.0-only
FUZZ_SOURCES_piece_cache = user/files/piece_cache.cpp user/base/text.cpp
FUZZ_SOURCES_event_pair = user/spans/event_pair.cpp user/base/text.cpp
FUZZ_SOURCES_push_options = user/push/labels.cpp user/push/server.cpp user/base/file.cpp user/base/text.cpp
