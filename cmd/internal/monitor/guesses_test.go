package monitor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// guarded is a monitor that answers 204 to whoever passes its guards. The tests
// call it directly, and on synctest's clock.
func guarded(token flows.Secret) *Monitor {
	m := &Monitor{options: Options{Token: token, Namespace: "redrive"}, mux: http.NewServeMux()}
	m.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	return m
}

func ask(m *Monitor, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, r)
	return w
}

func withBearer(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/api/entries", nil)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func withForm(token string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/sign-in", strings.NewReader("token="+token))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func withSession(value string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.AddCookie(&http.Cookie{Name: "redrive_session", Value: value})
	return r
}

func TestWrongTokensAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := guarded("right")
		for range 2 * guessBurst {
			testbed.Equal(t, "the token", ask(m, withBearer("right")).Code, 204)
			testbed.Equal(t, "no token", ask(m, withBearer("")).Code, 401)
		}
		for range guessBurst / 2 {
			testbed.Equal(t, "a wrong header", ask(m, withBearer("wrong")).Code, 401)
			testbed.Contains(t, "a wrong form", ask(m, withForm("wrong")).Body.String(), "That is not the token")
		}
		for _, r := range []*http.Request{withBearer("wrong"), withBearer("right"), withForm("wrong"), withForm("right")} {
			w := ask(m, r)
			testbed.Equal(t, "past the limit", w.Code, 429)
			testbed.Equal(t, "Retry-After", w.Header().Get("Retry-After"), "1")
			testbed.Contains(t, "the answer", w.Body.String(), "many wrong tokens")
		}
		<-time.After(guessInterval)
		testbed.Equal(t, "signing in later", ask(m, withForm("right")).Code, 303)
		testbed.Equal(t, "a later guess", ask(m, withBearer("wrong")).Code, 401)
		testbed.Equal(t, "the guess after it", ask(m, withBearer("wrong")).Code, 429)
	})
}

func TestTheLimitIsByClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := guarded("right")
		from := func(peer, token string) int {
			r := withBearer(token)
			r.RemoteAddr = peer
			return ask(m, r).Code
		}
		for range guessBurst {
			from("192.0.2.1:1", "wrong")
			from("[2001:db8::1]:1", "wrong")
		}
		for peer, want := range map[string]int{
			"192.0.2.1:2": 429, "[::ffff:192.0.2.1]:1": 429, "192.0.2.2:1": 204, "[2001:db8::2]:1": 429, "[2001:db8:0:1::1]:1": 204,
		} {
			testbed.Equal(t, peer, from(peer, "right"), want)
		}
	})
}

func TestGuessesLockOutNoSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, other, soon := guarded("right"), guarded("right"), time.Now().Add(time.Hour)
		own, visiting := m.newSession(soon), other.newSession(soon)
		for range guessBurst {
			ask(m, withBearer("wrong"))
		}
		testbed.Equal(t, "another replica's session", ask(m, withSession(visiting)).Code, 204)

		for range guessBurst {
			ask(m, withSession(guarded("wrong").newSession(soon)))
		}
		testbed.Equal(t, "its own session", ask(m, withSession(own)).Code, 204)
		testbed.Equal(t, "a session that it has seen", ask(m, withSession(visiting)).Code, 204)
		testbed.Equal(t, "a guess in a cookie, past the limit", ask(m, withSession(other.newSession(soon))).Code, 401)
	})
}

func TestManyGuessersShareAnAllowanceOnlyPastTheBound(t *testing.T) {
	var l guessLimit
	from := func(i int) *http.Request { return &http.Request{RemoteAddr: fmt.Sprintf("[2001:db8:%x::1]:80", i)} }
	exhaust := func(i int) {
		for l.try(from(i), func() bool { return false }) != guessRefused {
			continue
		}
	}
	for i := range maxGuessers - 1 {
		exhaust(i)
	}
	if got := l.try(from(maxGuessers), func() bool { return true }); got != guessRight {
		t.Errorf("a right token from another address gave %v", got)
	}
	for i := range maxGuessers {
		exhaust(maxGuessers + i)
	}
	if len(l.wrong) > maxGuessers+1 {
		t.Errorf("it remembers %d clients", len(l.wrong))
	}
}
