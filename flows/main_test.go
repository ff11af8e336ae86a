package flows

import (
	"flag"
	"testing"
)

// TestMain seeds the property tests. The flags on a command line still win.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}
