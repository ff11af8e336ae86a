package testbed

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy passes TCP connections on to a target, until a test cuts or stalls it.
type Proxy struct {
	// Addr is the host and port to use in place of the target.
	Addr string

	target string
	mu     sync.Mutex
	state  proxyState
	conns  []net.Conn
}

type proxyState int

const (
	passing proxyState = iota
	cut
	stalled
)

// NewProxy starts a proxy to a host and port.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	p := &Proxy{Addr: l.Addr().String(), target: target}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go p.serve(conn)
		}
	}()
	t.Cleanup(func() {
		_ = l.Close()
		p.Cut()
	})
	return p
}

// Cut closes all connections, and new ones as they come.
func (p *Proxy) Cut() { p.enter(cut) }

// Stall keeps connections open and accepts new ones, but drops all their bytes.
func (p *Proxy) Stall() { p.enter(stalled) }

// Restore closes the connections that there are, and lets new ones pass.
func (p *Proxy) Restore() { p.enter(passing) }

// Accepted counts the connections since the last Cut or Restore.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns)
}

func (p *Proxy) enter(state proxyState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state = state
	if state != stalled {
		for _, conn := range p.conns {
			_ = conn.Close()
		}
		p.conns = nil
	}
}

func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != cut {
		p.conns = append(p.conns, conn)
	}
	return p.state != cut
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	if !p.admit(client) {
		return
	}
	target, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	go p.pipe(target, client)
	p.pipe(client, target)
}

// pipe ends with either connection, and leaves no one waiting on the other.
func (p *Proxy) pipe(to, from net.Conn) {
	_, _ = io.Copy(valve{p, to}, from)
	_ = to.Close()
}

type valve struct {
	proxy *Proxy
	to    io.Writer
}

func (v valve) Write(data []byte) (int, error) {
	v.proxy.mu.Lock()
	state := v.proxy.state
	v.proxy.mu.Unlock()
	if state == stalled {
		return len(data), nil
	}
	return v.to.Write(data)
}
