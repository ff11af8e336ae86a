package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// roster says who can send what, at one moment.
type roster struct {
	replicas []state.Replica
	switches state.Switches
}

func (a *Admin) roster(ctx context.Context) (r *roster, err error) {
	r = &roster{}
	if r.switches, err = a.state.Switches(ctx); err != nil && !isMissing(err) {
		return nil, err
	}
	r.replicas, err = a.state.Replicas(ctx)
	return r, err
}

// serving counts the replicas that send to a receiver, and their running attempts.
func (r *roster) serving(flow, receiver string) (replicas, running int) {
	for _, replica := range r.replicas {
		if n, serves := replica.Running[state.Pair(flow, receiver)]; serves {
			replicas, running = replicas+1, running+n
		}
	}
	return replicas, running
}

func (r *roster) runs(flow string) bool {
	return slices.ContainsFunc(r.replicas, func(replica state.Replica) bool {
		_, has := replica.Dispatches[flow]
		return has
	})
}

func (r *roster) paused(flow string) bool {
	_, paused := r.switches.Paused[flow]
	return paused
}

// obstacle says why an entry cannot be redriven now, or is empty.
func (r *roster) obstacle(k store.Key) string {
	switch replicas, _ := r.serving(k.Flow, k.Receiver); {
	case r.paused(k.Flow):
		return fmt.Sprintf("the flow %s is paused", k.Flow)
	case replicas > 0:
		return ""
	case len(r.replicas) == 0:
		return "no worker is running"
	case !r.runs(k.Flow):
		return "no live replica runs the flow " + k.Flow
	}
	return fmt.Sprintf("no live replica sends the flow %s to the receiver %s", k.Flow, k.Receiver)
}
