//go:build slow

package testbed

// Size picks a test's size: quick, or full with the build tag slow.
func Size[T any](_, full T) T { return full }
