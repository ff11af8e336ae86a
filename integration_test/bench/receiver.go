//go:build linux

package main

import (
	"encoding/json"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/valyala/fasthttp"
)

// receive is the receiver that all consumers call, over HTTP, HTTPS and NATS.
func receive(l *ledger) error {
	if strings.Contains(l.Receiver, "nats:") {
		if err := l.subscribe(); err != nil {
			return err
		}
	}
	if strings.Contains(l.Receiver, "$TLS_URL") {
		if err := l.listenTLS(); err != nil {
			return err
		}
	}
	return l.server().ListenAndServe(l.Addr)
}

func (l *ledger) server() *fasthttp.Server {
	return &fasthttp.Server{Handler: l.answer, NoDefaultDate: true, NoDefaultServerHeader: true, NoDefaultContentType: true}
}

// answer gives the tally for a GET, and takes a POST to /0, /1 and so on as an
// attempt at the receiver of that number.
func (l *ledger) answer(c *fasthttp.RequestCtx) {
	if c.IsGet() {
		_ = json.NewEncoder(c).Encode(l.read())
		return
	}
	if l.Header != "" && len(c.Request.Header.Peek(l.Header)) == 0 {
		l.lack(l.Header)
	}
	path := c.RequestURI()
	c.SetStatusCode(l.arrive(int(path[len(path)-1]-'0'), c.PostBody()))
	time.Sleep(l.Takes)
}

func (l *ledger) listenTLS() error {
	listener, err := net.Listen("tcp", l.TLSAddr)
	if err == nil {
		go background(func() error { return l.server().ServeTLS(listener, l.file("cert.pem"), l.file("key.pem")) })
	}
	return err
}

// subscribe answers requests to the service, and watches what the stream takes.
func (l *ledger) subscribe() error {
	nc, err := nats.Connect(l.Servers)
	if err != nil {
		return err
	}
	sub, err := nc.Subscribe("sink.*", func(m *nats.Msg) {
		l.arrive(0, m.Data)
		respond := func() { _ = m.Respond(nil) } // a lost reply shows as a repeat
		if l.Takes > 0 {
			time.AfterFunc(l.Takes, respond)
		} else if m.Subject == serviceSubject {
			respond()
		}
	})
	if err != nil {
		return err
	}
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	return nc.Flush()
}
