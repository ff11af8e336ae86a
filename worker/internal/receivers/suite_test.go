package receivers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/flows"
)

// answer is how a destination reacts: it takes the message on nil, and otherwise
// refuses it for now with the error's text. It may block.
type answer func(arrival) error

// kind is one kind of receiver with a destination for it.
type kind struct {
	start   func(t *testing.T, a answer) (keys string, d Deps)
	refusal flows.Reason
}

var kinds = map[string]kind{
	"http": {refusal: "http_503", start: func(t *testing.T, a answer) (string, Deps) {
		return httpTo(serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if err := a(arrival{header: r.Header, body: string(body)}); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			}
		})), Deps{}
	}},
	"nats request": {refusal: "service_503", start: func(t *testing.T, a answer) (string, Deps) {
		return "nats: {request: out.x}", service(t, a, func(err error) *nats.Msg {
			if err != nil {
				return &nats.Msg{Header: nats.Header{serviceError: {err.Error()}, serviceErrorCode: {"503"}}}
			}
			return &nats.Msg{}
		})
	}},
	// A real stream cannot be made to stall; nats_test.go has the tests with one.
	"nats publish": {refusal: flows.ReasonConnection, start: func(t *testing.T, a answer) (string, Deps) {
		return "nats: {publish: out.x}", service(t, a, func(err error) *nats.Msg {
			if err != nil {
				return &nats.Msg{Data: fmt.Appendf(nil, `{"error":{"code":503,"err_code":10077,"description":%q}}`, err)}
			}
			return &nats.Msg{Data: []byte(`{"stream":"OUT","seq":1}`)}
		})
	}},
	"email": {refusal: "smtp_451", start: func(t *testing.T, a answer) (string, Deps) {
		box := &mailbox{take: func(got arrival) error {
			if err := a(got); err != nil {
				return &smtp.SMTPError{Code: 451, Message: err.Error()}
			}
			return nil
		}}
		return toOps, mailDeps("smtp://" + box.listen(t))
	}},
	"handler": {refusal: flows.ReasonHandler, start: func(_ *testing.T, a answer) (string, Deps) {
		return "handler: true", handled(func(_ context.Context, m *Message) error {
			header := canonical(m.Header)
			for name, value := range map[string]string{
				"Id": m.ID, "Attempt": fmt.Sprint(m.Attempt), "Flow": m.Flow, "Subject": m.Subject,
				"Conversation-Id": m.ConversationID, "Order-Key": m.OrderKey, "Message-Id": m.Header.Get(nats.MsgIdHdr),
			} {
				header.Set("Redrive-"+name, value)
			}
			return a(arrival{header: header, body: string(m.Data)})
		})
	}},
}

func service(t *testing.T, a answer, reply func(error) *nats.Msg) Deps {
	d := startNATS(t)
	must(d.NC.Subscribe("out.x", func(m *nats.Msg) {
		_ = m.RespondMsg(reply(a(arrival{header: canonical(m.Header), body: string(m.Data)})))
	}))
	return d
}

func (k kind) open(t *testing.T, more string, a answer) Receiver {
	keys, d := k.start(t, a)
	d.Secrets = []string{"configured-secret"}
	return open(t, keys+more, d)
}

func (k kind) accepting(t *testing.T, more string) (Receiver, chan arrival) {
	arrivals := make(chan arrival, 100)
	return k.open(t, more, func(a arrival) error { arrivals <- a; return nil }), arrivals
}

func TestEveryReceiver(t *testing.T) {
	for name, k := range kinds {
		for check, run := range map[string]func(*testing.T, kind){
			"delivers":                 delivers,
			"maps":                     mapsTheBody,
			"hides secrets":            hidesSecrets,
			"times out":                timesOut,
			"obeys its context":        obeysContext,
			"survives strange headers": survivesStrangeHeaders,
			"runs concurrently":        runsConcurrently,
		} {
			t.Run(name+"/"+check, func(t *testing.T) { t.Parallel(); run(t, k) })
		}
	}
}

func delivers(t *testing.T, k kind) {
	receiver, arrivals := k.accepting(t, "")
	for attempt := 1; attempt <= 2; attempt++ {
		r := request(nats.MsgIdHdr, "pub-1")
		r.Attempt, r.ConversationID, r.OrderKey = attempt, "talk", "key"
		deliver(t, receiver, r)
		got := next(t, arrivals)
		equal(t, "the body", strings.TrimSpace(got.body), payload)
		for name, want := range map[string]string{
			"Id": "id-1", "Attempt": fmt.Sprint(attempt), "Flow": "orders", "Subject": "orders.created",
			"Message-Id": "pub-1", "Conversation-Id": "talk", "Order-Key": "key",
		} {
			equal(t, name, got.header.Get("Redrive-"+name), want)
		}
	}
}

func mapsTheBody(t *testing.T, k kind) {
	receiver, arrivals := k.accepting(t, ", map: '{order: .body.id}'")
	broken := request()
	broken.Data = []byte("<not json>")
	send(t, receiver, broken, flows.Permanent, flows.ReasonExpression)
	deliver(t, receiver, request())
	equal(t, "the body", strings.TrimSpace(next(t, arrivals).body), `{"order":7}`)
}

func hidesSecrets(t *testing.T, k kind) {
	receiver := k.open(t, "", func(arrival) error { return errors.New("busy, configured-secret and TOKEN123 are wrong") })
	r := request()
	r.AckSubject, r.AckURL = "redrive.acks.TOKEN123", "https://redrive.example.com/acks/TOKEN123"
	recorded := dump(send(t, receiver, r, flows.Transient, k.refusal))
	holds(t, recorded, "busy")
	lacks(t, recorded, "configured-secret", "TOKEN123")
}

func timesOut(t *testing.T, k kind) {
	receiver := k.open(t, ", timeout: 100ms", func(arrival) error { <-t.Context().Done(); return nil })
	holds(t, send(t, receiver, request(), flows.Transient, flows.ReasonTimeout).Record.Error, "100ms")
}

func obeysContext(t *testing.T, k kind) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	receiver := k.open(t, ", timeout: 10m", func(arrival) error { cancel(); <-t.Context().Done(); return nil })
	results := make(chan Result, 1)
	for range 2 { // the second time it has ended beforehand
		go func() { results <- receiver.Send(ctx, request()) }()
		got := next(t, results)
		equal(t, "the outcome", got.Outcome, flows.Transient)
		equal(t, "the error", got.Record.Error, errInterrupted.Error())
	}
}

func survivesStrangeHeaders(t *testing.T, k kind) {
	const breakout = "a\r\nX-Added: 1\r\n\r\n\x00\x7f\xff"
	strange := func() *Request {
		r := request("a/b", "1", "X Y", "2", "", "3", "Status", "400", "X-Long", strings.Repeat("x", 60<<10),
			"Content-Type", breakout, "traceparent", breakout, nats.MsgIdHdr, strings.Repeat("é", 30<<10))
		r.Data, r.OrderKey, r.ConversationID, r.Subject = nil, breakout, strings.Repeat("c", 60<<10), "orders.\x01é"
		return r
	}
	receiver, arrivals := k.accepting(t, "")
	r := strange()
	deliver(t, receiver, r)
	equal(t, "an added header", next(t, arrivals).header.Get("X-Added"), "")
	equal(t, "the message is unchanged", reflect.DeepEqual(r.Header, strange().Header), true)
}

func runsConcurrently(t *testing.T, k kind) {
	receiver := k.open(t, "", func(a arrival) error {
		if id := a.header.Get("Redrive-Id"); strings.HasSuffix(id, "1") || id != strings.TrimSpace(a.body) {
			return errors.New("refused " + id + ".")
		}
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var senders sync.WaitGroup
	for sender := range 8 {
		senders.Go(func() {
			for i := range 4 {
				r := request()
				r.ID = fmt.Sprintf("id-%d-%d", sender, i)
				r.Data = []byte(r.ID)
				if got := receiver.Send(ctx, r); i == 1 {
					holds(t, dump(got), "refused "+r.ID+".")
				} else {
					equal(t, r.ID, got.Outcome, flows.Delivered)
				}
			}
		})
	}
	senders.Wait()
}
