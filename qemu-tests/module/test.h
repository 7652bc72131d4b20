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

/*
 * Turns interrupts on, and lets those that are pending arrive with this frame pointer.
 * The true one is in di meanwhile.
 */
void test_interrupt_astray(unsigned long bp);

/* frames.S */
void test_leaf(long any);
void test_late_frame(long calls);
void test_tail_call(long any);

void test_nmi_stop(void);
void test_spans_stop(void);
void test_traps_stop(void);

#endif /* CCTRACE_TEST_H */
