package layout

import (
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
)

const (
	day         = 24 * time.Hour
	logMaxBytes = 512 << 20

	// maxBytesKey remembers in a stream's metadata which max_bytes the flow file
	// asked for, to tell it from a limit that an operator set.
	maxBytesKey = "redrive.max_bytes"
)

// Shared lists the streams that every installation has, the state stream first.
func (n Names) Shared() []jetstream.StreamConfig {
	var logged []string
	for _, t := range []flows.EventType{flows.Retried, flows.Completed, flows.Waiting, flows.Discarded, flows.Outage, flows.Restored} {
		logged = append(logged, n.subject+string(t)+".>")
	}
	return []jetstream.StreamConfig{
		{
			Name: n.StateStream(), Description: "Redrive's working state", Subjects: []string{n.Record(">")},
			// No per-subject limit; see jsapi.Replace.
			AllowRollup: true, Discard: jetstream.DiscardNew, AllowMsgTTL: true,
		},
		n.TicketQueue(),
		{
			Name: n.EventStream(flows.Escalated), Description: "One event per escalated message",
			Subjects: []string{n.subject + string(flows.Escalated) + ".>"}, MaxAge: 30 * day,
		},
		{
			Name: n.EventStream(flows.Retried), Description: "Redrive's other events",
			Subjects: logged, MaxAge: 7 * day, MaxBytes: logMaxBytes,
			// The server keeps each message id in memory for this long.
			Duplicates: 2 * AckWait,
		},
	}
}

// TicketQueue is the configuration of the ticket stream.
func (n Names) TicketQueue() jetstream.StreamConfig {
	c := workQueue(n.TicketStream(), "Requests to redrive an entry", n.subject+"_ticket.>")
	c.MaxMsgsPerSubject, c.DiscardNewPerSubject = 1, true
	return c
}

// Flow is the configuration of a flow's own stream.
func (n Names) Flow(f *flows.Flow) jetstream.StreamConfig {
	c := workQueue(n.FlowStream(f.Name), "Messages of the flow "+f.Name, f.Subjects...)
	c.MaxBytes = f.MaxBytes
	c.Metadata = map[string]string{maxBytesKey: strconv.FormatInt(f.MaxBytes, 10)}
	return c
}

// Acks is the configuration of the acknowledgment stream.
func (n Names) Acks() jetstream.StreamConfig {
	return workQueue(n.AckStream(), "Application acknowledgments", n.Ack("*"))
}

// Replies is the configuration of a stream for a receiver's correlate subjects.
func (n Names) Replies(receiver string, subjects []string) jetstream.StreamConfig {
	c := workQueue(n.RepliesStream(receiver), "Replies of the receiver "+receiver, subjects...)
	c.Retention = jetstream.InterestPolicy // other receivers may take their replies from it too
	return c
}

// Config is the configuration of the queue's stream. It has no byte limit,
// which would refuse whole batches and the tickets that drain it; the
// dispatcher keeps to the flow's limit instead.
func (q Queue) Config() jetstream.StreamConfig {
	c := workQueue(q.Stream, "Work in progress of the flow "+q.Flow, q.prefix+">")
	c.AllowAtomicPublish, c.AllowRollup = true, true
	return c
}

// workQueue never drops an accepted message: any other discard policy, and any
// max age, deletes unacked work.
func workQueue(name, description string, subjects ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Description: description, Subjects: subjects,
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, Storage: jetstream.FileStorage,
	}
}
