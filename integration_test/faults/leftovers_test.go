//go:build faults

package faults

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// expiring are the records that outlive their message, and for how long.
var expiring = map[string]time.Duration{"state.settled": 2 * time.Minute, "state.claim": 9 * time.Second}

// fixed are the records of which there is at most one per flow or worker.
var fixed = []string{"state.activity", "state.flow", "state.timer", "state.token-key", "queue.position"}

// leftovers counts the messages of all streams that no age limit empties, by
// stream, or by kind of record where a stream has several kinds.
func (r *run) leftovers() map[string]int {
	counts := map[string]int{}
	for _, stream := range r.streams() {
		r.await(stream+" is counted", func() error {
			info, err := r.streamInfo(stream)
			if err != nil || info.Config.MaxAge > 0 || info.State.Msgs == 0 {
				return err
			}
			if stream != stateStream && !strings.HasPrefix(stream, "REDRIVE_QUEUE_") {
				counts[stream] = int(info.State.Msgs)
				return nil
			}
			if info, err = r.streamInfo(stream, jetstream.WithSubjectFilter(">")); err != nil {
				return err
			}
			for subject, n := range info.State.Subjects {
				counts[kindOf(subject)] += int(n)
			}
			return nil
		})
	}
	return counts
}

// kindOf reads redrive._state.<kind> and redrive._queue.<flow>.<kind>.
func kindOf(subject string) string {
	tokens := strings.Split(subject, ".")
	if tokens[1] == "_state" {
		return "state." + tokens[2]
	}
	return "queue." + tokens[3]
}

// checkNothingStays requires a drained installation to hold no work, and no
// record that would stay for ever. Audit judges the data store.
func (r *run) checkNothingStays() {
	if err := r.poll(func() error {
		left := r.leftovers()
		maps.DeleteFunc(left, r.mayStay)
		return unless(len(left) == 0, "%s", tally(left))
	}); err != nil {
		r.t.Errorf("still in the streams %v after the last message: %v", patience, err)
	}
}

func (r *run) mayStay(kind string, count int) bool {
	switch {
	case kind == "KV_"+bucket:
		return true
	case kind == "OBJ_redrive_payloads": // entries that did not fit a limited bucket
		return len(r.strikesOf("fill-stream")) > 0
	case kind == "queue.work", kind == "REDRIVE_TICKETS", kind == "REDRIVE_ACKS", strings.HasPrefix(kind, "REDRIVE_FLOW_"):
		// A server that ends between an ack and the removal keeps the message. No
		// consumer has it pending, and Audit reports it if it was not delivered.
		return count <= concurrency*len(r.strikes)
	case kind == "state.note": // a fault can orphan one
		return len(r.strikes) > 0 && r.expires(kind, 30*24*time.Hour)
	case expiring[kind] > 0:
		return r.expires(kind, expiring[kind])
	}
	return slices.Contains(fixed, kind) && count <= max(len(r.flows), workers)
}

// expires reports whether the oldest record of a kind is within its lifetime.
func (r *run) expires(kind string, life time.Duration) bool {
	ctx, cancel := r.call()
	defer cancel()
	s, err := r.js.Stream(ctx, stateStream)
	if err != nil {
		return false
	}
	oldest, err := s.GetMsg(ctx, 1, jetstream.WithGetMsgSubject("redrive._"+kind+".>"))
	if err != nil || oldest.Header.Get(jetstream.MsgTTLHeader) == "" {
		return false
	}
	// A killed server can forget the expiry of what it had stored.
	return time.Since(oldest.Time) < life+5*time.Second || slices.ContainsFunc(r.strikes, func(s strike) bool {
		return (s.kind == "kill-servers" || s.kind == "kill-leader") && oldest.Time.Before(s.over)
	})
}
