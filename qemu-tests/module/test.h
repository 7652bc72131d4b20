/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CCTRACE_TEST_H
#define CCTRACE_TEST_H

/* A function that stays one frame of its own, under its own name. */
#define FRAME	__attribute__((__noipa__))

/* Fires cctrace_test:known_chain from test_inner(), test_middle() and test_outer(). */
void test_fire(int times);

/* Calls test_fire() from a frame that no unwinder gets past. */
void test_fire_opaquely(int times);

/* Spins with the stack pointer and the frame pointer moved by so many bytes. */
void test_spin_astray(long sp, long bp, long spins);

void test_nmi_stop(void);

#endif /* CCTRACE_TEST_H */
