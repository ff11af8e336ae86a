// Package layout names the streams, consumers and subjects of an installation
// and creates them.
package layout

import (
	"strings"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

// Names derives every name from a namespace.
type Names struct {
	subject, stream string
}

// For returns the names in a namespace.
func For(namespace string) Names {
	return Names{subject: namespace + ".", stream: strings.ToUpper(namespace) + "_"}
}

// Namespace is the word that the names are built from.
func (n Names) Namespace() string { return strings.TrimSuffix(n.subject, ".") }

// FlowStream is a flow's own work queue, to which users publish.
func (n Names) FlowStream(flow string) string { return n.stream + "FLOW_" + flow }

// RepliesStream captures a receiver's correlate subjects if no other stream does.
func (n Names) RepliesStream(receiver string) string { return n.stream + "REPLIES_" + receiver }

// StateStream holds small records, one per subject.
func (n Names) StateStream() string { return n.stream + "STATE" }

// TicketStream holds requests to redrive an entry.
func (n Names) TicketStream() string { return n.stream + "TICKETS" }

// AckStream holds application acknowledgments until they are applied.
func (n Names) AckStream() string { return n.stream + "ACKS" }

// EventStream is the stream that keeps events of a type.
func (n Names) EventStream(t flows.EventType) string {
	if t == flows.Escalated {
		return n.stream + "ESCALATIONS"
	}
	return n.stream + "LOG"
}

// Event is the subject of an event. The parts of k may be wildcards.
func (n Names) Event(t flows.EventType, k store.Key) string {
	return n.subject + string(t) + "." + k.Flow + "." + k.Receiver + "." + k.ID
}

// Record is the subject of a record in the state stream.
func (n Names) Record(key string) string { return n.subject + "_state." + key }

// Tickets is the start of the subjects of one receiver's redrive tickets.
func (n Names) Tickets(flow, receiver string) string {
	return n.subject + "_ticket." + flow + "." + receiver + "."
}

// Ack is the subject on which a token is acknowledged.
func (n Names) Ack(token string) string { return n.subject + "ack." + token }

// Peers is a core subject on which replicas talk to each other.
func (n Names) Peers(topic string) string { return n.subject + "_peers." + topic }

// Queue holds a flow's messages once they are copied for each receiver.
func (n Names) Queue(flow string) Queue {
	return Queue{Flow: flow, Kind: "queue", Stream: n.stream + "QUEUE_" + flow, prefix: n.subject + "_queue." + flow + "."}
}

// NotifyQueue holds a flow's notifications, apart so that they never delay it.
func (n Names) NotifyQueue(flow string) Queue {
	return Queue{Flow: flow, Kind: "notify", Stream: n.stream + "NOTIFY_" + flow, prefix: n.subject + "_notify." + flow + "."}
}

// Queue names a stream that a dispatcher fills, and the subjects in it.
type Queue struct {
	Flow   string
	Kind   string
	Stream string
	prefix string
}

// Copies carries a receiver's unordered copies.
func (q Queue) Copies(receiver string) string { return q.work(receiver) + "copy" }

// Tickets carries a receiver's lane tickets. One consumer reads these and the copies.
func (q Queue) Tickets(receiver string) string { return q.work(receiver) + "ticket" }

func (q Queue) work(receiver string) string { return q.prefix + "work." + receiver + "." }

// Lane carries the segments of one order key. No consumer reads it.
func (q Queue) Lane(receiver, lane string) string { return q.prefix + "lane." + receiver + "." + lane }

// Tally follows a segment and says in its last token how many messages the
// segment has beyond one, so that subject counts give a lane's length.
func (q Queue) Tally(receiver, lane, extra string) string {
	return q.prefix + "tally." + receiver + "." + lane + "." + extra
}

// Position says how far a source stream has been copied.
func (q Queue) Position(source string) string { return q.prefix + "position." + source }

// Notices carries events on their way to becoming notifications.
func (q Queue) Notices() string { return q.prefix + "notice" }
