package monitor

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// glancePatience is how long a page waits for the counts in its header.
const glancePatience = 150 * time.Millisecond

var (
	style = embedded("static/monitor.css")
	// edition makes a browser fetch the static files again after an upgrade.
	edition   = digest(slices.Concat(style, embedded("static/monitor.js")))[:10]
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(templateFuncs).ParseFS(files, "templates/*.html"))
	})
)

func embedded(name string) []byte {
	data, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the files are part of the program
	}
	return data
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// page is a view and what surrounds it.
type page struct {
	// status is 200 if zero.
	status   int
	template string
	Title    string
	// Section marks the link in the header.
	Section string
	// Refresh is how often the page reads itself again, or zero.
	Refresh time.Duration
	View    any

	// The rest is set by render.
	Root, Self                  string
	Namespace, Version, Edition string
	Escalated                   int
	SignedIn                    bool
}

func (m *Monitor) render(w http.ResponseWriter, r *http.Request, p page) error {
	p.Root, p.Self, p.Edition = root(r), self(r), edition
	p.Namespace, p.Version, p.SignedIn = m.options.Namespace, m.options.Version, m.options.Token.Reveal() != ""
	if status := m.lookout.Glance(glancePatience); status != nil {
		p.Escalated = totalOf(status.Receivers...).Escalated
	}
	return writePage(w, max(p.status, http.StatusOK), p.template, p)
}

func writePage[T any](w http.ResponseWriter, status int, name string, data T) error {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", data); err != nil {
		return refuse(http.StatusInternalServerError, "the page cannot be shown: %w", err)
	}
	write(w, status, "text/html; charset=utf-8", html.Bytes())
	return nil
}

// root leads from the request's address to the monitor's own, and is the base of all links.
func root(r *http.Request) string {
	return "./" + strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
}

// self leads from the root to the request's address.
func self(r *http.Request) string { return strings.TrimPrefix(r.URL.RequestURI(), "/") }

// redirect sends the browser to a link from the root. Whatever the link is, it
// stays on this site, because the address starts with a dot.
func redirect(w http.ResponseWriter, r *http.Request, link string) {
	w.Header().Set("Location", root(r)+link)
	w.WriteHeader(http.StatusSeeOther)
}

// tidy redirects to an address without the fields that a form left empty, and
// reports whether there were any.
func tidy(w http.ResponseWriter, r *http.Request) bool {
	given, err := url.ParseQuery(r.URL.RawQuery)
	kept := query{given}
	for name, values := range given {
		if slices.Equal(values, []string{""}) {
			kept = kept.with(name, "")
		}
	}
	if err != nil || len(kept.Values) == len(given) {
		return false
	}
	redirect(w, r, kept.on(r.URL.Path[1:]))
	return true
}
