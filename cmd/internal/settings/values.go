package settings

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// Off is the address that switches a listener off.
const Off = "off"

// text is a variable as it is written. Every variable is read as text and
// parsed afterwards, because envconfig stops at the first bad value and quotes
// it. An empty variable counts as unset, which is how Compose passes one on.
type text string

// Decode drops the blanks and line ends that env files leave around a value.
func (t *text) Decode(value string) error {
	*t = text(strings.TrimSpace(value))
	return nil
}

func (t text) or(fallback string) string {
	if t == "" {
		return fallback
	}
	return string(t)
}

// secret drops only a line end: a blank can be part of a password.
func secret(value string) flows.Secret { return flows.Secret(strings.TrimRight(value, "\r\n")) }

// problems collects what is wrong, so that one start reports all of it.
type problems []error

func (p *problems) addf(name, format string, args ...any) {
	*p = append(*p, fmt.Errorf("%s: %s", name, fmt.Sprintf(format, args...)))
}

func (p *problems) err() error { return errors.Join(*p...) }

// number reads a whole number from 1 to most. Unset gives zero.
func (p *problems) number(name string, value text, most int) int {
	if value == "" {
		return 0
	}
	n, err := strconv.Atoi(string(value))
	if err != nil || n < 1 || n > most {
		p.addf(name, "%q is not a whole number from 1 to %d", value, most)
		return 0
	}
	return n
}

// duration reads a duration above zero.
func (p *problems) duration(name string, value text, fallback time.Duration) time.Duration {
	if value == "" {
		return fallback
	}
	d, err := flows.ParseDuration(string(value))
	if err != nil || d == 0 {
		p.addf(name, "%q is not a duration above zero, such as 500ms, 30s or 5m", value)
		return fallback
	}
	return d
}

// address reads host:port or Off.
func (p *problems) address(name string, value text, fallback string) string {
	addr := value.or(fallback)
	if strings.EqualFold(addr, Off) {
		return Off
	}
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.Contains(addr, "@") {
		p.addf(name, "must be host:port, such as %s, or %s", fallback, Off)
		return fallback
	}
	return addr
}

type variable struct{ name, value string }

// setOf returns the names of the variables that have a value.
func setOf(variables ...variable) (names []string) {
	for _, v := range variables {
		if v.value != "" {
			names = append(names, v.name)
		}
	}
	return names
}
