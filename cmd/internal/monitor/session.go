package monitor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const sessionLife = 12 * time.Hour

// sign keys a digest with the token. So a session is good at every replica, does
// not reveal the token, and ends when the token changes.
func (m *Monitor) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(m.options.Token.Reveal()))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// isToken compares digests, so that its time tells nothing, not even a length.
func (m *Monitor) isToken(text string) bool {
	return hmac.Equal([]byte(m.sign(strings.TrimSpace(text))), []byte(m.sign(m.options.Token.Reveal())))
}

func (m *Monitor) session(until time.Time) string {
	end := strconv.FormatInt(until.Unix(), 10)
	return end + "." + m.sign("session until "+end)
}

func (m *Monitor) cookieName() string { return m.options.Namespace + "_session" }

func (m *Monitor) admits(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && m.isToken(token) {
		return true
	}
	cookie, err := r.Cookie(m.cookieName())
	if err != nil {
		return false
	}
	end, _, _ := strings.Cut(cookie.Value, ".")
	seconds, _ := strconv.ParseInt(end, 10, 64) // anything else has ended long ago
	until := time.Unix(seconds, 0)
	return time.Now().Before(until) && hmac.Equal([]byte(cookie.Value), []byte(m.session(until)))
}

type signInView struct {
	Root, Next string
	Style      template.CSS
	Wrong      bool
}

// challenge asks for the token. The browser goes to next once it is given.
func (m *Monitor) challenge(w http.ResponseWriter, r *http.Request, next string, wrong bool) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="redrive"`)
	if !wrong && r.Method != http.MethodGet {
		next = ""
	}
	view := signInView{Root: root(r), Next: next, Style: template.CSS(style), Wrong: wrong}
	if isAPI(r) || writePage(w, http.StatusUnauthorized, "sign-in", view) != nil {
		deny(w, r, http.StatusUnauthorized, "give the value of REDRIVE_HTTP_TOKEN in the header Authorization: Bearer")
	}
}

func (m *Monitor) signIn(w http.ResponseWriter, r *http.Request) {
	form, err := readForm(w, r)
	switch {
	case err != nil:
		deny(w, r, statusOf(r, err), err.Error())
	case !m.isToken(form.Get("token")):
		m.challenge(w, r, form.Get("next"), true)
	default:
		m.setCookie(w, r, m.session(time.Now().Add(sessionLife)), sessionLife)
		redirect(w, r, form.Get("next"))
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

// setCookie uses Lax, so that a link in a mail opens without another sign-in.
func (m *Monitor) setCookie(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: m.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
