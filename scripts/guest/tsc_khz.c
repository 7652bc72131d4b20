// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the rate of the host's time-stamp counter, which an emulated guest
 * shares. On a busy host the guest's own calibration fails, and its clock is
 * then wrong or leaves the vDSO.
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

/* Reads both clocks, again if something came between the two. */
static double milliseconds(uint64_t *ticks)
{
	struct timespec now;

	do {
		*ticks = __rdtsc();
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while (__rdtsc() - *ticks > 50000);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(void)
{
	uint64_t first, last;
	double start = milliseconds(&first), end;

	usleep(200000);
	end = milliseconds(&last);
	printf("%.0f\n", (last - first) / (end - start));
}
