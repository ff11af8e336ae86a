package flows

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const everyKey = "testdata/every-key.yaml"

var everyVariable = []string{"ERP_KEY", "header-secret", "CRM_URL", "https://url-user:url-secret@crm.example.com/in"}

// flowWith is a file in which the given keys of the flow orders are on line 7.
func flowWith(keys string) string {
	return "receivers:\n  erp: {http: {url: \"https://erp/\"}}\nflows:\n  orders:\n    subjects: orders.>\n    to: erp\n    " + keys + "\n"
}

// receiverWith is a file in which the receiver erp is on line 2.
func receiverWith(keys string) string {
	return "receivers:\n  erp: {" + keys + "}\nflows:\n  orders: {subjects: orders.>, to: erp}\n"
}

func loaded(t *testing.T, file string, env ...string) *Config {
	t.Helper()
	c, err := parse("conf/flows.yaml", []byte(file), "", variables(env...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// summary is all of a configuration that Describe shows.
func summary(c *Config) string {
	var all []Description
	for _, name := range sortedKeys(c.Flows) {
		all = append(all, c.Flows[name].Describe(c))
	}
	text, _ := json.Marshal(all)
	return string(text)
}

func settingsText(settings []Setting) string {
	var lines []string
	for _, s := range settings {
		lines = append(lines, s.Key+"="+s.Value)
	}
	return strings.Join(lines, "; ")
}

func TestDefaults(t *testing.T) {
	c := loaded(t, flowWith(""))
	d := c.Flows["orders"].Describe(c)
	check(t, "flow", settingsText(d.Settings), nil, "concurrency=64; retry.attempts=10; retry.delay=5s; retry.factor=2; "+
		"retry.max_delay=15m; retry.jitter=0.2; retry.statuses=401, 403, 408, 429, 5xx; store.bucket=redrive; events=failures")
	check(t, "receiver", d.Receivers[0].Target+"; "+settingsText(d.Receivers[0].Settings), nil, "POST https://erp/; timeout=20s; ack=transport")
	r := loaded(t, flowWith("retry: {delay: 1h, factor: 1, statuses: []}")).Flows["orders"].Retry
	if r.MaxDelay != time.Hour || *r.Jitter != 0 || r.Retries(503) {
		t.Errorf("got %+v with jitter %v", r, *r.Jitter)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	c := loaded(t, contents(t, everyKey), everyVariable...)
	d := c.Flows["orders"].Describe(c)
	check(t, "flow", settingsText(d.Settings), nil, `max_bytes=10737418240; pick=header("ReceiverAddress"); concurrency=8; `+
		`retry.attempts=20; retry.delay=2s; retry.factor=1.5; retry.max_delay=1h; retry.jitter=0; retry.statuses=401, 5xx, 408-409; `+
		`store.bucket=failed; store.custom_status=Failed: {{ .reason }}; redrive.every=1m; redrive.batch=10; redrive.max_redrives=50; `+
		`redrive.reasons=http_404, timeout; order.key=header("Queue"); order.on_escalation=skip; conversation_id=.body.customer.id; `+
		`notify[0].events=retry, escalated; notify[0].to=ops; notify[0].throttle=3/h; events=all`)
	check(t, "erp", d.Receivers[0].Target, nil, "PUT https://erp.example.com/orders/{{ .body.id }}?[redacted]")
	check(t, "crm", d.Receivers[1].Target, nil, "POST ${CRM_URL}")
	erp := c.Receivers["erp"]
	if erp.HTTP.TLS.CA != filepath.Join("conf", "ca.pem") || erp.AckTimeout != 48*time.Hour || *erp.Breaker != (Breaker{5, 10 * time.Second}) {
		t.Errorf("erp has %s", settingsText(d.Receivers[0].Settings))
	}
	if f := c.Flows["payments"]; f.Retry.Attempts != 4 || f.Stream != "PAYMENTS" || f.Start != StartAll {
		t.Errorf("payments is %+v", f)
	}
}

func TestSecretsAreListedAndNeverShown(t *testing.T) {
	c := loaded(t, contents(t, everyKey), everyVariable...)
	basic := c.Receivers["erp"].HTTP.Basic
	encoded, _ := json.Marshal(basic)
	shown := summary(c) + string(encoded) + fmt.Sprintf("%v %+v %#v %q", basic, basic, basic, basic.Password)
	for _, secret := range []string{"header-secret", "url-user", "url-secret", "query-secret", "basic-secret", "oauth-secret", "c2lnbmluZy1zZWNyZXQ="} {
		if !slices.Contains(c.Secrets(), secret) || strings.Contains(shown, secret) {
			t.Errorf("%s is shown, or is not among %q", secret, c.Secrets())
		}
	}
}

func TestSingle(t *testing.T) {
	c, err := Single([]string{"orders.>"}, "https://me:url-secret@erp/{{.id}}?k=query-secret", 3, time.Second).Prepare("")
	if err != nil {
		t.Fatal(err)
	}
	r, retry := c.Receivers["default"], c.Flows["default"].Retry
	check(t, "target", r.Target(), nil, "POST https://[redacted]@erp/{{.id}}?[redacted]")
	if _, static := r.HTTP.URL.Static(); !static || retry.Attempts != 3 || retry.Delay != time.Second {
		t.Errorf("got static %v and %+v", static, retry)
	}
	if secrets := c.Secrets(); !slices.Contains(secrets, "url-secret") || !slices.Contains(secrets, "query-secret") {
		t.Errorf("got the secrets %q", secrets)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	file := contents(t, everyKey)
	wide := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(file)
		return text
	}
	want := summary(loaded(t, file, everyVariable...))
	for name, variant := range map[string]string{
		"BOM":       "\uFEFF" + file,
		"CRLF":      strings.ReplaceAll(file, "\n", "  \r\n\r\n"),
		"UTF-16LE":  wide(unicode.LittleEndian),
		"UTF-16BE":  wide(unicode.BigEndian),
		"documents": "---\n" + file + "---\n",
	} {
		check(t, name, summary(loaded(t, variant, everyVariable...)), nil, want)
	}
}

func TestVariablesStayText(t *testing.T) {
	const value = `{{ .id }}"\(.id) ${V}`
	c := loaded(t, receiverWith(`http: {url: "https://erp/", headers: {A: "${V}", B: '{{ "${V}" }}'}}, map: '["${V}", ${V}, ${N} + 1]', rate: "${N}/s", timeout: "${T:-}"`), "V", value, "N", "5")
	r := c.Receivers["erp"]
	for name, template := range r.HTTP.Headers {
		got, err := template.Header(message(order))
		check(t, name, got, err, value)
	}
	body, _, err := r.Body(message(order))
	check(t, "map", string(body), err, fmt.Sprintf("[%q,%[1]q,6]", value))
	if r.Rate.Count != 5 || r.Timeout != 20*time.Second {
		t.Errorf("got the rate %v and the timeout %v", r.Rate, r.Timeout)
	}
}

func TestPrepareCopiesAndFollowsTheNamespace(t *testing.T) {
	build := func() *Config {
		return &Config{
			Receivers: map[string]*Receiver{"go": {Handler: true, Map: Expression(".id")}},
			Flows: map[string]*Flow{
				"a": {Subjects: []string{"a"}, To: []string{"go"}, Retry: Retry{Schedule: []time.Duration{time.Second}}, Notify: []Notify{{Events: []EventType{"RETRY"}, To: "go"}}},
				"b": {Subjects: []string{"acme.escalated.a.>"}, To: []string{"go"}},
			},
		}
	}
	given := build()
	c := given
	for _, step := range [][2]string{{"", "redrive  "}, {"acme", "acme ACME_ESCALATIONS new"}, {"acme", "acme ACME_ESCALATIONS new"}, {"other", "other  "}} {
		var err error
		if c, err = c.Prepare(step[0]); err != nil {
			t.Fatal(err)
		}
		b := c.Flows["b"]
		check(t, step[0], fmt.Sprint(b.Store.Bucket, " ", b.Stream, " ", b.Start), nil, step[1])
	}
	if !reflect.DeepEqual(given, build()) {
		t.Error("Prepare changed its receiver")
	}
}

func TestStructsAreValidatedLikeFiles(t *testing.T) {
	_, err := (&Config{
		Receivers: map[string]*Receiver{"erp": nil},
		Flows:     map[string]*Flow{"orders": {Subjects: []string{"a"}, To: []string{"erp"}, Concurrency: -1}},
	}).Prepare("")
	check(t, "problems", fmt.Sprint(err), nil, "receivers.erp: does not say where to send; add http, nats, email or handler\n"+
		"flows.orders.concurrency: -1 is out of range; use a number from 1 to 65536")
}

func TestLoadReadsTheFileAndTheEnvironment(t *testing.T) {
	t.Setenv("RETRY_DELAY", "3ms")
	c, err := LoadIn("examples/http-retry.yaml", "acme")
	if err != nil || c.Flows["orders"].Retry.Delay != 3*time.Millisecond || c.Flows["orders"].Store.Bucket != "acme" {
		t.Errorf("got %+v, %v", c, err)
	}
	if _, err := Load("examples/absent.yaml"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v for a file that does not exist", err)
	}
}
