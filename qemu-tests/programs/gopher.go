// SPDX-License-Identifier: GPL-2.0-only

// One system call from Go, and one from C through cgo. With an argument, goroutines
// grow their stacks until there is input.
package main

/*
#include <unistd.h>
static __attribute__((noinline)) int in_c(void) { return getppid() + 1; }
*/
import "C"

import (
	"os"
	"syscall"
)

//go:noinline
func dig() {
	syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0)
}

//go:noinline
func tunnel() {
	C.in_c()
}

//go:noinline
func descend(depth int) int {
	var room [64]int
	room[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth*7%64]
}

func grow() {
	for results := make(chan int); ; <-results {
		go func() { results <- descend(100) }()
	}
}

func main() {
	if len(os.Args) > 1 {
		go grow()
		os.Stdin.Read(make([]byte, 1))
		return
	}
	dig()
	tunnel()
}
