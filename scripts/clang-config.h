/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes back what a kernel's configuration says of GCC, so that clang can compile against it. */
#undef CONFIG_CC_IS_GCC
#undef CONFIG_CC_HAS_NAMED_AS
#undef CONFIG_USE_X86_SEG_SUPPORT
#define CONFIG_CC_IS_CLANG 1
