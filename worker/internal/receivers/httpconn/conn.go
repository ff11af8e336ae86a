package httpconn

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const (
	// probeAfter is the rest after which a connection is checked before reuse.
	// Under load connections rest less, and the system call is saved.
	probeAfter = time.Millisecond
	// probeAfterRequest is the same, counted from the previous request. A busy
	// process may read a response long after the server began to count its idle time.
	probeAfterRequest = 10 * time.Millisecond
	// copyLimit is the largest body that is copied behind the head, to leave in
	// one write and one TLS record.
	copyLimit = 12 << 10
	// duplexLimit is the largest body that is written before reading starts. One
	// beyond it may not fit the socket buffers, and a server that answers without
	// reading it all would never be heard.
	duplexLimit = 64 << 10
)

// conn is one connection, used by one call at a time.
type conn struct {
	route  *route
	socket net.Conn // the TCP connection
	stream net.Conn // the same, inside any TLS
	reader *bufio.Reader
	// readErr is the last failure of stream.Read, which the parser would mask.
	readErr   error
	head      []byte
	idleSince time.Time
	takenAt   time.Time

	watched     <-chan struct{}
	unwatch     func() bool
	interrupted chan struct{}
}

func newConn(r *route, socket net.Conn) *conn {
	c := &conn{route: r, socket: socket, stream: socket, interrupted: make(chan struct{}, 1)}
	c.reader = bufio.NewReader(c)
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	c.readErr = err
	return n, err
}

// close skips the TLS farewell, which can block; HTTP frames its own messages.
func (c *conn) close() {
	if c.unwatch != nil {
		c.unwatch()
	}
	_ = c.socket.Close()
}

func (c *conn) secure(ctx context.Context, config *tls.Config) error {
	client := tls.Client(c.stream, config)
	c.stream = client
	return client.HandshakeContext(ctx)
}

// take reports whether an idle connection is fit for another request.
func (c *conn) take() bool {
	now := time.Now()
	rest := now.Sub(c.idleSince)
	justUsed := rest < probeAfter && now.Sub(c.takenAt) < probeAfterRequest
	c.takenAt = now
	return justUsed || (rest < maxIdle && silent(c.socket))
}

// bind makes reads and writes fail at the deadline or when ctx ends. The watch
// on ctx outlasts the call, because the next call usually has the same context.
func (c *conn) bind(ctx context.Context, deadline time.Time) error {
	if done := ctx.Done(); done != c.watched {
		if c.unwatch != nil && !c.unwatch() {
			<-c.interrupted // else it could hit this call
		}
		c.watched, c.unwatch = done, context.AfterFunc(ctx, c.interrupt)
	}
	if err := c.socket.SetDeadline(deadline); err != nil {
		return err
	}
	// An interrupt just now was undone by the new deadline. And a caller whose
	// right to send can run out needs this last look before the write.
	return ctx.Err()
}

func (c *conn) interrupt() {
	_ = c.socket.SetDeadline(time.Unix(1, 0))
	c.interrupted <- struct{}{}
}

// exchange reads a response even if the write failed: a server may refuse a
// request and close before it has all of it.
func (c *conn) exchange(ctx context.Context, deadline time.Time, req *Request, resp *Response) (reusable bool, err error) {
	if err := c.bind(ctx, deadline); err != nil {
		return false, err
	}
	c.head = req.appendHead(c.head[:0], c.route)
	if len(req.Body) > duplexLimit {
		return c.exchangeDuplex(req, resp)
	}
	writeErr := c.write(req.Body)
	reusable, err = resp.read(c, req.Method)
	return reusable && writeErr == nil, err
}

func (c *conn) exchangeDuplex(req *Request, resp *Response) (reusable bool, err error) {
	written := make(chan error, 1)
	body := req.Body
	go func() { written <- c.write(body) }()
	reusable, err = resp.read(c, req.Method)
	// After an early success the server may still be reading, so the write goes on.
	if err != nil || resp.Status >= http.StatusMultipleChoices {
		_ = c.socket.SetWriteDeadline(time.Unix(1, 0))
	}
	return <-written == nil && reusable, err
}

func (c *conn) write(body []byte) error {
	if len(body) <= copyLimit {
		c.head = append(c.head, body...)
		_, err := c.stream.Write(c.head)
		return err
	}
	buffers := net.Buffers{c.head, body}
	_, err := buffers.WriteTo(c.stream)
	return err
}
