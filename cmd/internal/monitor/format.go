package monitor

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/admin"
)

var templateFuncs = template.FuncMap{
	"count":    grouped[int],
	"sum":      grouped[uint64],
	"short":    short,
	"plural":   plural,
	"bytes":    byteSize,
	"clip":     clip,
	"ago":      func(t time.Time) string { return relative(time.Since(t)) },
	"duration": func(d time.Duration) string { return flows.FormatDuration(d.Round(time.Millisecond)) },
	"stage":    func(s admin.Stage) string { return stageNames[s] },
	"payload":  func(text string) *payloadView { return showPayload([]byte(text)) },
	"segment":  url.PathEscape,
	"join":     strings.Join,
	"total":    totalOf,
}

// grouped writes 1234567 as 1,234,567.
func grouped[N int | uint64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// short writes a round number for an axis.
func short(n uint64) string {
	value, unit := float64(n), 0
	for ; value >= 1000 && unit < 3; unit++ {
		value /= 1000
	}
	return fmt.Sprint(value) + []string{"", "k", "M", "G"}[unit]
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return grouped(n) + " " + many
}

func byteSize(n int) string {
	size, unit := float64(n)/(1<<10), "KiB"
	switch {
	case n < 1<<10:
		return plural(n, "byte", "bytes")
	case n >= 1<<20:
		size, unit = size/(1<<10), "MiB"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + unit
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func relative(age time.Duration) string {
	form := "%d %s ago"
	if age < 0 {
		form, age = "in %d %s", -age
	}
	switch {
	case age < time.Second:
		return "just now"
	case age < time.Minute:
		return fmt.Sprintf(form, age/time.Second, "s")
	case age < time.Hour:
		return fmt.Sprintf(form, age/time.Minute, "min")
	case age < 48*time.Hour:
		return fmt.Sprintf(form, age/time.Hour, "h")
	}
	return fmt.Sprintf(form, age/(24*time.Hour), "days")
}
