// SPDX-License-Identifier: GPL-2.0-only
package main

//go:noinline
func dig(depth int) int { return depth * 3 }

func main() { println(dig(2)) }
