package monitor

import (
	"hash/crc32"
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
	// Clients share these by hash, which bounds both the memory and the guesses
	// of someone with many addresses.
	allowances [256]*rate.Limiter
}

// try asks isRight unless the client has no guess left. Only a wrong one counts.
func (l *guessLimit) try(r *http.Request, isRight func() bool) guess {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := int(crc32.ChecksumIEEE(clientOf(r).AsSlice()) % uint32(len(l.allowances)))
	if l.allowances[i] == nil {
		l.allowances[i] = rate.NewLimiter(rate.Every(guessInterval), guessBurst)
	}
	switch allowance := l.allowances[i]; {
	case allowance.Tokens() < 1:
		return guessRefused
	case isRight():
		return guessRight
	default:
		allowance.Allow()
		return guessWrong
	}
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
