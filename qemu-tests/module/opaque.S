/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>
#include <asm/unwind_hints.h>

/* Its unwind data says that the caller is unknown, as that of a retpoline does. */
SYM_CODE_START(test_fire_opaquely)
#ifdef ORC_TYPE_UNDEFINED
	UNWIND_HINT_UNDEFINED
#else
	UNWIND_HINT_EMPTY
#endif
	call	test_fire
	UNWIND_HINT_FUNC
	RET
SYM_CODE_END(test_fire_opaquely)
