package worker_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker"
	"github.com/redrive-nats/redrive/worker/admin"
)

// A program reads what was escalated, mends the payload and redrives it.
func Example_redrive() {
	nc, cleanUp := connect()
	defer cleanUp()
	cfg := &flows.Config{
		Receivers: map[string]*flows.Receiver{"charge": {Handler: true}},
		Flows:     map[string]*flows.Flow{"orders": {Subjects: []string{"orders.>"}, To: []string{"charge"}}},
	}
	w := must(worker.New(nc, cfg, worker.WithHandler("charge", func(_ context.Context, m *worker.Message) error {
		if string(m.Data) != "7 EUR" {
			return worker.Permanent(errors.New("no such currency"))
		}
		return nil
	})))
	escalations := must(nc.SubscribeSync("redrive.escalated.orders.>"))
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		publish(nc, "orders.created", "7 ERU")
		must(escalations.NextMsg(time.Minute))

		entries, a := store.Open(must(jetstream.New(nc)), store.Options{}), must(admin.New(nc, admin.Options{}))
		err := entries.Scan(ctx, store.Query{Flow: "orders"}, func(e *store.Entry) error {
			fmt.Printf("%s: %s\n", e.Payload, e.Error)
			_, err := a.Edit(ctx, e.ID, []byte("7 EUR"))
			return err
		})
		fmt.Println("edited:", err)
		fmt.Println(a.Retry(ctx, admin.Selection{Query: store.Query{Flow: "orders"}}, admin.RetryOptions{}))
	}()
	fmt.Println("stopped:", w.Run(ctx))
	// Output:
	// 7 ERU: no such currency
	// edited: <nil>
	// map[delivered:1] <nil>
	// stopped: <nil>
}
