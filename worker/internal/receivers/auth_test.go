package receivers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redrive-nats/redrive/flows"
)

const (
	signingSecret = "whsec_Zmlyc3Qgc2lnbmluZyBzZWNyZXQgMTIz"
	rotatedSecret = "whsec_c2Vjb25kIHNpZ25pbmcgc2VjcmV0IDEy"
)

func TestBasicAuthentication(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "p@ss:é" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	deliver(t, open(t, httpTo(url, `basic: {user: me, password: "p@ss:é"}`), Deps{}), request())
	deliver(t, open(t, httpTo(strings.Replace(url, "//", "//me:p%40ss%3A%C3%A9@", 1)), Deps{}), request())
}

func TestSignaturesPassTheStandardWebhooksLibrary(t *testing.T) {
	url, arrivals := record(t, nil)
	receiver := open(t, httpTo(url, "sign: ["+signingSecret+", "+rotatedSecret+"]")+", map: '{n: .attempt}'", Deps{})
	for attempt := 1; attempt <= 2; attempt++ {
		r := request()
		r.Attempt, r.Edits = attempt, attempt-1
		deliver(t, receiver, r)
		got := next(t, arrivals)
		equal(t, "webhook-id", got.header.Get("Webhook-Id"), got.header.Get(idempotencyKey))
		for _, secret := range []string{signingSecret, rotatedSecret} {
			equal(t, "the verdict", must(standardwebhooks.NewWebhook(secret)).Verify([]byte(got.body), got.header), nil)
		}
	}
}

// gateway issues tokens and CSRF sessions, and takes only the latest of each.
type gateway struct {
	url                     string
	tokens, sessions, posts atomic.Int32
	// revokedToken and revokedSession are the highest numbers that are refused.
	revokedToken, revokedSession atomic.Int32
	lifetime                     atomic.Int32
}

func startGateway(t *testing.T) *gateway {
	g := &gateway{}
	g.lifetime.Store(3600)
	g.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			g.issue(w, r)
		} else {
			g.guard(w, r)
		}
	})
	return g
}

func (g *gateway) issue(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(contentType, jsonType)
	if id, secret, _ := r.BasicAuth(); id != "app" || secret != "client-secret" || r.FormValue("scope") != "a b" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s%s"}`, secret, r.FormValue("client_secret"))
		return
	}
	fmt.Fprintf(w, `{"access_token":"access-%d","token_type":"bearer","expires_in":%d}`, g.tokens.Add(1), g.lifetime.Load())
}

func (g *gateway) guard(w http.ResponseWriter, r *http.Request) {
	var token, session int32
	_, _ = fmt.Sscanf(r.Header.Get(authorization), "Bearer access-%d", &token)
	_, _ = fmt.Sscanf(r.Header.Get(csrfHeader), "csrf-%d", &session)
	if r.Method == http.MethodPost {
		g.posts.Add(1)
	}
	switch {
	case token <= g.revokedToken.Load():
		http.Error(w, fmt.Sprint(r.Header), http.StatusUnauthorized)
	case r.URL.Path == "/csrf" && r.Header.Get(csrfHeader) == "Fetch":
		session = g.sessions.Add(1)
		w.Header().Set(csrfHeader, fmt.Sprint("csrf-", session))
		w.Header()["Set-Cookie"] = []string{fmt.Sprintf("SAP_SESSIONID=session-%d; HttpOnly", session), "old=; Max-Age=0"}
	case r.URL.Path == "/odata" && (session <= g.revokedSession.Load() || r.Header.Get("Cookie") != fmt.Sprint("client=100; SAP_SESSIONID=session-", session)):
		w.Header().Set(csrfHeader, "Required")
		http.Error(w, fmt.Sprint(r.Header), http.StatusForbidden)
	}
}

func (g *gateway) oauth(secret string) string {
	return "oauth2: {token_url: '" + g.url + "/token', client_id: app, client_secret: " + secret + ", scopes: [a, b]}"
}

func (g *gateway) counts() string {
	return fmt.Sprintf("%d tokens, %d sessions", g.tokens.Load(), g.sessions.Load())
}

func deliverTogether(t *testing.T, to Receiver) {
	var senders sync.WaitGroup
	for range 16 {
		senders.Go(func() { equal(t, "the record", dump(to.Send(t.Context(), request())), "null") })
	}
	senders.Wait()
}

func TestOAuth2(t *testing.T) {
	g := startGateway(t)
	receiver := open(t, httpTo(g.url, g.oauth("client-secret")), Deps{})
	deliverTogether(t, receiver)
	g.revokedToken.Store(1)
	deliverTogether(t, receiver)
	equal(t, "fetched", g.counts(), "2 tokens, 0 sessions")

	g.revokedToken.Store(99)
	g.posts.Store(0)
	lacks(t, dump(send(t, receiver, request(), flows.Transient, "http_401")), "access-")
	equal(t, "the requests of a refused attempt", g.posts.Load(), 2)
}

func TestOAuth2TokenIsReplacedBeforeItExpires(t *testing.T) {
	g := startGateway(t)
	g.lifetime.Store(1)
	receiver := open(t, httpTo(g.url, g.oauth("client-secret")), Deps{})
	for start := time.Now(); g.tokens.Load() < 2; <-time.After(50 * time.Millisecond) {
		if deliver(t, receiver, request()); time.Since(start) > patience {
			t.Fatal("the first token is still in use")
		}
	}
}

func TestOAuth2Failures(t *testing.T) {
	g := startGateway(t)
	got := send(t, open(t, httpTo(g.url, g.oauth("wrong-secret")), Deps{}), request(), flows.Transient, flows.ReasonConnection)
	equal(t, "the error", got.Record.Error, "fetching the OAuth2 token: HTTP 400 Bad Request: invalid_client not [redacted]")

	silent := &gateway{url: serve(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })}
	send(t, open(t, httpTo(g.url, silent.oauth("client-secret"))+", timeout: 100ms", Deps{}), request(), flows.Transient, flows.ReasonTimeout)
	equal(t, "the requests", g.posts.Load(), 0)
}

func TestCSRF(t *testing.T) {
	g := startGateway(t)
	receiver := open(t, httpTo(g.url+"/odata", g.oauth("client-secret"), "csrf: {url: '"+g.url+"/csrf'}", "headers: {Cookie: client=100}"), Deps{})
	deliverTogether(t, receiver)
	g.revokedSession.Store(1)
	deliverTogether(t, receiver)
	equal(t, "fetched", g.counts(), "1 tokens, 2 sessions")

	g.revokedSession.Store(2)
	g.revokedToken.Store(1)
	deliver(t, receiver, request())
	equal(t, "fetched", g.counts(), "2 tokens, 3 sessions")

	g.revokedSession.Store(99)
	g.posts.Store(0)
	recorded := dump(send(t, receiver, request(), flows.Transient, "http_403"))
	holds(t, recorded, "Required")
	lacks(t, recorded, "access-", "csrf-", "session-")
	equal(t, "the requests of a refused attempt", g.posts.Load(), 2)
}

func TestCSRFEndpointWithoutAToken(t *testing.T) {
	url, arrivals := record(t, http.NotFound)
	receiver := open(t, httpTo(url, "basic: {user: me, password: open-sesame}", "csrf: {url: '"+url+"/csrf'}"), Deps{})
	holds(t, send(t, receiver, request(), flows.Transient, flows.ReasonConnection).Record.Error, "CSRF", "404")
	holds(t, next(t, arrivals).header.Get(authorization), "Basic ")
	equal(t, "further requests", len(arrivals), 0)
}

// identity is a self-signed certificate for 127.0.0.1, good for either side.
type identity struct {
	certFile, keyFile string
	pair              tls.Certificate
	pool              *x509.CertPool
}

func newIdentity(t *testing.T) identity {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	write := func(kind string, der []byte) string {
		file := must(os.Create(filepath.Join(t.TempDir(), "file.pem")))
		defer file.Close()
		must(file.Write(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
		return file.Name()
	}
	id := identity{pool: x509.NewCertPool()}
	id.certFile = write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private)))
	id.keyFile = write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
	id.pair = must(tls.LoadX509KeyPair(id.certFile, id.keyFile))
	id.pool.AddCert(id.pair.Leaf)
	return id
}

func TestTLS(t *testing.T) {
	server, client := newIdentity(t), newIdentity(t)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set(contentType, jsonType)
		_, _ = io.WriteString(w, `{"access_token":"access-1"}`)
	}))
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{server.pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.pool}
	s.StartTLS()
	defer s.Close()

	mutual := fmt.Sprintf("tls: {ca: %s, cert: %s, key: %s}", server.certFile, client.certFile, client.keyFile)
	receiver := open(t, httpTo(s.URL, mutual, (&gateway{url: s.URL}).oauth("client-secret")), Deps{})
	for _, size := range []int{1, 500 << 10, 1} {
		r := request()
		r.Data = make([]byte, size)
		deliver(t, receiver, r)
	}
	holds(t, send(t, open(t, httpTo(s.URL), Deps{}), request(), flows.Transient, flows.ReasonConnection).Record.Error, "certificate")
	send(t, open(t, httpTo(s.URL, "tls: {ca: "+server.certFile+"}"), Deps{}), request(), flows.Transient, flows.ReasonConnection)
}

func TestWrongPEMFilesStopTheStart(t *testing.T) {
	id := newIdentity(t)
	for want, files := range map[string]flows.TLS{
		"no such file":       {CA: id.certFile + ".missing"},
		"no PEM certificate": {CA: id.keyFile},
		"does not match":     {Cert: id.certFile, Key: newIdentity(t).keyFile},
	} {
		_, flow, r := load(t, httpTo("https://erp.example.com"))
		r.HTTP.TLS = &files
		_, err := New(flow, r, Deps{})
		holds(t, fmt.Sprint(err), `receiver "erp"`, want)
	}
}
