package peers

import (
	"context"
	"sync"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

func (p *Peers) hear(r state.Replica) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.others[r.ID]
	if r.Leaving {
		delete(p.others, r.ID)
	} else {
		p.others[r.ID] = peer{dispatches: r.Dispatches, heard: time.Now()}
	}
	if !known || r.Leaving || len(last.dispatches) != len(r.Dispatches) {
		p.announce()
	}
}

func (p *Peers) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, other := range p.others {
		if time.Since(other.heard) > deadAfter {
			delete(p.others, id)
			p.announce()
		}
	}
}

func (p *Peers) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// leads picks, by hash, one of the replicas that have a job. It picks none while
// one has the job with the value false: that replica, with another flow file,
// still reads the flow's stream directly, and a dispatcher would repeat its work.
func (p *Peers) leads(job string) (bool, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	mine := queue.Hash(job + p.Self.ID)
	for id, other := range p.others {
		if dispatches, runs := other.dispatches[job]; runs && (!dispatches || queue.Hash(job+id) < mine) {
			return false, p.changed
		}
	}
	return true, p.changed
}

// Lead runs work whenever this replica leads a job, which is a key of
// state.Replica.Dispatches, until ctx ends.
func (p *Peers) Lead(ctx context.Context, job string, work func(context.Context)) {
	for p.until(ctx, job, true) {
		term, end := context.WithCancel(ctx)
		var working sync.WaitGroup
		working.Go(func() { work(term) })
		p.until(ctx, job, false)
		end()
		working.Wait()
	}
}

func (p *Peers) until(ctx context.Context, job string, want bool) bool {
	for ctx.Err() == nil {
		leads, changed := p.leads(job)
		if leads == want {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
