package httpconn

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// The proxies here take every name to the test's own server, so none is looked up.

func setProxy(t *testing.T, name, value string) {
	for _, variable := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"} {
		t.Setenv(variable, "")
		t.Setenv(strings.ToLower(variable), "")
	}
	t.Setenv(name, value)
}

func relay(client net.Conn, to string) {
	defer client.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
	_, _ = io.Copy(client, server)
}

// tlsClient returns a client for https://example.com, a name in httptest's
// certificate. proxyTo starts a proxy to the server's address and returns its URL.
func tlsClient(t *testing.T, proxyTo func(address string) string) *Client {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/" || r.Header.Get("Proxy-Authorization") != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	setProxy(t, "HTTPS_PROXY", proxyTo(server.Listener.Addr().String()))
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	c, err := New(&url.URL{Scheme: "https", Host: "example.com"}, &tls.Config{RootCAs: roots})
	if err != nil || c.route.proxy == nil {
		t.Fatalf("no proxy; error %v", err)
	}
	t.Cleanup(c.Close)
	return c
}

func connectProxy(t *testing.T, userinfo string) func(string) string {
	return func(to string) string {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method+" "+r.RequestURI != "CONNECT example.com:443" || r.Header.Get("Proxy-Authorization") != Basic("me", "pw") {
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			}
			c, _, _ := http.NewResponseController(w).Hijack()
			say("HTTP/1.1 200 Connection established\r\n\r\n")(c)
			relay(c, to)
		}))
		t.Cleanup(proxy.Close)
		return "http://" + userinfo + "@" + proxy.Listener.Addr().String()
	}
}

func TestTLSIsTunnelledThroughAProxy(t *testing.T) {
	c := tlsClient(t, connectProxy(t, "me:pw"))
	mustPost(t, c)
	mustPost(t, c)
}

func TestAProxysRefusalIsNamedWithoutItsPassword(t *testing.T) {
	_, err := post(t.Context(), tlsClient(t, connectProxy(t, "me:wrong")), nil)
	if err == nil || !strings.Contains(err.Error(), "407") || strings.Contains(err.Error(), "wrong") {
		t.Fatalf("got %v", err)
	}
}

func TestSOCKSProxy(t *testing.T) {
	mustPost(t, tlsClient(t, func(to string) string {
		return "socks5://" + listen(t, func(c net.Conn) {
			_, _ = io.ReadFull(c, make([]byte, 3))
			say("\x05\x00")(c)
			request := make([]byte, 5+len("example.com")+2)
			if _, _ = io.ReadFull(c, request); string(request[5:]) == "example.com\x01\xbb" {
				say("\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")(c)
				relay(c, to)
			}
		})
	}))
}

func TestAPlainRequestGivesTheProxyTheWholeURL(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "http://receiver.test/" || r.Header.Get("Proxy-Authorization") != Basic("me", "pw") {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	defer proxy.Close()
	setProxy(t, "http_proxy", "me:pw@"+proxy.Listener.Addr().String())
	mustPost(t, clientFor(t, "http://receiver.test"))

	t.Setenv("NO_PROXY", ".test")
	if via := clientFor(t, "http://receiver.test").route.proxy; via != nil {
		t.Errorf("NO_PROXY left the proxy %v", via)
	}
}

func TestAnUnknownKindOfProxyIsRefused(t *testing.T) {
	setProxy(t, "HTTP_PROXY", "ftp://proxy.test")
	if _, err := New(&url.URL{Scheme: "http", Host: "receiver.test"}, nil); err == nil || !strings.Contains(err.Error(), "HTTP_PROXY") {
		t.Fatalf("got %v", err)
	}
}
