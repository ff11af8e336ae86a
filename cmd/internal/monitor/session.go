package monitor

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const sessionLife = 12 * time.Hour

// sign keys a digest with the token. So a session is good at every replica, does
// not reveal the token, and ends when the token changes.
func (m *Monitor) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(m.token()))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// newSession gives a cookie's value. Its random part keeps anyone from making a
// known session out of a guess at the token.
func (m *Monitor) newSession(until time.Time) string {
	value := m.sealed(strconv.FormatInt(until.Unix(), 10) + "-" + rand.Text())
	m.sessions.add(value, until)
	return value
}

func (m *Monitor) sealed(claim string) string { return claim + "." + m.sign("session until "+claim) }

// hasSession limits the cookies that it does not know, because each can be made
// from a guess at the token. Wrong tokens do not count against that limit.
func (m *Monitor) hasSession(r *http.Request) bool {
	cookie, err := r.Cookie(m.cookieName())
	if err != nil {
		return false
	}
	claim, _, _ := strings.Cut(cookie.Value, ".")
	end, _, _ := strings.Cut(claim, "-")
	seconds, _ := strconv.ParseInt(end, 10, 64) // anything else has ended long ago
	until := time.Unix(seconds, 0)
	isSealed := func() bool { return hmac.Equal([]byte(cookie.Value), []byte(m.sealed(claim))) }
	switch {
	case !time.Now().Before(until):
		return false
	case m.sessions.has(cookie.Value):
		return true
	case m.cookieGuesses.try(r, isSealed) != guessRight:
		return false
	}
	m.sessions.add(cookie.Value, until)
	return true
}

func (m *Monitor) cookieName() string { return m.options.Namespace + "_session" }

// setCookie uses Lax, so that a link in a mail opens without another sign-in.
func (m *Monitor) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: m.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

// knownSessions holds the sessions that this replica has made or checked, and
// that no limit can therefore lock out. Its zero value is ready to use.
type knownSessions struct {
	mu sync.Mutex
	// ends is keyed by digest, so that the time of a look-up tells nothing.
	ends map[string]time.Time
}

func (k *knownSessions) has(value string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, known := k.ends[digest([]byte(value))]
	return known
}

func (k *knownSessions) add(value string, until time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ends == nil {
		k.ends = map[string]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(k.ends, func(_ string, end time.Time) bool { return end.Before(now) })
	k.ends[digest([]byte(value))] = until
}
