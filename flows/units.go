package flows

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	daysForm = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)
	sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$`)
	// unitGap is a space after a digit or a unit, but not between two digits.
	unitGap = regexp.MustCompile(`(\d) +(\pL)|(\pL) +(\d)`)
)

// ParseDuration reads a Go duration, which may begin with days, as in 1d12h.
// Units are read in any letter case. A negative duration is an error.
func ParseDuration(text string) (time.Duration, error) {
	rest := unitGap.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1$2$3$4")
	var days float64
	if m := daysForm.FindStringSubmatch(rest); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64)
		rest = "0s" + m[2]
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || days*float64(day)+float64(d) >= math.MaxInt64-float64(time.Second) {
		return 0, fmt.Errorf("%q is not a duration; write a number and a unit, such as 500ms, 30s, 5m, 1h30m or 2d", text)
	}
	return time.Duration(days*float64(day)) + d, nil
}

// FormatDuration writes a duration as the flow file does: 5m, not 5m0s.
func FormatDuration(d time.Duration) string {
	switch {
	case d >= day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d >= day:
		return fmt.Sprintf("%dd%s", d/day, FormatDuration(d%day))
	case d >= time.Hour && d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d >= time.Minute && d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}

// parseSize reads bytes: 1024, 500MB (powers of 1000) or 10GiB (powers of 1024).
func parseSize(text string) (int64, error) {
	if m := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		size, _ := strconv.ParseFloat(m[1], 64)
		whole := m[2] != "" || size == math.Trunc(size)
		if m[2] != "" {
			base := map[string]float64{"": 1000, "i": 1024}[m[3]]
			size *= math.Pow(base, float64(strings.Index("kmgt", m[2])+1))
		}
		if whole && size >= 1 && size < math.MaxInt64 {
			return int64(math.Round(size)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size; write bytes above zero, or a number and a unit, such as 500MB or 10GiB", text)
}

// parseRate reads 100/s or 10/10m.
func parseRate(text string) (Rate, error) {
	count, period, _ := strings.Cut(text, "/")
	if period = strings.TrimSpace(period); strings.IndexAny(period, "0123456789.") != 0 {
		period = "1" + period
	}
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	per, periodErr := ParseDuration(period)
	if countErr != nil || periodErr != nil || n < 1 || per == 0 {
		return Rate{}, fmt.Errorf("%q is not a rate; write a whole count above zero per period, such as 100/s or 10/5m", text)
	}
	return Rate{Count: n, Per: per}, nil
}

// String gives the form of the flow file, and nothing for no limit.
func (r Rate) String() string {
	if r == (Rate{}) {
		return ""
	}
	period := FormatDuration(r.Per)
	if len(period) == 2 {
		period = strings.TrimPrefix(period, "1")
	}
	return fmt.Sprintf("%d/%s", r.Count, period)
}
