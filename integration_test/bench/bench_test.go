//go:build linux

package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestBodiesAreWellFormedAndExact(t *testing.T) {
	for _, size := range []int{100, 512, 4 * kib, 900 * kib} {
		asJSON, asXML := order(size, false), order(size, true)
		stamp(asJSON, 7, time.Now())
		stamp(asXML, 7, time.Now())
		if len(asJSON) != size || !json.Valid(asJSON) {
			t.Errorf("JSON of %d bytes: %.200s", size, asJSON)
		}
		if err := xml.Unmarshal(asXML, new(struct{})); err != nil || len(asXML) != size {
			t.Errorf("XML of %d bytes: %v: %.200s", size, err, asXML)
		}
	}
}

func TestLedgerNoticesABrokenRun(t *testing.T) {
	for name, c := range map[string]struct {
		plan          plan
		arrivals      []int
		done, repeats int
		fault         string
	}{
		"keys interleave": {plan{Keys: 2}, []int{1, 0, 2, 3}, 4, 0, ""},
		"out of order":    {plan{Keys: 2}, []int{2, 0, 1, 3}, 4, 0, "2 came before 0"},
		"repeat":          {plan{}, []int{0, 1, 1, 2}, 3, 1, ""},
		"unknown":         {plan{}, []int{4}, 0, 0, "none that was published"},
		"not retried":     {plan{FailEvery: 2}, []int{0, 1, 2, 3}, 2, 0, ""},
		"early retry":     {plan{FailEvery: 2, RetryDelay: time.Hour}, []int{0, 0}, 1, 0, "early"},
		"parked returns":  {plan{Parked: 1}, []int{0, 0}, 0, 1, ""},
	} {
		c.plan.Messages = 4
		l := newLedger(c.plan.scaled(1))
		for _, n := range c.arrivals {
			body := order(l.Size, false)
			stamp(body, n, time.Now())
			l.arrive(0, body)
		}
		got := l.read()
		if got.Done != c.done || got.Repeats != c.repeats || !strings.Contains(got.Fault, c.fault) || c.fault == "" && got.Fault != "" {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestDocKeepsTheRowsThatWereNotRun(t *testing.T) {
	const before, after = "before\n<!-- results -->\n", "<!-- /results -->\nafter\n"
	path := filepath.Join(t.TempDir(), "doc.md")
	if err := os.WriteFile(path, []byte(before+after), 0o600); err != nil {
		t.Fatal(err)
	}
	line := func(r row, rate float64) string {
		return r.line(results{r.ours: {{r.metric: rate}}, r.base: {{r.metric: 1000}}}, 1)
	}
	a, b := rows[0], rows[1]
	for _, fresh := range []map[string]string{{a.name: line(a, 1), b.name: line(b, 2)}, {a.name: line(a, 43_210)}} {
		if err := resultSheet().update(path, fresh); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(path)
	want := before + resultSheet().table(map[string]string{a.name: line(a, 43_210), b.name: line(b, 2)}) + after
	if string(got) != want || !strings.Contains(want, "| 43,200/s |") || !strings.Contains(want, "| met |") || !strings.Contains(want, "missed") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
