package integration_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const formType = "application/x-www-form-urlencoded"

func changingRequests(key string) []string {
	return []string{
		"POST /discard?all=true", "POST /redrive?all=true", "POST /flows/orders/pause", "POST /messages/" + key + "/edit",
		"POST /api/entries/discard?all=true", "POST /api/flows/orders/pause", "PUT /api/entries/" + key + "/payload",
	}
}

func checkStrangers(t *testing.T, s *monitorScene) {
	c := &monitorClient{t, s.worker.URL}
	for host, want := range map[string]int{
		"localhost:8484": 200, "LOCALHOST": 200, "[::1]:8484": 200, "127.0.0.1": 200,
		"example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com:8484": 403, "192.0.2.1": 403,
	} {
		for _, path := range []string{"/", "/api/entries", "/static/monitor.css"} {
			testbed.Equal(t, path+" for the Host "+host, c.ask("GET "+path, "", "Host", host).status, want)
		}
		testbed.Equal(t, "/readyz for the Host "+host, c.ask("GET /readyz", "", "Host", host).status, 200)
	}
	testbed.Contains(t, "answer to a proxy", c.ask("GET /", "", "X-Forwarded-For", "192.0.2.1").body, "REDRIVE_HTTP_TOKEN")
	for _, request := range changingRequests(s.keys[markup]) {
		for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://example.com"}, {"Origin", "null"}} {
			testbed.Equal(t, request+" with "+from[1], c.ask(request, "", from...).status, 403)
		}
	}
	// A link can come from anywhere, so it only ever asks.
	c.expect(200, "GET /discard?all=true", "Discard 6 messages?")
	c.expect(405, "GET /flows/orders/pause")
	c.expect(405, "GET /api/flows/orders/pause")
}

func checkTextStaysText(t *testing.T, s *monitorScene) {
	c, key, escaped := &monitorClient{t, s.worker.URL}, s.keys[markup], url.QueryEscape(markup)
	for _, path := range []string{
		"/", "/groups", "/messages", "/messages/" + key, "/messages/" + key + "/edit", "/messages?contains=" + escaped,
		"/messages?since=" + escaped, "/discard?custom_status=" + escaped, "/flows/" + url.PathEscape(markup),
	} {
		page := c.ask("GET "+path, "")
		testbed.Contains(t, path, page.body, "&lt;b id=intruder&gt;")
		if strings.Contains(page.body, "<b id=intruder") {
			t.Errorf("%s has a message's markup as markup", path)
		}
		policy := page.header.Get("Content-Security-Policy")
		testbed.Contains(t, "policy of "+path, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
		testbed.Equal(t, "an unsafe source in the policy", strings.Contains(policy, "unsafe"), false)
	}
	download := c.ask("GET /api/entries/"+key+"/payload", "")
	testbed.Equal(t, "download",
		[]string{download.body, download.header.Get("Content-Type"), download.header.Get("X-Content-Type-Options"), download.header.Get("Content-Disposition")},
		[]string{markup, "application/octet-stream", "nosniff", "attachment; filename=" + key + ".payload"})
}

func checkBadRequests(t *testing.T, s *monitorScene) {
	c := &monitorClient{t, s.worker.URL}
	for filter, named := range map[string]string{
		"since=yesterday": "since", "reason=http_5": "reason", "flow=ordres": "no flow", "receiver=a.b": "receiver", "flwo=orders": "flwo",
		"flow=orders&flow=invoices": "flow", "limit=0": "limit", "since=1h&until=2h": "until", "flow=%zz": "query", "flow=orders;reason=timeout": "query",
	} {
		for _, request := range []string{"GET /api/entries?", "GET /api/entries/groups?", "POST /api/entries/discard?", "GET /messages?", "POST /discard?"} {
			c.expect(400, request+filter, named)
		}
	}
	for request, named := range map[string]string{
		"GET /api/entries?limit=1001": "limit", "GET /api/entries?cursor=x": "cursor", "GET /api/messages?status=lost": "status",
		"GET /api/messages?status=held&contains=a": "contains", "POST /api/entries/discard": "all=true", "GET /discard": "all=true",
		"POST /api/entries/discard?flow=": "flow", "POST /api/entries/discard?all=false": "all", "POST /api/entries/redrive?all=true&rate=NaN": "rate",
		"GET /api/messages/orders.*.*": "neither an id nor a key",
	} {
		c.expect(400, request, named)
	}
	for _, request := range []string{
		"GET /api/nothing", "GET /nothing", "GET /messages/nothing", "GET /api/operations/*", "GET /api/flows/nothing",
		"POST /api/flows/nothing/pause", "POST /api/entries/discard?id=nothing&id=" + s.keys[markup],
	} {
		c.expect(404, request)
	}
	testbed.Equal(t, "a selection in the body", c.ask("POST /api/entries/discard?all=true", `{"flow":"contacts"}`).status, 400)
	testbed.Equal(t, "a large form", c.ask("POST /discard?all=true", strings.Repeat("a", 17<<10), "Content-Type", formType).status, 413)
	large := c.ask("PUT /api/entries/"+s.keys[markup]+"/payload", strings.Repeat("a", 64<<20+1), "Expect", "100-continue")
	testbed.Contains(t, "answer to a large payload", large.body, "larger than 64 MiB")
	cut := "--x\r\nContent-Disposition: form-data; name=text\r\n\r\nhalf a payl"
	testbed.Equal(t, "a form that is cut off", c.ask("POST /messages/"+s.keys[markup]+"/edit", cut, "Content-Type", "multipart/form-data; boundary=x").status, 400)
}

func TestWithATokenOnlyHealthMetricsAndAcknowledgmentsAreOpen(t *testing.T) {
	t.Parallel()
	bed, file := testbed.New(t), testbed.Orders(testbed.NewReceiver(t, testbed.Status(400)).URL)
	worker := bed.Start(file, "REDRIVE_HTTP_TOKEN=open sesame")
	c := &monitorClient{t, worker.URL}
	bed.Publish("orders.created", "an order")
	key := bed.AwaitEntries(1)[0].Key

	for _, request := range append(changingRequests(key),
		"GET /", "GET /messages/"+key, "GET /static/monitor.js", "GET /api/entries", "GET /api/openapi.yaml", "GET /nothing", "GET /?token=open+sesame") {
		for _, header := range []string{"", "Bearer", "Bearer open", "Basic open sesame"} {
			answer := c.ask(request, "", "Authorization", header)
			if answer.status != 401 || strings.Contains(answer.body, "an order") || strings.Contains(answer.body, "escalated<") {
				t.Errorf("%s with %q: status %d: %.200s", request, header, answer.status, answer.body)
			}
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		c.expect(200, "GET "+path)
	}
	if answer := c.ask("POST /acks/unknown", `{"status":"positive"}`); answer.status == 401 {
		t.Error("an acknowledgment needs the token")
	}
	testbed.Contains(t, "entries", c.ask("GET /api/entries", "", "Authorization", "bearer open sesame", "Host", "example.com").body, "an order")

	testbed.Equal(t, "a wrong token", c.ask("POST /sign-in", "token=open", "Content-Type", formType).status, 401)
	signedIn := c.ask("POST /sign-in", "token=open+sesame&next=//example.com", "Content-Type", formType)
	location, err := url.Parse(signedIn.header.Get("Location"))
	testbed.Must(t, err)
	testbed.Equal(t, "host after signing in", location.Host, "")
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	testbed.Must(t, err)
	testbed.Equal(t, "HttpOnly", cookie.HttpOnly, true)
	session := cookie.Name + "=" + cookie.Value
	page := c.ask("GET /messages/"+key, "", "Cookie", session).body
	testbed.Contains(t, "page", page, "an order", "Sign out")
	testbed.Equal(t, "a session from another site", c.ask("POST /discard?all=true", "", "Cookie", session, "Sec-Fetch-Site", "cross-site").status, 403)
	testbed.Equal(t, "the token shows", strings.Contains(session+page+worker.Log.String(), "sesame"), false)
	testbed.Equal(t, "entries", len(bed.Entries()), 1)
}
