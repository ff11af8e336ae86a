package monitor

import (
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A client may be wrong guessBurst times, and then once in each guessInterval.
const (
	guessBurst    = 20
	guessInterval = time.Second
	// maxGuessers bounds both the memory and the guesses of someone with many addresses.
	maxGuessers = 1000
)

// guess is what came of showing a credential.
type guess int

const (
	guessNone guess = iota
	guessRight
	guessWrong
	// guessRefused means that the credential was not looked at. To let a right one
	// pass meanwhile would tell a guesser all that it wants to know.
	guessRefused
)

// guessLimit bounds wrong guesses by client. Its zero value is ready to use.
type guessLimit struct {
	mu sync.Mutex
	// wrong has the clients that have used some of their allowance. Past
	// maxGuessers, further ones share that of the zero address.
	wrong map[netip.Addr]*rate.Limiter
}

// try asks isRight unless the client has no guess left. Only a wrong one counts.
func (l *guessLimit) try(r *http.Request, isRight func() bool) guess {
	l.mu.Lock()
	defer l.mu.Unlock()
	client := l.account(clientOf(r))
	allowance := l.wrong[client]
	switch {
	case allowance != nil && allowance.Tokens() < 1:
		return guessRefused
	case isRight():
		return guessRight
	case allowance == nil:
		allowance = rate.NewLimiter(rate.Every(guessInterval), guessBurst)
		l.wrong[client] = allowance
	}
	allowance.Allow()
	return guessWrong
}

func (l *guessLimit) account(client netip.Addr) netip.Addr {
	if l.wrong == nil {
		l.wrong = map[netip.Addr]*rate.Limiter{}
	}
	if len(l.wrong) >= maxGuessers {
		maps.DeleteFunc(l.wrong, func(_ netip.Addr, allowance *rate.Limiter) bool { return allowance.Tokens() >= guessBurst })
	}
	if len(l.wrong) >= maxGuessers && l.wrong[client] == nil {
		return netip.Addr{}
	}
	return client
}

// clientOf is the peer's address, or with IPv6 its /64, which one host can have to
// itself. It heeds no forwarding header, since a guesser can write those.
func clientOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // all unreadable ones are one client
	if address := peer.Addr().Unmap(); address.Is4() {
		return address
	}
	return netip.PrefixFrom(peer.Addr(), 64).Masked().Addr()
}
