package flows

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

func checkForms[T any](t *testing.T, parse func(string) (T, error), right map[string]string, wrong ...string) {
	t.Helper()
	for text, want := range right {
		got, err := parse(text)
		check(t, text, fmt.Sprint(got), err, want)
	}
	for _, text := range wrong {
		got, err := parse(text)
		check(t, text, fmt.Sprint(got), err, "error: "+strconv.Quote(text))
	}
}

func TestDurations(t *testing.T) {
	checkForms(t, ParseDuration,
		map[string]string{"500ms": "500ms", " 5 S": "5s", "1h 30m": "1h30m0s", "2d": "48h0m0s", "1.5D": "36h0m0s", "1d12h": "36h0m0s", "0": "0s"},
		"", "5", "d", "-5s", "1d-1h", "1d5", "1 5s", "5 minutes", "1,5s", "999999999d")
}

func TestSizes(t *testing.T) {
	checkForms(t, parseSize,
		map[string]string{"1024": "1024", "10GiB": "10737418240", "500 mb": "500000000", "1.5Ki": "1536", "4.35kB": "4350"},
		"", "0", "-1", "1.5", "GiB", "1,5GB", "10iB", "99999999TiB")
}

func TestRates(t *testing.T) {
	checkForms(t, parseRate,
		map[string]string{"100/s": "100/s", "10 / 10M": "10/10m", "5/1d": "5/d", "1/500ms": "1/500ms"},
		"", "100", "0/s", "1.5/s", "/s", "5/", "5/0s", "5/-1s")
}

func TestStatuses(t *testing.T) {
	checkForms(t, parseStatus,
		map[string]string{"503": "503", "5XX": "5xx", "500 - 504": "500-504", "400-499": "4xx"},
		"", "200", "3xx", "600", "504-500", "50x", "500,503")
}

// fuzzForm checks that whatever is read is valid, and is read the same once written.
func fuzzForm[T comparable](f *testing.F, parse func(string) (T, error), write func(T) string, valid func(T) bool, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := parse(text)
		if err != nil {
			return
		}
		if again, err := parse(write(value)); err != nil || again != value || !valid(value) {
			t.Fatalf("%q is %v, then %v, %v", text, value, again, err)
		}
	})
}

func FuzzDuration(f *testing.F) {
	fuzzForm(f, ParseDuration, FormatDuration, func(d time.Duration) bool { return d >= 0 }, "5s", "1.5d2h", "106751d")
}

func FuzzSize(f *testing.F) {
	fuzzForm(f, parseSize, func(n int64) string { return fmt.Sprint(n) }, func(n int64) bool { return n > 0 }, "10GiB", "1.5 kb", "9223372036854775807")
}

func FuzzRate(f *testing.F) {
	fuzzForm(f, parseRate, Rate.String, func(r Rate) bool { return r.Count > 0 && r.Per > 0 }, "100/s", "10/10m", "1/.5d")
}

func FuzzStatus(f *testing.F) {
	fuzzForm(f, parseStatus, StatusRange.String, func(s StatusRange) bool { return s.From >= 400 && s.To < 600 }, "503", "5xx", "500-504")
}

func TestExpansion(t *testing.T) {
	env := variables("A", "a", "EMPTY", "", "NESTED", "${A}")
	for text, want := range map[string]string{
		"${A}/${A:-b}/${B:-b}":     "a/a/b",
		"[${EMPTY}${EMPTY:-b}]":    "[b]",
		"$A $$ ${} ${1} ${A $${A}": "$A $$ ${} ${1} ${A $a",
		"${NESTED}":                "${A}",
		"${B:-${C:-${A}}}":         "a",
		"${A:-${UNSET}}":           "a",
		"${B:-/{{ .id }}}!":        "/{{ .id }}!",
		"${B}":                     "error: B is not set",
		"${B:-open":                "error: closing }",
	} {
		got, problems := expand(text, env)
		check(t, text, got.text(), errors.Join(problems...), want)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("a${V}b${U:-{c}}", `{{ .id }}"\(${V})`)
	f.Add(`{{ "\${V}" + ${V} }}`, `(.raw)" }}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		got, problems := expand(text, variables("V", value))
		if !strings.Contains(text, "${") && got.text() != text {
			t.Fatalf("%q became %q", text, got.text())
		}
		// What a variable holds has no say in how many expressions there are.
		plain, _ := expand(text, variables("V", "v"))
		a, errA := splitTemplate(got)
		b, errB := splitTemplate(plain)
		if len(problems) == 0 && value != "" && errA == nil && (errB != nil || len(a.exprs) != len(b.exprs)) {
			t.Fatalf("%q in %q changed the template", value, text)
		}
	})
}
