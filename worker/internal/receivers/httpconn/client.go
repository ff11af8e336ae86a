// Package httpconn makes HTTP/1.1 exchanges with one origin over connections
// that it keeps open. It sends each request exactly once: it follows no
// redirect, pipelines nothing and never repeats a request on a new connection.
package httpconn

import (
	"context"
	"crypto/tls"
	"net/url"
	"slices"
	"sync"
	"time"
)

// maxIdle is how long a connection may rest and still be reused. A request that
// crosses the server's close on the wire fails, and cannot be told from one that
// the server processed. Idle timeouts are a second or more, so staying well below
// that avoids the race instead of guessing afterwards.
const maxIdle = 500 * time.Millisecond

// Client is safe for concurrent use. It opens as many connections as there are
// concurrent calls.
type Client struct {
	route *route

	mu      sync.Mutex
	idle    []*conn // most recently used last
	sweeper *time.Timer
	closed  bool
}

// New returns a client for the scheme and host of origin, through the proxy that
// the environment names for it. It connects nowhere.
func New(origin *url.URL, config *tls.Config) (*Client, error) {
	r, err := newRoute(origin, config)
	if err != nil {
		return nil, err
	}
	return &Client{route: r}, nil
}

// Do sends req and fills resp, by the deadline and only while ctx lasts. If the
// error came after the response's head, resp has its status and what was read.
func (c *Client) Do(ctx context.Context, deadline time.Time, req *Request, resp *Response) error {
	resp.reset()
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := c.acquire(ctx, deadline)
	if err != nil {
		return err
	}
	reusable, err := conn.exchange(ctx, deadline, req, resp)
	if reusable {
		c.release(conn)
	} else {
		conn.close()
	}
	return err
}

// Close closes the idle connections, and the others as their calls end.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	if c.sweeper != nil {
		c.sweeper.Stop()
	}
	c.mu.Unlock()
	c.sweep()
}

func (c *Client) acquire(ctx context.Context, deadline time.Time) (*conn, error) {
	for conn := c.pop(); conn != nil; conn = c.pop() {
		if conn.take() {
			return conn, nil
		}
		conn.close()
	}
	return c.route.dial(ctx, deadline)
}

func (c *Client) pop() *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	conn := c.idle[last]
	c.idle[last], c.idle = nil, c.idle[:last]
	return conn
}

func (c *Client) release(conn *conn) {
	conn.idleSince = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		conn.close()
		return
	}
	c.idle = append(c.idle, conn)
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(maxIdle, c.sweep)
	}
}

// sweep closes the connections that will not be reused, and comes back for as
// long as any are left.
func (c *Client) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = slices.DeleteFunc(c.idle, func(conn *conn) bool {
		spent := c.closed || time.Since(conn.idleSince) > maxIdle
		if spent {
			conn.close()
		}
		return spent
	})
	c.sweeper = nil
	if len(c.idle) > 0 {
		c.sweeper = time.AfterFunc(maxIdle, c.sweep)
	}
}
