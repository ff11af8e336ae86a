package worker

import (
	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/replica"
)

// Needs is what a configuration needs in NATS. It has these fields, each sorted:
// Streams (each with Name, Subjects, and Existing if the user provides it),
// Consumers (each with Stream and Name, whose "*" is the stream's creation time),
// Buckets, and the subjects on which a worker must be allowed to Publish and Subscribe.
type Needs = replica.Needs

// Resources lists, offline, what a worker with this configuration needs. An empty
// inboxPrefix is NATS's default.
func Resources(cfg *flows.Config, inboxPrefix string, opts ...Option) (Needs, error) {
	s, err := configure(cfg, opts)
	if err != nil {
		return Needs{}, err
	}
	return s.Needs(inboxPrefix), nil
}
