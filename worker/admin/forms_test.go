package admin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/store"
)

func TestGroupsAreBoundedAndLoseNoEntry(t *testing.T) {
	g, total := groups{}, 0
	for n := range 3 * maxGroups {
		g.add(&store.Entry{Error: fmt.Sprintf("%c", 'À'+n), CustomStatus: fmt.Sprint(n)})
	}
	for _, group := range g {
		total += group.Count
	}
	if len(g) != 2*maxGroups+1 || total != 3*maxGroups {
		t.Errorf("%d groups hold %d entries", len(g), total)
	}
}

func TestMaskDigits(t *testing.T) {
	for text, want := range map[string]string{
		"order 4711 at 10.0.0.1:80":    "order # at #.#.#.#:#",
		"x" + strings.Repeat("é", 500): "x" + strings.Repeat("é", 149),
	} {
		if got := maskDigits(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormsOfTime(t *testing.T) {
	now := time.Date(2027, 1, 9, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2h":                        "2027-01-09T09:00:00Z",
		"3D":                        "2027-01-06T11:00:00Z",
		"2027-01-02":                "2027-01-01T23:00:00Z",
		"2027-01-02 15:04":          "2027-01-02T14:04:00Z",
		"2027-01-02t15:04:05.5z":    "2027-01-02T15:04:05.5Z",
		"2027-01-02T15:04:05-05:00": "2027-01-02T20:04:05Z",
	} {
		got, err := parseTime(text, now)
		if err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"-2h", "2", "2027-02-30", "0001-01-01T00:00:00Z", "today"} {
		if got, err := parseTime(text, now); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
