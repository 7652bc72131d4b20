// SPDX-License-Identifier: GPL-2.0-only
/* Runs Python from the shared library, under a name that does not give it away. */
#include <Python.h>

__attribute__((noinline)) static int host_python(int argc, char **argv)
{
	/* Taking the type's address makes the linker copy it into this program. */
	return Py_BytesMain(argc, argv) + PyCode_Check(Py_None);
}

int main(int argc, char **argv)
{
	return host_python(argc, argv) != 0;
}
