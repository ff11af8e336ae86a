package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker"
)

// A handler fails once, and the retry succeeds.
func Example() {
	nc, cleanUp := connect()
	defer cleanUp()

	cfg := &flows.Config{
		Receivers: map[string]*flows.Receiver{"charge": {Handler: true}},
		Flows: map[string]*flows.Flow{"orders": {
			Subjects: []string{"orders.>"},
			To:       []string{"charge"},
			Retry:    flows.Retry{Attempts: 3, Delay: 10 * time.Millisecond},
		}},
	}
	ctx, stop := context.WithCancel(context.Background())
	w := must(worker.New(nc, cfg, worker.WithHandler("charge", func(_ context.Context, m *worker.Message) error {
		fmt.Printf("attempt %d at %s\n", m.Attempt, m.Data)
		if m.Attempt == 1 {
			return errors.New("the bank is busy")
		}
		stop()
		return nil
	})))
	go publish(nc, "orders.created", `{"id":7}`)
	fmt.Println("stopped:", w.Run(ctx))
	// Output:
	// attempt 1 at {"id":7}
	// attempt 2 at {"id":7}
	// stopped: <nil>
}

// A handler takes a message and reports later that it cannot be processed.
func ExampleAcknowledge() {
	nc, cleanUp := connect()
	defer cleanUp()

	cfg := &flows.Config{
		Receivers: map[string]*flows.Receiver{"book": {Handler: true, Ack: flows.AckApplication}},
		Flows:     map[string]*flows.Flow{"orders": {Subjects: []string{"orders.>"}, To: []string{"book"}}},
	}
	taken := make(chan string, 1)
	w := must(worker.New(nc, cfg, worker.WithHandler("book", func(_ context.Context, m *worker.Message) error {
		taken <- m.AckSubject
		return worker.ErrDeferred
	})))
	escalations := must(nc.SubscribeSync("redrive.escalated.orders.>"))
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		publish(nc, "orders.created", `{"id":7}`)
		fmt.Println("acknowledged:", worker.Acknowledge(ctx, nc, <-taken, worker.AckPermanent, "no such customer"))
		fmt.Println("escalated:", must(escalations.NextMsg(time.Minute)) != nil)
	}()
	fmt.Println("stopped:", w.Run(ctx))
	// Output:
	// acknowledged: <nil>
	// escalated: true
	// stopped: <nil>
}

func ExamplePreview() {
	cfg := &flows.Config{
		Receivers: map[string]*flows.Receiver{"erp": {
			HTTP: &flows.HTTP{URL: flows.Text("https://erp.example.com/orders/{{ .body.id }}")},
			Map:  flows.Expression("{order: .body.id}"),
		}},
		Flows: map[string]*flows.Flow{"orders": {Subjects: []string{"orders.>"}, To: []string{"erp"}}},
	}
	for _, d := range must(worker.Preview(cfg, "orders.created", nil, []byte(`{"id":7}`))) {
		fmt.Println(d.Target, string(d.Body))
	}
	// Output: POST https://erp.example.com/orders/7 {"order":7}
}

func connect() (*nats.Conn, func()) {
	dir := must(os.MkdirTemp("", "redrive-example"))
	s := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: dir, NoSigs: true}))
	s.Start()
	s.ReadyForConnections(time.Minute)
	nc := must(nats.Connect(s.ClientURL(), worker.ConnectOptions()...))
	return nc, func() {
		nc.Close()
		s.Shutdown()
		s.WaitForShutdown()
		_ = os.RemoveAll(dir)
	}
}

// publish tries until the worker has created the flow's stream.
func publish(nc *nats.Conn, subject, data string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	must(must(jetstream.New(nc)).Publish(ctx, subject, []byte(data), jetstream.WithRetryAttempts(3000), jetstream.WithRetryWait(20*time.Millisecond)))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
