package broker

import (
	"net"
	"runtime"
	"sync"
	"time"
)

const (
	// gatherLimit is the most that waits; a write beyond it goes out at once.
	gatherLimit = 16 << 10
	// closeLimit bounds the last write.
	closeLimit = time.Second
)

// Dialer makes connections that gather small writes.
//
// The client's flusher runs as soon as one goroutine has made a request, before
// the others that are ready to. So each request costs both ends a system call,
// a quarter of the work of an escalation or a redrive. These connections let
// the ready goroutines go first, which adds no timer and no delay when idle.
type Dialer struct {
	// Timeout points to the bound on a connect, which later options may change.
	Timeout *time.Duration
}

// Dial implements nats.CustomDialer.
func (d Dialer) Dial(network, address string) (net.Conn, error) {
	socket, err := net.DialTimeout(network, address, *d.Timeout)
	if err != nil {
		return nil, err
	}
	return gather(socket), nil
}

type gatheringConn struct {
	net.Conn
	wake chan struct{}
	// writing keeps the order of writes, and guards spare.
	writing sync.Mutex
	spare   []byte

	mu      sync.Mutex
	waiting []byte
	err     error
}

func gather(socket net.Conn) net.Conn {
	c := &gatheringConn{Conn: socket, wake: make(chan struct{}, 1)}
	go func() {
		for range c.wake {
			runtime.Gosched()
			_ = c.flush(nil) // the next Write or Read reports it
		}
	}()
	return c
}

// Write must not be called concurrently, which the client ensures.
func (c *gatheringConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	err, fits := c.err, len(c.waiting)+len(p) <= gatherLimit
	if err == nil && fits {
		c.waiting = append(c.waiting, p...)
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	c.mu.Unlock()
	if err == nil && !fits {
		err = c.flush(p)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// flush writes what waits and then more. A failure closes the socket, so that
// the reader notices and the client reconnects.
func (c *gatheringConn) flush(more []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	c.spare, c.waiting = c.waiting, c.spare[:0]
	c.mu.Unlock()
	if len(c.spare)+len(more) == 0 {
		return nil
	}
	_, err := (&net.Buffers{c.spare, more}).WriteTo(c.Conn)
	if err != nil {
		c.end(err)
		_ = c.Conn.Close()
	}
	return err
}

func (c *gatheringConn) end(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		close(c.wake)
	}
}

// Close first writes what waits.
func (c *gatheringConn) Close() error {
	c.end(net.ErrClosed)
	_ = c.SetWriteDeadline(time.Now().Add(closeLimit))
	if err := c.flush(nil); err != nil {
		return err
	}
	return c.Conn.Close()
}
