// SPDX-License-Identifier: GPL-2.0-only

// One system call from Go, and one from C through cgo.
package main

/*
#include <unistd.h>
static __attribute__((noinline)) int in_c(void) { return getppid() + 1; }
*/
import "C"

import "syscall"

//go:noinline
func dig() {
	syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
}

//go:noinline
func tunnel() {
	C.in_c()
}

func main() {
	dig()
	tunnel()
}
