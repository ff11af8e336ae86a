//go:build !slow

package testbed

// Size picks a test's size: quick, or full with the build tag slow.
func Size[T any](quick, _ T) T { return quick }
