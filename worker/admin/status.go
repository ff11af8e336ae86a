package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Status is the installation at about one moment.
type Status struct {
	// Receivers is sorted by flow and receiver.
	Receivers []*ReceiverStatus `json:"receivers"`
	Replicas  []Replica         `json:"replicas"`
}

// Replica is a live worker.
type Replica struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Version string    `json:"version,omitempty"`
	Started time.Time `json:"started"`
	Flows   []string  `json:"flows"`
	// Trouble is why it is not ready, or empty.
	Trouble string `json:"trouble,omitempty"`
}

// ReceiverStatus counts a flow's messages for one receiver. Each message is in
// one of Backlog, InProgress, Held and Stored. Flow and Receiver are Other for
// the values in a bucket that no known receiver accounts for.
type ReceiverStatus struct {
	Flow     string `json:"flow"`
	Receiver string `json:"receiver"`

	// Backlog has not been tried yet.
	Backlog int `json:"backlog"`
	// InProgress is being sent, or waits for a retry or an acknowledgment.
	InProgress int `json:"in_progress"`
	// Held waits behind a blocked order key.
	Held   int       `json:"held"`
	Stored int       `json:"stored"`
	Oldest time.Time `json:"oldest,omitzero"`

	// Running counts the attempts under way, and Waiting the messages that await
	// an acknowledgment. Both include redrives.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// Redrives counts the entries that are queued for a redrive.
	Redrives int `json:"redrives"`
	// Notifications counts those that are queued for this receiver.
	Notifications int `json:"notifications"`

	// BlockedKeys counts the blocked order keys, and Blocked lists up to 100,
	// longest blocked first.
	BlockedKeys int          `json:"blocked_keys"`
	Blocked     []BlockedKey `json:"blocked,omitempty"`

	Paused      bool      `json:"paused"`
	PausedSince time.Time `json:"paused_since,omitzero"`
	Outage      bool      `json:"outage"`
	OutageSince time.Time `json:"outage_since,omitzero"`
	// AtCeiling says that so many messages are in progress that no new one starts.
	AtCeiling bool `json:"at_ceiling"`
	// Removed says that the receiver has left its flow, or that the flow is
	// unknown, so what is counted here is left behind. A flow that has left the
	// file looks like one whose workers are down: it has no Replicas.
	Removed bool `json:"removed"`
	// Replicas counts the live replicas that send to this receiver.
	Replicas int `json:"replicas"`
}

// BlockedKey is an order key whose messages are held behind an entry.
type BlockedKey struct {
	OrderKey string `json:"order_key"`
	// Entry is the key of the entry to redrive or discard.
	Entry string    `json:"entry"`
	Since time.Time `json:"since"`
	Held  int       `json:"held"`
}

// Status takes a time that hardly grows with the data store. With a flow, it is
// narrowed to that one.
func (a *Admin) Status(ctx context.Context, flow string) (*Status, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkNames(ctx, flow, ""); err != nil {
		return nil, err
	}
	r, err := a.roster(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := a.tally(ctx, c)
	if err != nil {
		return nil, err
	}
	status := &Status{Receivers: []*ReceiverStatus{}, Replicas: r.describe()}
	for _, p := range c.pairs(stored) {
		if flow != "" && p.flow != flow {
			continue
		}
		f, known := c.flow(p.flow)
		row := r.row(f, p.receiver, stored[p])
		if known {
			if err := a.countWork(ctx, f, row); err != nil {
				return nil, err
			}
		}
		if slices.Contains(f.To, p.receiver) || !row.empty() {
			status.Receivers = append(status.Receivers, row)
		}
	}
	return status, nil
}

// pairs lists the receivers of the catalog and of the entries.
func (c *catalog) pairs(stored map[pair]store.Tally) []pair {
	all := slices.Collect(maps.Keys(stored))
	for _, f := range c.flows {
		for _, k := range c.keysIn(f.Name, "") {
			all = append(all, pair{k.Flow, k.Receiver})
		}
	}
	slices.SortFunc(all, func(a, b pair) int { return cmp.Or(cmp.Compare(a.flow, b.flow), cmp.Compare(a.receiver, b.receiver)) })
	return slices.Compact(all)
}

func (r *roster) row(f state.Flow, receiver string, stored store.Tally) *ReceiverStatus {
	row := &ReceiverStatus{Flow: f.Name, Receiver: receiver, Stored: stored.Entries, Oldest: stored.Oldest}
	row.Replicas, row.Running = r.serving(f.Name, receiver)
	row.PausedSince, row.Paused = r.switches.Paused[f.Name]
	if outage, out := r.switches.Outages[state.Pair(f.Name, receiver)]; out {
		row.Outage, row.OutageSince = true, outage.Since
	}
	configured := slices.Contains(f.To, receiver) || slices.Contains(f.Notified, receiver) ||
		receiver == store.NoReceiver && len(f.To) > 0
	row.Removed = !configured && row.Replicas == 0 && f.Name != Other
	return row
}

func (s *ReceiverStatus) empty() bool {
	return s.Backlog+s.InProgress+s.Held+s.Stored+s.Redrives+s.Notifications == 0
}

func (r *roster) describe() []Replica {
	all := make([]Replica, len(r.replicas))
	for i, x := range r.replicas {
		all[i] = Replica{x.ID, x.Host, x.Version, x.Started, x.Flows(), x.Trouble}
	}
	return all
}
