/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* Piece N of a file's table covers its bytes from N << CCTRACE_PIECE_SHIFT. */
#define CCTRACE_PIECE_SHIFT	16
#define CCTRACE_PIECE_MAX_BYTES	(1U << 20)

struct cctrace_piece;
