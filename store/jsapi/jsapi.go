// Package jsapi speaks the parts of the JetStream API that nats.go does not offer:
// a read at the stream's leader, and a purge that says what it removed.
//
// It is for Redrive's own packages, and may change in any release. It is not
// internal only because both store and worker need it.
package jsapi

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// API makes calls to one JetStream domain.
type API struct {
	NC *nats.Conn
	// Prefix starts the API's subjects, and ends in a dot.
	Prefix string
	// Timeout bounds a call.
	Timeout time.Duration
}

// Prefix is the start of a domain's API subjects. The domain may be empty.
func Prefix(domain string) string {
	if domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + domain + ".API."
}

// Request has the fields of every operation; each reads its own.
type Request struct {
	Seq     uint64 `json:"seq,omitempty"`
	Last    string `json:"last_by_subj,omitempty"`
	Next    string `json:"next_by_subj,omitempty"`
	Filter  string `json:"filter,omitempty"`
	NoErase bool   `json:"no_erase,omitempty"`

	SubjectsFilter string `json:"subjects_filter,omitempty"`
	Offset         int    `json:"offset,omitempty"`
}

// Response has the fields of every answer, that to a publish included.
type Response struct {
	// Type is in each answer of the API, and Stream in each to a publish.
	Type    string              `json:"type"`
	Stream  string              `json:"stream"`
	Error   *jetstream.APIError `json:"error"`
	Seq     uint64              `json:"seq"`
	Message *Stored             `json:"message"`
	Purged  uint64              `json:"purged"`
	Total   int                 `json:"total"`
	State   struct {
		Subjects map[string]int `json:"subjects"`
	} `json:"state"`
}

// Stored is a message in a stream.
type Stored struct {
	Subject string    `json:"subject"`
	Seq     uint64    `json:"seq"`
	Header  []byte    `json:"hdrs"`
	Data    []byte    `json:"data"`
	Time    time.Time `json:"time"`
}

// Ask calls an operation such as "STREAM.PURGE.ORDERS". A refusal is a *jetstream.APIError.
func (a *API) Ask(ctx context.Context, operation string, r Request) (Response, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return Response{}, err
	}
	return a.Call(ctx, &nats.Msg{Subject: a.Prefix + operation, Data: data})
}

// Call is Ask for a message that is ready, such as one to store.
func (a *API) Call(ctx context.Context, m *nats.Msg) (r Response, err error) {
	reply, err := a.Exchange(ctx, m)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(reply.Data, &r); err != nil {
		return r, fmt.Errorf("%s: the answer is not from JetStream: %w", m.Subject, err)
	}
	if r.Error != nil {
		return r, r.Error
	}
	// Any subscriber can answer, and its JSON must not pass for a stored message.
	if r.Type == "" && r.Stream == "" {
		return r, fmt.Errorf("%s: the answer is not from JetStream", m.Subject)
	}
	return r, nil
}

// Exchange returns the answer as it came.
func (a *API) Exchange(ctx context.Context, m *nats.Msg) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	reply, err := a.NC.RequestMsgWithContext(ctx, m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Subject, err)
	}
	return reply, nil
}

// Code is the server's code for a refusal, and zero for any other error.
func Code(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// Replace returns a header under which a publish succeeds only if the subject's
// newest message has this sequence, with zero for none, and removes that message.
//
// It does so by rollup. What a stream's per-subject limit removes leaves no
// tombstone on disk, and comes back after a server's crash if its successor is gone.
func Replace(seq uint64) nats.Header {
	h := nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(seq, 10)}}
	if seq != 0 {
		h[jetstream.MsgRollup] = []string{jetstream.MsgRollupSubject}
	}
	return h
}
