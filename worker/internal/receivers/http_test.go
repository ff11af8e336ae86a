package receivers

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/flows"
)

// asTold answers with the status and headers that the order key names.
func asTold(w http.ResponseWriter, r *http.Request) {
	told, _ := url.ParseQuery(r.Header.Get("Redrive-Order-Key"))
	maps.Copy(w.Header(), told)
	w.WriteHeader(must(strconv.Atoi(told.Get("Status"))))
	_, _ = io.WriteString(w, told.Get("Body"))
}

func telling(r *Request, status int, more ...string) *Request {
	told := url.Values{"Status": {strconv.Itoa(status)}}
	for i := 0; i < len(more); i += 2 {
		told.Set(more[i], more[i+1])
	}
	r.OrderKey = told.Encode()
	return r
}

func TestHTTPStatuses(t *testing.T) {
	url, arrivals := record(t, asTold)
	receiver := open(t, httpTo(url), Deps{})
	for _, status := range []int{200, 202, 204} {
		deliver(t, receiver, telling(request(), status))
	}
	send(t, receiver, telling(request(), 500), flows.Permanent, "http_500")
	send(t, receiver, telling(notification(escalation), 500), flows.Transient, "http_500")
	send(t, receiver, telling(request(), 307, "Location", "/elsewhere"), flows.Permanent, "http_307")
	got := send(t, receiver, telling(request(), 503, "X-Why", "maintenance", "Body", "sp\xe4ter"), flows.Transient, "http_503").Record
	equal(t, "the requests", len(arrivals), 7)
	equal(t, "the error", got.Error, "HTTP 503 Service Unavailable")
	equal(t, "the status", got.StatusCode, 503)
	equal(t, "the recorded attempt header", got.RequestHeaders["Redrive-Attempt"][0], "1")
	equal(t, "the response body", got.ResponseBody, "später")
	equal(t, "a response header", got.ResponseHeaders["X-Why"][0], "maintenance")
}

func TestHTTPConnectionRefused(t *testing.T) {
	s := httptest.NewServer(nil)
	s.Close()
	got := send(t, open(t, httpTo(s.URL+"/?key=in-the-query"), Deps{}), request(), flows.Transient, flows.ReasonConnection)
	holds(t, got.Record.Error, "refused")
	lacks(t, dump(got), "in-the-query")
}

func TestHTTPSuccessNeedsItsLastByte(t *testing.T) {
	receiver := open(t, httpTo(serve(t, asTold)), Deps{})
	send(t, receiver, telling(request(), 200, "Content-Length", "99", "Body", "cut"), flows.Transient, flows.ReasonConnection)
	send(t, receiver, telling(request(), 400, "Content-Length", "99", "Body", "cut"), flows.Permanent, "http_400")
}

func TestHTTPEndlessSuccess(t *testing.T) {
	r := request()
	r.Attempt = 2
	got := deliver(t, open(t, httpTo(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("x", 4096))
		}
	})), Deps{}), r)
	equal(t, "the recorded length", len(got.Record.ResponseBody), 64<<10)
}

func TestHTTPReceiverThatClosesIdleConnections(t *testing.T) {
	closed := make(chan struct{}, 10)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.Config.IdleTimeout = 20 * time.Millisecond
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closed <- struct{}{}
		}
	}
	s.Start()
	defer s.Close()
	receiver := open(t, httpTo(s.URL), Deps{})
	for range 5 {
		deliver(t, receiver, request())
		next(t, closed)
	}
}

func TestHTTPApplicationAcknowledgments(t *testing.T) {
	url, arrivals := record(t, asTold)
	receiver := open(t, httpTo(url)+", ack: application", Deps{})
	r := telling(request(), 202)
	r.AckSubject, r.AckURL = "redrive.acks.TOKEN123", "https://redrive.example.com/acks/TOKEN123"
	lacks(t, dump(send(t, receiver, r, flows.Deferred, "")), "TOKEN123")
	got := next(t, arrivals).header
	equal(t, "the subject", got.Get("Redrive-Ack-Subject"), r.AckSubject)
	equal(t, "the URL", got.Get("Redrive-Ack-Url"), r.AckURL)
	deliver(t, receiver, telling(request(), 200))
	deliver(t, receiver, telling(notification(escalation), 202))

	correlated := open(t, httpTo(url)+", ack: application, correlate: {subjects: [replies], sent: .body.id, reply: .body.id}", Deps{})
	send(t, correlated, telling(request(), 200), flows.Deferred, "")
}

func TestHTTPOutcome(t *testing.T) {
	receiver := open(t, httpTo(serve(t, asTold))+", outcome: .response.body.verdict", Deps{})
	saying := func(status int, verdict string) *Request {
		return telling(request(), status, "Body", `{"verdict":`+verdict+`}`)
	}
	deliver(t, receiver, saying(200, "null"))
	deliver(t, receiver, saying(409, `"success"`))
	send(t, receiver, saying(503, "null"), flows.Transient, "http_503")
	send(t, receiver, saying(200, `"retry"`), flows.Transient, flows.ReasonRejected)
	holds(t, send(t, receiver, saying(200, `"escalate"`), flows.Permanent, flows.ReasonRejected).Record.ResponseBody, "escalate")
	holds(t, send(t, receiver, saying(503, `"escalate"`), flows.Permanent, flows.ReasonRejected).Record.Error, "HTTP 503")
	send(t, receiver, saying(503, `"retry"`), flows.Transient, "http_503")
	send(t, receiver, saying(200, `"perhaps"`), flows.Permanent, flows.ReasonExpression)
}

func TestHTTPRetryAfter(t *testing.T) {
	receiver := open(t, httpTo(serve(t, asTold)), Deps{})
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "-5": 0, "soon": 0, "99999999999999999999999": (1<<31 - 1) * time.Second,
		"Sun, 01 Mar 2026 00:05:00 GMT": 5 * time.Minute, "Sat, 28 Feb 2026 00:00:00 GMT": 0,
	} {
		r := telling(request(), 503, "Retry-After", value, "Date", "Sun, 01 Mar 2026 00:00:00 GMT")
		equal(t, value, send(t, receiver, r, flows.Transient, "http_503").RetryAfter, want)
	}
}

func TestHTTPSendsOnlyTheListedHeaders(t *testing.T) {
	url, arrivals := record(t, nil)
	r := request("X-Private", "1", "content-encoding", "br", "Traceparent", "old", "tracestate", "a=b")
	r.Trace = "new"
	deliver(t, open(t, httpTo(url), Deps{}), r)
	got := next(t, arrivals).header
	equal(t, "the names", strings.Join(slices.Sorted(maps.Keys(got)), " "), "Content-Encoding Content-Length Content-Type "+
		"Idempotency-Key Redrive-Attempt Redrive-Flow Redrive-Id Redrive-Subject Traceparent Tracestate User-Agent")
	equal(t, "traceparent", got.Get("Traceparent"), "new")
}

func TestHTTPForwardsAndOverridesHeaders(t *testing.T) {
	url, arrivals := record(t, nil)
	receiver := open(t, httpTo(url, `forward_headers: ["X-Tenant", "x-trace-*", "Ho*", "Co*", "Tr*", "Re*", "Id*"]`,
		`headers: {redrive-flow: "", Content-Type: text/x-mine, X-Name: "{{ .body.name }}"}`), Deps{})
	deliver(t, receiver, request("x-tenant", "a", "x-tenant", "b\x00", "X-Tenants", "no", "X-Trace-Id", "t", "X-Trace-a/b", "no",
		"Host", "other", "Content-Length", "1", "Connection", "close", "Transfer-Encoding", "chunked",
		"Redrive-Id", "stale", "Redrive-Ack-Url", "stale", "Idempotency-Key", "stale"))
	got := next(t, arrivals)
	equal(t, "the target", "http://"+strings.TrimPrefix(got.target, "POST "), url+"/")
	equal(t, "the body", got.body, payload)
	for name, want := range map[string]string{
		"X-Tenant": "a,b%00", "X-Tenants": "", "X-Trace-Id": "t", "Connection": "", "Redrive-Id": "id-1", "Redrive-Ack-Url": "",
		"Idempotency-Key": "id-1", "Redrive-Flow": "", "Content-Type": "text/x-mine", "X-Name": "Ada",
	} {
		equal(t, name, strings.Join(got.header.Values(name), ","), want)
	}
}

func TestHTTPContentType(t *testing.T) {
	url, arrivals := record(t, nil)
	receiver := open(t, httpTo(url), Deps{})
	for body, want := range map[string]string{
		"[1]": jsonType, "\xef\xbb\xbf\r\n {}": jsonType, "<?xml version='1.0'?><a/>": "text/xml; charset=utf-8", "\x00\x01": "application/octet-stream",
	} {
		r := request()
		r.Data = []byte(body)
		deliver(t, receiver, r)
		equal(t, body, next(t, arrivals).header.Get(contentType), want)
	}
	described := func() *Request { return request("content-type", "text/x-own", contentEncoding, "identity") }
	deliver(t, receiver, described())
	equal(t, "the declared type", next(t, arrivals).header.Get(contentType), "text/x-own")

	deliver(t, open(t, httpTo(url)+", map: .body.name", Deps{}), described())
	got := next(t, arrivals)
	equal(t, "what a map sends", got.body+" "+got.header.Get(contentType)+got.header.Get(contentEncoding), "Ada text/plain; charset=utf-8")
}

func TestHTTPIdempotencyKeyChangesOnlyWithNews(t *testing.T) {
	url, arrivals := record(t, nil)
	receiver := open(t, httpTo(url), Deps{})
	again, edited := request(), request()
	again.Attempt, edited.Edits = 2, 1
	keys := map[string]int{}
	for _, r := range []*Request{request(), again, edited, notification(escalation), notification(escalation), notification(`{"type":"retry"}`)} {
		deliver(t, receiver, r)
		got := next(t, arrivals)
		keys[got.header.Get(idempotencyKey)]++
		if r.Notification != nil {
			equal(t, "a notification's body", got.body, string(r.Notification))
		}
	}
	if len(keys) != 4 || keys["id-1"] != 2 || keys["id-1-edit1"] != 1 {
		t.Errorf("got %v", keys)
	}
}

func TestANotificationHasItsOwnIDAndAttempt(t *testing.T) {
	r := notification(escalation)
	r.Attempt, r.NotificationID, r.NotificationAttempt = 1, "notice-1", 2

	url, arrivals := record(t, nil)
	deliver(t, open(t, httpTo(url)+", map: '[.id, .attempt]'", Deps{}), r)
	got := next(t, arrivals)
	for name, want := range map[string]string{"Redrive-Id": "notice-1", idempotencyKey: "notice-1", attemptNumber: "2"} {
		equal(t, name, got.header.Get(name), want)
	}
	equal(t, "what expressions see", got.body, `["id-1",1]`)

	handed := make(chan *Message, 1)
	deliver(t, open(t, "handler: true", handled(func(_ context.Context, m *Message) error { handed <- m; return nil })), r)
	m := next(t, handed)
	equal(t, "a handler's id", m.ID, "notice-1")
	equal(t, "a handler's attempt", m.Attempt, 2)
}

func TestHTTPNotificationWithAMap(t *testing.T) {
	url, arrivals := record(t, nil)
	r := notification(escalation)
	r.Data, r.Error, r.URL = []byte("not JSON"), "<!channel>", "https://redrive.example.com"
	deliver(t, open(t, httpTo(url)+`, map: '{text: "\(.flow): \(.event) \(.id)\n\(.error | @html)\n\(.url)"}'`, Deps{}), r)
	var posted struct{ Text string }
	equal(t, "the error", json.Unmarshal([]byte(next(t, arrivals).body), &posted), nil)
	equal(t, "the text", posted.Text, "orders: escalated id-1\n&lt;!channel&gt;\nhttps://redrive.example.com")
}

func TestHTTPURLIsSentAsWritten(t *testing.T) {
	url, arrivals := record(t, nil)
	host := strings.TrimPrefix(url, "http://")
	deliver(t, open(t, httpTo(url+"//a/../b%2Fc/Orders(1)?$filter=a eq 1", "method: put"), Deps{}), request())
	equal(t, "a fixed URL", next(t, arrivals).target, "PUT "+host+"//a/../b%2Fc/Orders(1)?$filter=a%20eq%201")

	receiver := open(t, httpTo(url+"/orders/{{ .body.id }}?n={{ .body.id }}"), Deps{})
	r := request()
	r.Data = []byte(`{"id":"a/b?c#d"}`)
	deliver(t, receiver, r)
	equal(t, "a templated URL", next(t, arrivals).target, "POST "+host+"/orders/a%2Fb%3Fc%23d?n=a%2Fb%3Fc%23d")
	r = request()
	r.Data = []byte(`{}`)
	send(t, receiver, r, flows.Permanent, flows.ReasonExpression)
}

func TestHTTPEchoedSecretsAreNotRecorded(t *testing.T) {
	t.Setenv("ERP_KEY", "key/from+the=environment")
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session=new-cookie-value; Path=/")
		w.Header().Set("X-Echo", url.QueryEscape(r.Header.Get("X-Key")))
		w.Header().Set(contentEncoding, "gzip")
		w.WriteHeader(http.StatusBadRequest)
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, password, _ := r.BasicAuth()
		fmt.Fprintln(packed, "you sent", r.URL, r.Header, password, base64.StdEncoding.EncodeToString([]byte(r.Header.Get("X-Key"))), "new-cookie-value")
	})
	receiver := open(t, httpTo(address+"/?code=query-secret", `headers: {X-Key: "${ERP_KEY}"}`, "basic: {user: me, password: open-sesame}",
		"forward_headers: [Cookie]", "sign: ["+signingSecret+"]"), Deps{})
	recorded := dump(send(t, receiver, request("Cookie", "a=forwarded-cookie"), flows.Permanent, "http_400"))
	holds(t, recorded, "you sent", "Redrive-Id:[id-1]", "Webhook-Signature:[v1,[redacted]]", "X-Key:[[redacted]]")
	lacks(t, recorded, "environment", "query-secret", "open-sesame", "new-cookie-value", "forwarded-cookie",
		base64.StdEncoding.EncodeToString([]byte("me:open-sesame"))[:12], base64.StdEncoding.EncodeToString([]byte("key/from+")))
}

func TestHTTPShortCookiesLeaveTheRecordReadable(t *testing.T) {
	receiver := open(t, httpTo(serve(t, asTold)), Deps{Secrets: []string{"1"}})
	got := send(t, receiver, telling(request(), 400, "Set-Cookie", "client=400", "Body", "400 for client=400"), flows.Permanent, "http_400").Record
	equal(t, "the record", got.Error+", "+got.ResponseBody+", "+got.RequestHeaders[attemptNumber][0], "HTTP 400 Bad Request, 400 for [redacted], 1")
}

func TestHTTPSecretAtTheEdgeOfTheRecord(t *testing.T) {
	receiver := open(t, httpTo(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, strings.Repeat(".", 64<<10-6)+"edgy-secret-value", http.StatusBadRequest)
	})), Deps{Secrets: []string{"edgy-secret-value"}})
	body := send(t, receiver, request(), flows.Permanent, "http_400").Record.ResponseBody
	equal(t, "the end", strings.TrimLeft(body, "."), "[redac")
}
