//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/valyala/fasthttp"
)

func serverName(i int) string { return fmt.Sprint("server", i+1) }

func (r *run) startServers() error {
	addrs, routes := make([]string, r.Nodes), make([]string, r.Nodes)
	for i := range addrs {
		addrs[i], routes[i] = r.freeAddr(), r.freeAddr()
	}
	for i, addr := range addrs {
		name := serverName(i)
		// With the usual max_pending, the server drops Watermill as too slow at 900 KiB.
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nmax_pending: 256MB\njetstream {store_dir: %q}\n", name, addr, r.file(name))
		if r.Nodes > 1 {
			config += fmt.Sprintf("cluster {name: bench, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		if err := os.WriteFile(r.file(name+".conf"), []byte(config), 0o600); err != nil {
			return err
		}
		p, err := r.start(name, r.command("server", name+".conf"), true)
		if err != nil {
			return err
		}
		r.servers = append(r.servers, p)
	}
	r.Servers = "nats://" + strings.Join(addrs, ",nats://")
	return r.await(func() (err error) {
		r.js, err = connect(r.Servers, jetstream.WithPublishAsyncTimeout(time.Minute),
			jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) {
				r.fail(fmt.Errorf("publish: %w", err))
			}))
		return err
	})
}

// startReceiver also writes the files that lead to it.
func (r *run) startReceiver() error {
	r.Addr, r.TLSAddr = r.freeAddr(), r.freeAddr()
	files := map[string][]byte{"flows.yaml": []byte(r.flowFile())}
	var err error
	if strings.Contains(r.Receiver, "$TLS_URL") {
		files["cert.pem"], files["key.pem"], err = fasthttp.GenerateTestCertificate("localhost")
	}
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(r.file(name), data, 0o600))
	}
	if err != nil || r.selfContained() {
		return err
	}
	if _, err := r.start("receiver", r.command("receiver"), false); err != nil {
		return err
	}
	_, err = r.tally()
	return err
}

// createStreams lets Redrive create its own, in a short life before the backlog
// exists. A peer gets a work queue like Redrive's.
func (r *run) createStreams() (err error) {
	switch {
	case !r.isRedrive():
		return r.createStream(flowStream, subject(0), jetstream.WorkQueuePolicy)
	case r.Existing != "":
		err = r.createStream(r.Existing, subject(0), jetstream.LimitsPolicy)
	case strings.Contains(r.Receiver, archiveSubject):
		err = r.createStream("ARCHIVE", archiveSubject, jetstream.LimitsPolicy)
	}
	if err != nil {
		return err
	}
	p, err := r.startConsumer("first-start", false)
	if err != nil {
		return err
	}
	defer p.end(syscall.SIGTERM)
	return r.awaitReady(p)
}

// createStream tries again while a new cluster has no leader.
func (r *run) createStream(name, subject string, retention jetstream.RetentionPolicy) error {
	return r.await(func() error {
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		_, err := r.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Subjects: []string{subject}, Retention: retention,
			Discard: jetstream.DiscardNew, Storage: jetstream.FileStorage, Replicas: r.Nodes,
		})
		return err
	})
}

func (r *run) startConsumer(name string, profiled bool) (*process, error) {
	addr, cmd := r.freeAddr(), r.command(r.Consumer, "run", "flows.yaml")
	cmd.Env = append(cmd.Env, "REDRIVE_HTTP_ADDR="+addr)
	p, err := r.start(name, cmd, profiled)
	if err == nil {
		p.addr = addr
	}
	return p, err
}

func (r *run) awaitReady(p *process) error {
	return r.await(func() error { _, err := r.get(p.addr, "/readyz"); return err })
}

func (r *run) startConsumers() error {
	r.restartProfiles()
	r.serverCPU = cpuTime(r.servers)
	for i := range r.Replicas {
		p, err := r.startConsumer(fmt.Sprint("worker", i+1), true)
		if err != nil {
			return err
		}
		r.consumers = append(r.consumers, p)
		if err := r.awaitReady(p); err != nil {
			return err
		}
	}
	return nil
}

// publish returns once the stream has confirmed every message.
func (r *run) publish() error {
	body, start := order(r.Size, r.XML), time.Now()
	burst := min(max(8<<20/r.Size, 1), 2000)
	for n, total := 0, r.Parked+r.Messages; n < total; n++ {
		if r.Pace > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(r.Pace))))
		}
		m := &nats.Msg{Subject: subject(n % r.Flows), Data: body}
		if r.Keys > 0 {
			m.Header = nats.Header{"Key": {strconv.Itoa(n % r.Keys)}}
		}
		stamp(body, n, time.Now())
		// The client would retry with the body of a later message.
		_, err := r.js.PublishMsgAsync(m, jetstream.WithRetryAttempts(0))
		if n%burst == burst-1 || n == total-1 {
			select {
			case <-r.js.PublishAsyncComplete():
			case <-r.ctx.Done():
			}
		}
		if err := cmp.Or(context.Cause(r.ctx), err); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) streamInfo(name string) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
	defer cancel()
	s, err := r.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.CachedInfo(), nil
}

// awaitStream waits until a stream holds exactly so many messages.
func (r *run) awaitStream(name string, messages int) (state jetstream.StreamState, err error) {
	err = r.await(func() error {
		info, err := r.streamInfo(name)
		if err != nil {
			return err
		}
		if state = info.State; state.Msgs != uint64(messages) {
			return fmt.Errorf("the stream %s holds %d messages, not %d", name, state.Msgs, messages)
		}
		return nil
	})
	return state, err
}
