package httpconn

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	patience = 30 * time.Second
	limit    = 1000
	ok       = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rawServer answers each request by writing to the socket itself.
type rawServer struct {
	address               string
	connections, requests atomic.Int32
}

func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			go func() { defer c.Close(); serve(c) }()
		}
	}()
	return listener.Addr().String()
}

func serveRaw(t *testing.T, answer func(net.Conn)) *rawServer {
	s := &rawServer{}
	s.address = listen(t, func(c net.Conn) {
		s.connections.Add(1)
		reader := bufio.NewReader(c)
		for req, err := http.ReadRequest(reader); err == nil; req, err = http.ReadRequest(reader) {
			_, _ = io.Copy(io.Discard, req.Body)
			s.requests.Add(1)
			answer(c)
		}
	})
	return s
}

func say(text string) func(net.Conn) { return func(c net.Conn) { _, _ = io.WriteString(c, text) } }

func sayAndClose(text string) func(net.Conn) {
	return func(c net.Conn) { say(text)(c); _ = c.Close() }
}

func clientFor(t *testing.T, origin string) *Client {
	t.Helper()
	u, _ := url.Parse(origin)
	c, err := New(u, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func post(ctx context.Context, c *Client, body []byte) (*Response, error) {
	resp := &Response{Limit: limit}
	return resp, c.Do(ctx, time.Now().Add(patience), &Request{Method: "POST", URI: "/", Host: "receiver.test", Body: body}, resp)
}

func mustPost(t *testing.T, c *Client) {
	t.Helper()
	if resp, err := post(t.Context(), c, []byte("x")); err != nil || resp.Status != 200 {
		t.Fatalf("status %d, error %v", resp.Status, err)
	}
}

// rested makes the idle connections look as if they had rested for d.
func rested(c *Client, d time.Duration) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.idleSince = time.Now().Add(-d)
	}
	return len(c.idle)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", b.Len(), &b)
}

func endless(head, piece string) func(net.Conn) {
	return func(c net.Conn) {
		for _, err := io.WriteString(c, head); err == nil; {
			_, err = io.WriteString(c, piece)
		}
	}
}

func TestResponses(t *testing.T) {
	const chunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	full := strings.Repeat("x", limit)
	for name, tc := range map[string]struct {
		answer    func(net.Conn)
		status    int
		body      string
		cut, kept bool
		err       error
	}{
		"sized":             {answer: say(ok), status: 200, body: "ok", kept: true},
		"no content":        {answer: say("HTTP/1.1 204 No Content\r\n\r\n"), status: 204, kept: true},
		"chunked":           {answer: say(chunkedHead + "1\r\no\r\n1;x=y\r\nk\r\n0\r\nTrailer: 1\r\n\r\n"), status: 200, body: "ok", kept: true},
		"until close":       {answer: sayAndClose("HTTP/1.0 200 OK\r\n\r\nok"), status: 200, body: "ok"},
		"connection close":  {answer: say("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"), status: 200},
		"interim":           {answer: say("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + ok), status: 200, body: "ok", kept: true},
		"upgrade":           {answer: say("HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\n\r\n"), status: 101},
		"two responses":     {answer: say(ok + ok), status: 200, body: "ok"},
		"large headers":     {answer: say("HTTP/1.1 200 OK\r\nX: " + strings.Repeat("h", 200<<10) + "\r\nContent-Length: 2\r\n\r\nok"), status: 200, body: "ok", kept: true},
		"exactly the limit": {answer: say(chunkedHead + "3e8\r\n" + full + "\r\n0\r\n\r\n"), status: 200, body: full, kept: true},
		"past the limit":    {answer: say("HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n" + full + full), status: 200, body: full, cut: true, kept: true},
		"huge":              {answer: endless("HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n", full), status: 200, body: full, cut: true},
		"endless chunks":    {answer: endless(chunkedHead, "3e8\r\n"+full+"\r\n"), status: 200, body: full, cut: true},
		"endless":           {answer: endless("HTTP/1.1 200 OK\r\n\r\n", full), status: 200, body: full, cut: true},
		"gzip":              {answer: say(gzipped("ok")), status: 200, body: "ok", kept: true},
		"gzip past limit":   {answer: say(gzipped(strings.Repeat(full, 100))), status: 200, body: full, cut: true, kept: true},
		"short body":        {answer: sayAndClose("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok"), status: 200, body: "ok", cut: true, err: errClosed},
		"short chunks":      {answer: sayAndClose(chunkedHead + "2\r\nok\r\n"), status: 200, body: "ok", cut: true, err: errClosed},
		"no answer":         {answer: sayAndClose(""), err: errClosed},
		"not HTTP":          {answer: say("220 mail.example.com ESMTP\r\n\r\n"), err: errNotHTTP},
		"endless headers":   {answer: endless("HTTP/1.1 200 OK\r\n", "X: "+full+"\r\n"), err: errLongHead},
	} {
		t.Run(name, func(t *testing.T) {
			server := serveRaw(t, tc.answer)
			c := clientFor(t, "http://"+server.address)
			for range 2 {
				resp, err := post(t.Context(), c, nil)
				body, cut := resp.Body()
				kept := rested(c, 0) == 1
				if !errors.Is(err, tc.err) || resp.Status != tc.status || string(body) != tc.body || cut != tc.cut || kept != tc.kept {
					t.Fatalf("error %v, status %d, body %.20q (%d bytes), cut %v, connection kept %v", err, resp.Status, body, len(body), cut, kept)
				}
			}
			if got := server.requests.Load(); got != 2 {
				t.Errorf("2 calls made %d requests", got)
			}
		})
	}
}

func TestAnIdleConnectionIsReusedOnlyWhileOpenAndFresh(t *testing.T) {
	sockets := make(chan net.Conn, 4)
	server := serveRaw(t, func(c net.Conn) { say(ok)(c); sockets <- c })
	c := clientFor(t, "http://"+server.address)
	step := func(rest time.Duration, connections int32) net.Conn {
		t.Helper()
		rested(c, rest)
		mustPost(t, c)
		if got := server.connections.Load(); got != connections {
			t.Fatalf("%d connections, want %d", got, connections)
		}
		return <-sockets
	}
	step(0, 1)
	_ = step(2*probeAfter, 1).Close()
	step(2*probeAfter, 2)
	_ = step(maxIdle, 3).Close()
	step(0, 4) // closed before the response was even read
}

func TestARequestThatWasReadIsNotRepeated(t *testing.T) {
	var calls atomic.Int32
	server := serveRaw(t, func(c net.Conn) {
		if calls.Add(1) == 2 {
			_ = c.Close()
		}
		say(ok)(c)
	})
	c := clientFor(t, "http://"+server.address)
	mustPost(t, c)
	if _, err := post(t.Context(), c, nil); !errors.Is(err, errClosed) || calls.Load() != 2 {
		t.Fatalf("error %v after %d requests", err, calls.Load())
	}
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	closed := make(chan struct{})
	server := serveRaw(t, func(c net.Conn) { say(ok)(c); _, _ = c.Read(make([]byte, 1)); close(closed) })
	mustPost(t, clientFor(t, "http://"+server.address))
	select {
	case <-closed:
	case <-time.After(patience):
		t.Fatal("still open")
	}
}

func TestTheDeadlineCoversTheBody(t *testing.T) {
	server := serveRaw(t, say("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok"))
	err := clientFor(t, "http://"+server.address).Do(t.Context(), time.Now().Add(100*time.Millisecond), &Request{Method: "GET", URI: "/", Host: "x"}, &Response{Limit: limit})
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestTheEndOfAnEarlierContextHarmsNoCall(t *testing.T) {
	c := clientFor(t, "http://"+serveRaw(t, say(ok)).address)
	for range 300 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := post(ctx, c, nil)
		cancel()
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestBodiesOfEverySizeArriveWhileTheServerAnswers(t *testing.T) {
	received := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		w.Header().Set("Content-Length", "0")
		_ = control.Flush()
		body, _ := io.ReadAll(r.Body)
		received <- body
	}))
	defer server.Close()
	c := clientFor(t, server.URL)
	for _, size := range []int{0, copyLimit, copyLimit + 1, duplexLimit + 1, 8 << 20} {
		body := bytes.Repeat([]byte("0123456789"), size/10+1)[:size]
		if _, err := post(t.Context(), c, body); err != nil || !bytes.Equal(<-received, body) {
			t.Fatalf("%d bytes: error %v, or they differ", size, err)
		}
	}
}

func TestAnEarlyRefusalOfALargeBodyIsHeard(t *testing.T) {
	address := listen(t, func(c net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(c))
		say("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")(c)
		<-t.Context().Done()
	})
	start := time.Now()
	resp, err := post(t.Context(), clientFor(t, "http://"+address), make([]byte, 16<<20))
	if err != nil || resp.Status != 413 || time.Since(start) >= patience {
		t.Fatalf("status %d, error %v after %v", resp.Status, err, time.Since(start))
	}
}

func TestIPv6(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}}
	server.Start()
	defer server.Close()
	mustPost(t, clientFor(t, server.URL))
}
