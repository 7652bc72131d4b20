/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* The stepper starts at one mark and stops at the next. */
#define MARK() __asm__ volatile("int3; nop" ::: "memory")

/* Keeps a value, and so the work behind it. After a call, it rules out a tail call. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

#define FUNCTION __attribute__((noinline))
