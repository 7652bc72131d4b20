// SPDX-License-Identifier: GPL-2.0-only
/*
 * Built twice, with NAME red or blue. The two have the same code at the same
 * offsets but frames of different sizes, so one's rules lead astray in the other.
 */
#include "scene.h"

FRAME void NAME(void)
{
	volatile char room[ROOM];

	room[0] = 0;
	mark();
	room[1] = room[0];
}
