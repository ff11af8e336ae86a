package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/dispatch"
	"github.com/redrive-nats/redrive/worker/internal/engine"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers"
	"github.com/redrive-nats/redrive/worker/internal/state"
	"github.com/redrive-nats/redrive/worker/internal/timer"
)

// flow is the running parts of one flow.
type flow struct {
	*flows.Flow
	catalog        state.Flow
	queue, notices *queue.Queue
	// stations is keyed by receiver.
	stations map[string]*engine.Station
	// tickets has the source of redrive tickets for each station.
	tickets map[string]*pull.Source
	// readsQueue means that its stations have the queue as a source.
	readsQueue bool
}

func (r *Replica) wire() (err error) {
	for _, name := range slices.Sorted(maps.Keys(r.Config.Flows)) {
		err = errors.Join(err, r.wireFlow(r.Config.Flows[name]))
	}
	if r.awaitsAcks() {
		r.readAcks()
	}
	return err
}

func (r *Replica) readAcks() {
	r.add(r.Acks.Read(r.keeper, pull.Own(r.provisioner, r.names.Acks(), r.names.AckConsumer())))
}

func (r *Replica) add(source *pull.Source, job func(context.Context)) {
	r.sources, r.jobs = append(r.sources, source), append(r.jobs, job)
}

func (r *Replica) wireFlow(config *flows.Flow) error {
	objects := r.store(config.Store.Bucket).Objects()
	f := &flow{
		Flow: config, catalog: r.catalogEntry(config, r.names.FlowStream(config.Name)),
		stations: map[string]*engine.Station{}, tickets: map[string]*pull.Source{},
		queue:   &queue.Queue{Queue: r.names.Queue(config.Name), Client: r.client, Objects: objects},
		notices: &queue.Queue{Queue: r.names.NotifyQueue(config.Name), Client: r.client, Objects: objects},
	}
	r.flows = append(r.flows, f)
	if err := r.wireStations(f); err != nil {
		return err
	}
	r.peers.Self.Dispatches[f.Name] = f.catalog.Dispatched
	consumer := r.names.FlowConsumer(f.Name, f.catalog.Stream, f.Subjects)
	source := pull.Own(r.provisioner, r.names.Flow(config), consumer)
	if f.Stream != "" {
		source = dispatch.Existing(f.queue, config, consumer)
	}
	if f.catalog.Dispatched {
		r.dispatch(f, source)
		r.sources = append(r.sources, r.readQueue(f)...)
	} else {
		r.sources = append(r.sources, f.stations[f.To[0]].ReadPublished(source))
	}
	if len(f.Notify) > 0 {
		r.wireNotifications(f)
	}
	return nil
}

func (r *Replica) wireStations(f *flow) (err error) {
	for _, name := range f.catalog.Receivers {
		err = errors.Join(err, r.wireStation(f, name))
	}
	if f.Redrive != nil {
		log := r.shared.Log.With().Str("flow", f.Name).Logger()
		r.jobs = append(r.jobs, (&timer.Timer{Flow: f.Flow, State: r.state, Store: r.store(f.Store.Bucket), Tickets: f.tickets, Log: log}).Run)
	}
	return err
}

// wireStation gives a receiver a station that reads its redrive tickets.
func (r *Replica) wireStation(f *flow, name string) error {
	c := engine.Config{
		Flow: f.Flow, Queue: f.queue, Events: events.NewPublisher(r.state, f.catalog, f.queue.Objects), Meter: r.metrics.Meter(f.Name, name),
	}
	if err := r.wireReceiver(&c, r.Config.Receivers[name]); err != nil {
		return fmt.Errorf("flow %s: %w", f.Name, err)
	}
	f.stations[name] = engine.NewStation(r.shared, c)
	f.tickets[name] = f.stations[name].ReadRedrives(pull.Own(r.provisioner, r.names.TicketQueue(), r.names.TicketConsumer(f.Name, name)))
	r.sources = append(r.sources, f.tickets[name])
	return nil
}

func (r *Replica) wireReceiver(c *engine.Config, receiver *flows.Receiver) error {
	if receiver == nil {
		return nil
	}
	sender, err := receivers.New(c.Flow, receiver, receivers.Deps{
		NC: r.client.NC, JS: r.client.JS, Handlers: r.Handlers, SMTP: r.SMTP,
		Secrets: r.Config.Secrets(), Namespace: r.Namespace, PublicURL: r.PublicURL, Stopping: r.shared.Pulling.Done(),
	})
	if err != nil {
		return err
	}
	if r.Tracing != nil {
		sender = traced{sender, r.Tracing.Tracer(tracerName), receiver.Name}
	}
	if _, ok := r.limiters[receiver.Name]; !ok {
		r.limiters[receiver.Name] = engine.NewLimiter(r.state, receiver)
	}
	c.Receiver, c.Sender, c.Limiter = receiver, sender, r.limiters[receiver.Name]
	return nil
}

// readQueue adds the flow's queue to the sources of its stations.
func (r *Replica) readQueue(f *flow) (sources []*pull.Source) {
	f.readsQueue = true
	for name := range f.stations {
		if name == store.NoReceiver || slices.Contains(f.To, name) {
			sources = append(sources, r.readWork(f, name, f.queue))
		}
	}
	return sources
}

func (r *Replica) readWork(f *flow, receiver string, q *queue.Queue) *pull.Source {
	return f.stations[receiver].ReadQueue(pull.Own(r.provisioner, q.Config(), q.WorkConsumer(receiver)), q)
}

func (r *Replica) dispatch(f *flow, source pull.Bind) {
	r.lead(f.Name, dispatch.Messages(r.keeper, source, f.queue, f.Flow, queue.NewIDs(r.Namespace, f.Name), r.shared.Log))
}

func (r *Replica) wireNotifications(f *flow) {
	q, job := f.notices, state.NotifyJob(f.Name)
	r.peers.Self.Dispatches[job] = true
	r.lead(job, dispatch.Notices(r.keeper, pull.Own(r.provisioner, q.Config(), q.NoticeConsumer()), q, f.Flow, r.shared.Log))
	for _, name := range f.catalog.Notified {
		r.sources = append(r.sources, r.readWork(f, name, q))
	}
}

func (r *Replica) lead(job string, d *dispatch.Dispatcher) {
	r.troubles = append(r.troubles, d.Trouble)
	r.add(d.Source, func(ctx context.Context) { r.peers.Lead(ctx, job, d.Lead) })
}
