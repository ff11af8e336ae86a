package main

import (
	"os"
	"runtime"
)

// gcHeadroom is the garbage that may gather between two collections, over and
// above the default of as much again as the live heap.
const gcHeadroom = 24 << 20

// relaxGC makes collections rarer until release is called, unless the user has
// tuned the collector. A busy worker keeps a few megabytes and allocates
// hundreds a second, so by default it would collect all the time.
//
// The block is never touched, so it takes no memory, but it counts as live. That
// adds a fixed amount, where a higher GOGC would multiply a heap that is large
// with big payloads, and a memory limit would make such a heap thrash.
func relaxGC() (release func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	block := make([]byte, gcHeadroom)
	return func() { runtime.KeepAlive(block) }
}
