package testbed

import (
	"net/http"
	"slices"
	"time"
)

// Status answers every call with one code.
func Status(code int) Script { return func(Call) Reply { return Reply{Status: code} } }

// FailFirst answers a message's first n attempts with code, and later ones with 200.
func FailFirst(n, code int) Script {
	return func(c Call) Reply {
		if c.Attempt <= n {
			return Reply{Status: code}
		}
		return Reply{}
	}
}

// Hang never answers.
func Hang(c Call) Reply {
	<-c.Done()
	return Reply{Status: http.StatusGatewayTimeout}
}

// Slow answers 200 after d.
func Slow(d time.Duration) Script {
	return func(c Call) Reply {
		select {
		case <-time.After(d):
		case <-c.Done():
		}
		return Reply{}
	}
}

// Gate answers 200 once open is closed, or once for each value sent on it.
func Gate(open <-chan struct{}) Script {
	return func(c Call) Reply {
		select {
		case <-open:
		case <-c.Done():
		}
		return Reply{}
	}
}

// Reject answers calls with one of these bodies with code, and others with 200.
func Reject(code int, bodies ...string) Script {
	return func(c Call) Reply {
		if slices.Contains(bodies, c.Body) {
			return Reply{Status: code}
		}
		return Reply{}
	}
}
