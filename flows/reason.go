package flows

import (
	"regexp"
	"slices"
	"strings"
)

// Reason is the short, fixed name of why an attempt failed. Beside the
// constants there are http_<code>, service_<code> and smtp_<code>.
type Reason string

// The reasons that carry no code.
const (
	ReasonConnection  Reason = "connection"
	ReasonTimeout     Reason = "timeout"
	ReasonRejected    Reason = "rejected"
	ReasonHandler     Reason = "handler"
	ReasonPanic       Reason = "panic"
	ReasonCrash       Reason = "crash"
	ReasonExpression  Reason = "expression"
	ReasonNoReceiver  Reason = "no_receiver"
	ReasonTooLarge    Reason = "too_large"
	ReasonAckNegative Reason = "ack_negative"
	ReasonAckTimeout  Reason = "ack_timeout"
)

var codedReason = regexp.MustCompile(`^((http|smtp)_[1-9](\d\d|xx)|service_(\d+|\dxx))$`)

// Reasons lists examples of the reasons that carry a code, and all that do not.
func Reasons() []Reason {
	return []Reason{
		"http_404", "http_5xx", "service_500", "smtp_550", ReasonConnection, ReasonTimeout, ReasonRejected, ReasonHandler,
		ReasonPanic, ReasonCrash, ReasonExpression, ReasonNoReceiver, ReasonTooLarge, ReasonAckNegative, ReasonAckTimeout,
	}
}

// ParseReason reads a reason, or a class such as http_5xx, in any letter case.
func ParseReason(text string) (_ Reason, ok bool) {
	r := Reason(strings.ToLower(strings.TrimSpace(text)))
	return r, codedReason.MatchString(string(r)) || slices.Contains(Reasons(), r)
}

// Covers reports whether r is that reason, or its class.
func (r Reason) Covers(reason Reason) bool {
	class, isClass := strings.CutSuffix(string(r), "xx")
	return r == reason || isClass && len(r) == len(reason) && strings.HasPrefix(string(reason), class)
}
