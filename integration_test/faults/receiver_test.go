//go:build faults

package faults

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

// startReceiver serves every route, and returns the base URL.
func (r *run) startReceiver() string {
	mux := http.NewServeMux()
	for _, f := range r.flows {
		for _, route := range f.routes() {
			mux.HandleFunc("/"+route.String(), func(w http.ResponseWriter, req *http.Request) {
				w.WriteHeader(r.receive(f, route, req))
			})
		}
	}
	server := httptest.NewServer(mux)
	r.t.Cleanup(server.Close)
	return server.URL
}

func (r *run) receive(f flow, route Route, req *http.Request) (status int) {
	payload, err := io.ReadAll(req.Body)
	if err != nil {
		return http.StatusServiceUnavailable // the worker died while it sent
	}
	c := Call{At: time.Now(), ID: req.Header.Get("Redrive-Id"), Worker: req.Header.Get("Worker")}
	c.Attempt, _ = strconv.Atoi(req.Header.Get("Redrive-Attempt")) // only shown
	answer := r.ledger.Call(route, c, payload, func(m Message, earlier int) Answer { return r.decide(f, route, m, earlier) })
	// A call takes a moment, so that faults meet calls under way.
	delay := time.Duration(roll(route, c.ID)%4) * time.Millisecond
	defer time.Sleep(delay)
	switch {
	case answer == Failed:
		return http.StatusServiceUnavailable
	case f.acknowledged:
		go r.acknowledge(req.Header.Get("Redrive-Ack-Subject"), answer, 3*time.Millisecond-delay)
		return http.StatusAccepted
	case answer == Rejected:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// decide fails a tenth of all calls. Beyond that, of 1,000 messages 3 fail until
// their second redrive, 2 are rejected, and 2 get no acknowledgment at first.
func (r *run) decide(f flow, route Route, m Message, earlier int) Answer {
	switch fate := roll(route, m.Key, m.Number) % 1000; {
	case roll(route, m.Key, m.Number, earlier)%10 == 0, fate < 3 && earlier <= attempts:
		return Failed
	case (fate == 3 || fate == 4) && !f.ordered && !r.storeEmpties: // it would hold its key for ever
		return Rejected
	case (fate == 5 || fate == 6) && f.acknowledged && earlier == 0:
		return Ignored
	}
	return Taken
}

// acknowledge races the 202, and outlasts any outage as a receiver must.
func (r *run) acknowledge(subject string, answer Answer, after time.Duration) {
	status, ok := map[Answer]string{Taken: "positive", Rejected: "permanent"}[answer]
	if ok && r.sleep(after) {
		r.publish(func(int) *nats.Msg {
			return &nats.Msg{Subject: subject, Data: fmt.Appendf(nil, `{"status":%q}`, status)}
		})
	}
}

// roll is a random number that depends on the seed and its arguments alone, and
// so not on timing.
func roll(parts ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendln(nil, *seedFlag, parts))
	return binary.LittleEndian.Uint64(sum[:])
}
