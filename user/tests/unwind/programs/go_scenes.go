// SPDX-License-Identifier: GPL-2.0-only

// Usage: go_scenes calls|cgo|callback
package main

/*
#include "mark.h"

void goCallback(void);

__attribute__((noinline)) static void c_leaf(void) { MARK(); }
static void c_marks(void) { c_leaf(); __asm__ volatile(""); }
static void c_calls_back(void) { goCallback(); __asm__ volatile(""); }
*/
import "C"

import (
	"os"
	"runtime"
)

// The stepper watches the first thread only.
func init() { runtime.LockOSThread() }

//export goCallback
func goCallback() { runtime.Breakpoint() }

//go:nosplit
//go:noinline
func bar(n int) int {
	var local [40]int
	local[n] = n
	return local[n/2]
}

// Without checks of the stack, the scheduler cannot take the thread from the stepper.
//
//go:nosplit
//go:noinline
func foo(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += bar(i)
	}
	return sum
}

func main() {
	switch os.Args[1] {
	case "calls":
		foo(3)
		runtime.Breakpoint()
		foo(3)
		runtime.Breakpoint()
	case "cgo":
		C.c_marks()
	case "callback":
		C.c_calls_back()
	}
}
