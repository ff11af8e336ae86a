package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/store/jsapi"
)

// record is one message of a stream.
type record struct {
	subject  string
	sequence uint64
	time     time.Time
	data     []byte
	// marker says that the record stands for a deleted key.
	marker bool
	// foreign says that the record was not written as Store does it, and so may
	// have left an earlier value of its key in place.
	foreign bool
}

func newRecord(subject string, sequence uint64, at time.Time, h nats.Header, data []byte) record {
	alone := h.Get(jetstream.ExpectedLastSubjSeqHeader) == "0" || h.Get(jetstream.MsgRollup) != ""
	return record{subject, sequence, at, data, isMarker(h), !alone}
}

func isMarker(h nats.Header) bool {
	operation := h.Get("KV-Operation")
	return operation == "DEL" || operation == "PURGE" || h.Get(jetstream.MarkerReasonHeader) != ""
}

// last reads a subject's newest record, never a stale one, or gives ErrNotFound.
func (s *stream) last(ctx context.Context, subject string) (record, error) {
	t, err := s.traits(ctx)
	if err != nil {
		return record{}, err
	}
	if t.direct {
		reply, err := s.api.Exchange(ctx, &nats.Msg{Subject: s.api.Prefix + "DIRECT.GET." + s.name + "." + subject})
		if err != nil {
			s.known.Store(&traits{}) // the stream may be gone or changed
			return record{}, err
		}
		// A mirror answers too, and lags and sees no purge. Only a record says who sent it.
		if reply.Header.Get(jetstream.StreamHeader) == s.name {
			return directRecord(reply)
		}
	}
	return s.atLeader(ctx, jsapi.Request{Last: subject})
}

func directRecord(reply *nats.Msg) (record, error) {
	sequence, sequenceErr := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	at, timeErr := time.Parse(time.RFC3339Nano, reply.Header.Get(jetstream.TimeStampHeaer))
	return newRecord(reply.Header.Get(jetstream.SubjectHeader), sequence, at, reply.Header, reply.Data), errors.Join(sequenceErr, timeErr)
}

// next reads the first record that matches filter after a sequence.
func (s *stream) next(ctx context.Context, filter string, after uint64) (record, error) {
	return s.atLeader(ctx, jsapi.Request{Next: filter, Seq: after + 1})
}

func (s *stream) atLeader(ctx context.Context, request jsapi.Request) (record, error) {
	response, err := s.call(ctx, "STREAM.MSG.GET.", request)
	if err != nil {
		return record{}, err
	}
	m := response.Message
	var header nats.Header
	if len(m.Header) > 0 {
		header, err = nats.DecodeHeadersMsg(m.Header)
	}
	return newRecord(m.Subject, m.Seq, m.Time, header, m.Data), err
}
