package flows

import (
	"fmt"
	"testing"
)

func TestAPatternCoversWhatItsTemplateGives(t *testing.T) {
	for template, want := range map[string]string{
		"archive.orders": "archive.orders", "archive.to-{{ .body.id }}.new": "archive.*.new", "archive.{{ .subject }}.new": "archive.>",
	} {
		c := loaded(t, fmt.Sprintf("receivers: {a: {nats: {publish: %q}}}\nflows: {orders: {subjects: orders.>, to: a}}", template))
		if got := c.Receivers["a"].NATS.Publish.Pattern(); got != want {
			t.Errorf("%s: got %s, want %s", template, got, want)
		}
	}
}
