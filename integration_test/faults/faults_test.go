//go:build faults

package faults

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// fault breaks something, and returns when it has been mended.
type fault struct {
	name   string
	inject func(*run)
}

func (f fault) String() string { return f.name }

var (
	killWorker = fault{"kill-worker", func(r *run) {
		w := pick(r, r.workers)
		w.end(syscall.SIGKILL)
		r.hold(0, time.Second)
		startAll([]*process{w})
	}}

	stopWorker = fault{"stop-worker", func(r *run) {
		w := pick(r, r.workers)
		if code := w.end(syscall.SIGTERM); code != 0 {
			r.t.Errorf("%s has the exit code %d after SIGTERM", w.name, code)
		}
		startAll([]*process{w})
	}}

	freezeWorker = fault{"freeze-worker", func(r *run) {
		w := pick(r, r.workers)
		w.signal(syscall.SIGSTOP)
		r.holdAroundAckWait("freeze-worker")
		w.signal(syscall.SIGCONT)
	}}

	cutWorker = fault{"cut-worker", func(r *run) {
		// A stalled connection looks alive to both ends, and a cut one does not.
		sever := pick(r, []func(*testbed.Proxy){(*testbed.Proxy).Stall, (*testbed.Proxy).Stall, (*testbed.Proxy).Cut})
		for _, p := range r.proxies {
			sever(p)
		}
		r.holdAroundAckWait("cut-worker")
		for _, p := range r.proxies {
			p.Restore()
		}
	}}

	// killLeader requires delivery to resume before the node is back.
	killLeader = fault{"kill-leader", func(r *run) {
		n := r.leader(pick(r, r.busyStreams()))
		n.end(syscall.SIGKILL)
		r.awaitDelivery()
		startAll([]*process{n})
	}}

	// loseLeader is never mended, so it can strike only once.
	loseLeader = fault{"lose-leader", func(r *run) { r.leader(plain.stream()).end(syscall.SIGKILL) }}

	restartServers = fault{"restart-servers", func(r *run) { restart(r.servers) }}

	// rejoinServer keeps a node away until it needs snapshots to catch up, and then
	// makes it lead. See "Consumers in a cluster" in docs/architecture.md.
	rejoinServer = fault{"rejoin-server", func(r *run) {
		n := pick(r, r.servers)
		n.end(syscall.SIGTERM)
		r.hold(snapshotEvery, snapshotEvery+3*time.Second)
		startAll([]*process{n})
		restart(r.serversBut(n))
	}}

	// freezeServer is rejoinServer for a node that keeps its memory, and believes
	// that it still leads.
	freezeServer = fault{"freeze-server", func(r *run) {
		n := r.leader(patient.stream())
		n.signal(syscall.SIGSTOP)
		r.hold(2*snapshotEvery, 2*snapshotEvery+3*time.Second)
		n.signal(syscall.SIGCONT)
		n.awaitHealth()
		restart(r.serversBut(n))
	}}

	killServers = fault{"kill-servers", func(r *run) { killTogether(r.servers) }}

	// killMajority leaves one node with what the others had only in memory.
	killMajority = fault{"kill-majority", func(r *run) { killTogether(r.serversBut(pick(r, r.servers))) }}

	// fillStream makes one stream refuse every write. A lower max_bytes would
	// make the server delete messages instead.
	fillStream = fault{"fill-stream", func(r *run) {
		stream := pick(r, r.busyStreams())
		r.limitMessages(stream, 1)
		r.hold(2*time.Second, 4*time.Second)
		r.limitMessages(stream, -1)
	}}

	// fillAccount makes all streams refuse every write.
	fillAccount = fault{"fill-account", func(r *run) {
		r.reloadLimit(1024)
		r.await("the account is full", r.probeFull)
		r.hold(2*time.Second, 3*time.Second)
		r.reloadLimit(-1)
	}}
)

// snapshotEvery is how often a server compacts the log of a busy consumer.
const snapshotEvery = 10 * time.Second

// restart is a rolling one.
func restart(servers []*process) {
	for _, n := range servers {
		n.end(syscall.SIGTERM)
		startAll([]*process{n})
	}
}

// killTogether lets none see another die, and starts them again.
func killTogether(servers []*process) {
	for _, n := range servers {
		n.signal(syscall.SIGSTOP)
	}
	for _, n := range servers {
		n.end(syscall.SIGKILL)
	}
	startAll(servers)
}

func (r *run) serversBut(n *process) []*process {
	return slices.DeleteFunc(slices.Clone(r.servers), func(other *process) bool { return other == n })
}

func pick[T any](r *run, from []T) T { return from[r.random.IntN(len(from))] }

func (r *run) hold(least, most time.Duration) {
	r.sleep(least + time.Duration(r.random.Int64N(int64(most-least))))
}

// holdAroundAckWait makes the first fault of a kind, and every third, last until
// other workers have taken over. The rest end while the victim still holds its work.
func (r *run) holdAroundAckWait(kind string) {
	if len(r.strikesOf(kind))%3 == 1 {
		r.hold(testbed.AckWait, testbed.AckWait+2*time.Second)
	} else {
		r.hold(time.Second, 5*time.Second)
	}
}

func (r *run) busyStreams() []string {
	streams := []string{"KV_" + bucket, stateStream, escalationStream, logStream, "REDRIVE_TICKETS", "REDRIVE_ACKS"}
	for _, f := range r.flows {
		streams = append(streams, f.stream())
		if f.ordered || len(f.receivers) > 1 {
			streams = append(streams, "REDRIVE_QUEUE_"+f.name)
		}
	}
	return streams
}

func (r *run) leader(stream string) (leader *process) {
	r.await(stream+" has a leader", func() error {
		info, err := r.streamInfo(stream)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(r.servers, func(n *process) bool { return n.name == info.Cluster.Leader })
		leader = r.servers[max(i, 0)]
		return unless(i >= 0, "it has none")
	})
	r.note("%s leads %s", leader.name, stream)
	return leader
}

func (r *run) limitMessages(stream string, bytes int32) {
	r.note("%s: largest message %d", stream, bytes)
	r.await(stream+" is changed", func() error {
		info, err := r.streamInfo(stream)
		if err != nil {
			return err
		}
		ctx, cancel := r.call()
		defer cancel()
		info.Config.MaxMsgSize = bytes
		_, err = r.js.UpdateStream(ctx, info.Config)
		return err
	})
}

func (r *run) reloadLimit(bytes int) {
	r.limitAccount(bytes)
	for _, n := range r.servers {
		n.signal(syscall.SIGHUP)
	}
}

// probeFull proves that the limit has taken hold. No consumer reads its subject.
func (r *run) probeFull() error {
	const codeAccountFull jetstream.ErrorCode = 10002
	ctx, cancel := r.call()
	defer cancel()
	_, err := r.js.Publish(ctx, "redrive.discarded.probe._._", nil)
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return unless(ok && refusal.ErrorCode == codeAccountFull, "a publish gives %v", err)
}
