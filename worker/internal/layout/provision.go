package layout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store/jsapi"
)

// Error codes of the server that nats.go does not name.
const (
	codeSubjectsOverlap jetstream.ErrorCode = 10065
	codeNotClustered    jetstream.ErrorCode = 10074
)

// ErrShrinkPostponed means that a lower max_bytes was not applied yet, because
// the server would delete messages to meet it.
var ErrShrinkPostponed = errors.New("the lower max_bytes applies once the backlog is under half of it")

// Unfit is a state of the server that waiting will not mend.
type Unfit struct{ error }

// Unfitf formats an Unfit.
func Unfitf(format string, args ...any) error { return Unfit{fmt.Errorf(format, args...)} }

// Provisioner creates streams. Any number of replicas may do so at once.
type Provisioner struct {
	JS jetstream.JetStream
	// Replicas is the number of copies. Zero is 3 in a cluster, else 1.
	Replicas int

	single atomic.Bool
}

// Ensure returns a stream, which it creates if absent. It changes no existing
// one: an update would replace an operator's edits, and concurrent updates time
// out in a cluster.
func (p *Provisioner) Ensure(ctx context.Context, c jetstream.StreamConfig) (jetstream.Stream, error) {
	s, err := p.JS.Stream(ctx, c.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		s, err = p.create(ctx, c)
	}
	if err != nil {
		return nil, p.explain(ctx, c, err)
	}
	if got := s.CachedInfo().Config.Retention; got != c.Retention {
		return nil, Unfitf("the stream %s has the retention %v, and Redrive needs %v: remove it, or use another namespace", c.Name, got, c.Retention)
	}
	return s, nil
}

func (p *Provisioner) create(ctx context.Context, c jetstream.StreamConfig) (jetstream.Stream, error) {
	// Only the server knows whether JetStream is clustered: a lone leaf node has a
	// cluster name, and one that reaches a cluster's domain may have none.
	c.Replicas = p.Replicas
	if c.Replicas == 0 && !p.single.Load() {
		c.Replicas = 3
	}
	s, err := p.JS.CreateStream(ctx, c)
	if p.Replicas == 0 && c.Replicas > 1 && jsapi.Code(err) == codeNotClustered {
		p.single.Store(true)
		return p.create(ctx, c)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return p.JS.Stream(ctx, c.Name)
	}
	return s, err
}

// Align gives a stream the subjects and max_bytes of c, if they differ, and
// keeps its other settings.
func (p *Provisioner) Align(ctx context.Context, s jetstream.Stream, c jetstream.StreamConfig) error {
	info := s.CachedInfo()
	next, changed := info.Config, false
	if !sameSubjects(next.Subjects, c.Subjects) {
		next.Subjects, changed = c.Subjects, true
	}
	var postponed error
	if next.Metadata[maxBytesKey] != c.Metadata[maxBytesKey] {
		lower := c.MaxBytes > 0 && (next.MaxBytes <= 0 || c.MaxBytes < next.MaxBytes)
		if lower && info.State.Bytes > uint64(c.MaxBytes)/2 {
			postponed = ErrShrinkPostponed
		} else {
			next.Metadata = map[string]string{}
			maps.Copy(next.Metadata, info.Config.Metadata)
			next.MaxBytes, next.Metadata[maxBytesKey], changed = c.MaxBytes, c.Metadata[maxBytesKey], true
		}
	}
	if changed {
		if _, err := p.JS.UpdateStream(ctx, next); err != nil {
			return p.explain(ctx, c, err)
		}
	}
	return postponed
}

func (p *Provisioner) explain(ctx context.Context, c jetstream.StreamConfig, err error) error {
	switch jsapi.Code(err) {
	case codeNotClustered:
		return Unfitf("%d copies of each stream need a cluster, and this server is in none: set the stream replicas to 1", p.Replicas)
	case codeSubjectsOverlap:
		for owners := p.JS.ListStreams(ctx).Info(); ; {
			other, more := <-owners
			if !more {
				break
			}
			if ours, theirs := overlap(c.Subjects, other.Config.Subjects); ours != "" && other.Config.Name != c.Name {
				err = Unfitf("the stream %s cannot take the subject %q: the stream %s already has %q. %s", c.Name, ours, other.Config.Name, theirs, advice(other.Config))
			}
		}
	}
	if errors.As(err, new(Unfit)) {
		return err
	}
	return fmt.Errorf("set up the stream %s: %w", c.Name, err)
}

// advice says what to do about a stream that has a flow's subjects.
func advice(owner jetstream.StreamConfig) string {
	if _, ours := owner.Metadata[maxBytesKey]; ours {
		return "It is another flow's stream. If that flow was renamed, give it its old name, or drain the stream and delete it"
	}
	return "To read that stream, give the flow `stream: " + owner.Name + "` and `start: new` or `all`"
}

func overlap(ours, theirs []string) (string, string) {
	for _, a := range ours {
		for _, b := range theirs {
			if flows.SubjectsOverlap(a, b) {
				return a, b
			}
		}
	}
	return "", ""
}
