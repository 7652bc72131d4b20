# SPDX-License-Identifier: GPL-2.0-only
BENCH_LIBS_user_walker += $(call objects,$(WALKER_SOURCES)) -lunwind
