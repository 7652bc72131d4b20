// SPDX-License-Identifier: GPL-2.0-only
/* Has the symbols of a Python 3.99, and calls getppid() from its loop. */
#include <unistd.h>

const unsigned long Py_Version = 0x036300f0;
__attribute__((section(".PyRuntime"))) char _PyRuntime[64] = "xdebugpy";

__attribute__((noinline)) int _PyEval_EvalFrameDefault(void)
{
	return getppid() < 0;
}

int main(void)
{
	return _PyEval_EvalFrameDefault() != 0;
}
