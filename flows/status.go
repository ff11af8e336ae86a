package flows

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// StatusRange is the HTTP or service codes from From to To, both included.
type StatusRange struct {
	From, To int
}

var statusForm = regexp.MustCompile(`^(?:([45])xx|(\d{3})(?: *- *(\d{3}))?)$`)

// parseStatus reads 503, 5xx or 500-504.
func parseStatus(text string) (StatusRange, error) {
	var s StatusRange
	if m := statusForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); m != nil {
		class, _ := strconv.Atoi(m[1])
		s.From, _ = strconv.Atoi(m[2])
		s.To, _ = strconv.Atoi(m[3])
		switch {
		case class != 0:
			s = StatusRange{class * 100, class*100 + 99}
		case m[3] == "":
			s.To = s.From
		}
	}
	if !s.valid() {
		return StatusRange{}, notAStatus(text)
	}
	return s, nil
}

func notAStatus(text string) error {
	return fmt.Errorf("%q is not a status to retry; use a code from 400 to 599, a class such as 5xx or a range such as 500-504", text)
}

func (s StatusRange) valid() bool { return 400 <= s.From && s.From <= s.To && s.To <= 599 }

func (s StatusRange) contains(code int) bool { return s.From <= code && code <= s.To }

// String gives the form of the flow file.
func (s StatusRange) String() string {
	switch {
	case s.From == s.To:
		return strconv.Itoa(s.From)
	case s.From%100 == 0 && s.To == s.From+99:
		return strconv.Itoa(s.From/100) + "xx"
	}
	return fmt.Sprintf("%d-%d", s.From, s.To)
}
