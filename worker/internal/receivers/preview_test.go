package receivers

import (
	"fmt"
	"testing"
)

func TestPreview(t *testing.T) {
	t.Setenv("ERP_KEY", "key-from-the-environment")
	for target, keys := range map[string]string{
		"POST https://erp.example.com/orders/7?[redacted]": httpTo("https://someone:open-sesame@erp.example.com/orders/{{ .body.id }}?code=1",
			`headers: {X-Key: "${ERP_KEY}"}`, "sign: "+signingSecret, "csrf: {url: 'https://erp.example.com/'}"),
		"publish out.7":        "nats: {publish: 'out.{{ .body.id }}'}",
		"request out.x":        "nats: {request: out.x}",
		"mail ops@example.com": toOps,
		"handler erp":          "handler: true",
	} {
		config, flow, r := load(t, keys+", map: '{order: .body.id}'")
		sent := must(Preview(flow, r, request(), config.Secrets()))
		equal(t, "the target", sent.Target, target)
		equal(t, "the body", string(sent.Body), `{"order":7}`)
		lacks(t, fmt.Sprint(sent.Header), "Basic", "environment", "v1,")
		if r.HTTP != nil {
			holds(t, fmt.Sprint(sent.Header), "Redrive-Id:[id-1]", "Authorization:[[redacted]]", "X-CSRF-Token:", "webhook-signature:")
		}

		broken := request()
		broken.Data = []byte("<not json>")
		if _, err := Preview(flow, r, broken, nil); err == nil {
			t.Errorf("%s: no error for a payload that the map cannot read", target)
		}
	}
}
