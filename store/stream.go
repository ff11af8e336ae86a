package store

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// stream is the stream under a bucket. It speaks the JetStream API itself where
// nats.go cannot: to read at the leader, and to learn what a purge removed.
type stream struct {
	js      jetstream.JetStream
	name    string
	api     string
	timeout time.Duration
	known   atomic.Pointer[traits]
}

func newStream(js jetstream.JetStream, name string) *stream {
	o := js.Options()
	s := &stream{js: js, name: name, api: jetstream.DefaultAPIPrefix, timeout: o.DefaultTimeout}
	if o.Domain != "" {
		s.api = "$JS." + o.Domain + ".API."
	} else if o.APIPrefix != "" {
		s.api = strings.TrimSuffix(o.APIPrefix, ".") + "."
	}
	return s
}

// traits is what an operator may have chosen for a stream.
type traits struct {
	// direct says that a direct get cannot be stale: there is no other replica.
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

func (s *stream) request(ctx context.Context, subject string, body []byte) (*nats.Msg, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	return s.js.Conn().RequestWithContext(ctx, subject, body)
}

type apiRequest struct {
	Sequence uint64 `json:"seq,omitempty"`
	LastFor  string `json:"last_by_subj,omitempty"`
	NextFor  string `json:"next_by_subj,omitempty"`
	Filter   string `json:"filter,omitempty"`

	SubjectsFilter string `json:"subjects_filter,omitempty"`
	Offset         int    `json:"offset,omitempty"`
}

type apiResponse struct {
	Error  *jetstream.APIError `json:"error"`
	Purged uint64              `json:"purged"`
	Total  int                 `json:"total"`
	State  struct {
		Subjects map[string]int `json:"subjects"`
	} `json:"state"`
	Message struct {
		Subject  string    `json:"subject"`
		Sequence uint64    `json:"seq"`
		Header   []byte    `json:"hdrs"`
		Data     []byte    `json:"data"`
		Time     time.Time `json:"time"`
	} `json:"message"`
}

func (s *stream) call(ctx context.Context, operation string, request apiRequest) (*apiResponse, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := s.request(ctx, s.api+operation+s.name, body)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", s.name, err)
	}
	var response apiResponse
	switch err := json.Unmarshal(reply.Data, &response); {
	case err != nil:
		return nil, fmt.Errorf("stream %s: %w", s.name, err)
	case response.Error == nil:
		return &response, nil
	case response.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, ErrNotFound
	case response.Error.ErrorCode == jetstream.JSErrCodeStreamNotFound:
		return nil, fmt.Errorf("stream %s: %w", s.name, jetstream.ErrStreamNotFound)
	}
	return nil, fmt.Errorf("stream %s: %w", s.name, response.Error)
}

// purge removes a subject's messages up to a sequence, or all of them for zero.
// Unlike a KV delete it leaves no marker, and a full stream accepts it.
func (s *stream) purge(ctx context.Context, subject string, upTo uint64) (removed bool, err error) {
	request := apiRequest{Filter: subject}
	if upTo > 0 {
		request.Sequence = upTo + 1
	}
	response, err := s.call(ctx, "STREAM.PURGE.", request)
	return err == nil && response.Purged > 0, err
}
