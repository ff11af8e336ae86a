package store

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
)

// stream is the stream under a bucket.
type stream struct {
	js    jetstream.JetStream
	name  string
	api   jsapi.API
	known atomic.Pointer[traits]
}

func newStream(js jetstream.JetStream, name string) *stream {
	o := js.Options()
	s := &stream{js: js, name: name, api: jsapi.API{NC: js.Conn(), Prefix: jsapi.Prefix(o.Domain), Timeout: o.DefaultTimeout}}
	if o.Domain == "" && o.APIPrefix != "" {
		s.api.Prefix = strings.TrimSuffix(o.APIPrefix, ".") + "."
	}
	return s
}

// traits is what an operator may have chosen for a stream.
type traits struct {
	// direct says that a direct get from the stream itself cannot be stale: it has one replica.
	direct   bool
	maxValue int
	checked  time.Time
}

const traitsLifetime = 10 * time.Second

func (s *stream) traits(ctx context.Context) (*traits, error) {
	known := s.known.Load()
	if known != nil && time.Since(known.checked) < traitsLifetime {
		return known, nil
	}
	if known != nil {
		// One caller looks again, and the others carry on meanwhile.
		renewed := *known
		renewed.checked = time.Now()
		if !s.known.CompareAndSwap(known, &renewed) {
			return known, nil
		}
	}
	if _, err := s.info(ctx); err != nil {
		return nil, err
	}
	return s.known.Load(), nil
}

func (s *stream) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	handle, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", s.name, err)
	}
	info := handle.CachedInfo()
	s.known.Store(&traits{
		direct:   info.Config.AllowDirect && info.Config.Replicas <= 1,
		maxValue: int(info.Config.MaxMsgSize),
		checked:  time.Now(),
	})
	return info, nil
}

// subjects lists the subjects that match filter and hold a message.
func (s *stream) subjects(ctx context.Context, filter string) (*jetstream.StreamInfo, error) {
	handle, err := s.js.Stream(ctx, s.name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", s.name, err)
	}
	return handle.Info(ctx, jetstream.WithSubjectFilter(filter))
}

func (s *stream) call(ctx context.Context, operation string, request jsapi.Request) (jsapi.Response, error) {
	response, err := s.api.Ask(ctx, operation+s.name, request)
	switch code := jsapi.Code(err); {
	case err == nil:
		return response, nil
	case code == jetstream.JSErrCodeMessageNotFound:
		return response, ErrNotFound
	case code == jetstream.JSErrCodeStreamNotFound:
		err = jetstream.ErrStreamNotFound
	}
	return response, fmt.Errorf("stream %s: %w", s.name, err)
}

// purge removes a subject's messages up to a sequence, or all of them for zero.
// Unlike a KV delete it leaves no marker, and a full stream accepts it.
func (s *stream) purge(ctx context.Context, subject string, upTo uint64) (removed bool, err error) {
	request := jsapi.Request{Filter: subject}
	if upTo > 0 {
		request.Seq = upTo + 1
	}
	response, err := s.call(ctx, "STREAM.PURGE.", request)
	return err == nil && response.Purged > 0, err
}
