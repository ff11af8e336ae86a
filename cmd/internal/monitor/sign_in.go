package monitor

import (
	"crypto/hmac"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// tryToken compares digests, so that its time tells nothing, not even a length.
// Blanks around a token do not count, since a header cannot carry them.
func (m *Monitor) tryToken(r *http.Request, text string) guess {
	if text = strings.TrimSpace(text); text == "" {
		return guessNone
	}
	return m.tokenGuesses.try(r, func() bool {
		return hmac.Equal([]byte(m.sign(text)), []byte(m.sign(m.token())))
	})
}

func (m *Monitor) token() string { return strings.TrimSpace(m.options.Token.Reveal()) }

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// serveBearer passes on a request with the token in its header.
func (m *Monitor) serveBearer(w http.ResponseWriter, r *http.Request) {
	switch g := m.tryToken(r, bearerToken(r)); {
	case g == guessRight:
		m.mux.ServeHTTP(w, r)
	case r.Method == http.MethodGet:
		challenge(w, r, g, self(r))
	default:
		challenge(w, r, g, "")
	}
}

func (m *Monitor) signIn(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(w, r)
	if err != nil {
		deny(w, r, statusOf(r, err), err.Error())
		return
	}
	if g := m.tryToken(r, form.Get("token")); g != guessRight {
		challenge(w, r, g, form.Get("next"))
		return
	}
	m.setCookie(w, r, m.newSession(time.Now().Add(sessionLife)), sessionLife)
	redirect(w, r, form.Get("next"))
}

type signInView struct {
	Root, Next     string
	Style          template.CSS
	Wrong, Refused bool
}

// challenge asks for the token. The browser goes to next once it is given.
func challenge(w http.ResponseWriter, r *http.Request, g guess, next string) {
	status, text := http.StatusUnauthorized, "give the value of REDRIVE_HTTP_TOKEN in the header Authorization: Bearer"
	w.Header().Set("WWW-Authenticate", `Bearer realm="redrive"`)
	if g == guessRefused {
		status, text = http.StatusTooManyRequests, "too many wrong tokens came from this address, so this one was not checked; try again in a moment"
		w.Header().Set("Retry-After", strconv.Itoa(int(guessInterval.Seconds())))
	}
	view := signInView{Root: root(r), Next: next, Style: template.CSS(style), Wrong: g == guessWrong, Refused: g == guessRefused}
	if isAPI(r) || writePage(w, status, "sign-in", view) != nil {
		deny(w, r, status, text)
	}
}

func (m *Monitor) signOut(w http.ResponseWriter, r *http.Request) error {
	m.setCookie(w, r, "", -time.Second)
	return home(w, r)
}

func home(w http.ResponseWriter, r *http.Request) error {
	redirect(w, r, "")
	return nil
}
