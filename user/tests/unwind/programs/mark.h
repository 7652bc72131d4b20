/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#ifdef __aarch64__
#include "arm64.h"
#else
#include "x86.h"
#endif

/* The stepper starts at one mark and stops at the next. */
#define MARK() __asm__ volatile(BREAKPOINT "; nop" ::: "memory")

/* Keeps a value, and so the work behind it. After a call, it rules out a tail call. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

#define FUNCTION __attribute__((noinline))
