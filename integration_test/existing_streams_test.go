package integration_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAFlowReadsAnExistingStreamAndChangesNothingInIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		retention jetstream.RetentionPolicy
		start     string
		delivered []string
		left      []string
	}{
		"limits from all":   {jetstream.LimitsPolicy, "all", []string{"old", "new", "meanwhile"}, []string{"old", "lead", "new", "meanwhile"}},
		"limits from new":   {jetstream.LimitsPolicy, "new", []string{"new", "meanwhile"}, []string{"old", "lead", "new", "meanwhile"}},
		"interest from all": {jetstream.InterestPolicy, "all", []string{"old", "new", "meanwhile"}, []string{"old", "lead"}},
		"interest from new": {jetstream.InterestPolicy, "new", []string{"new", "meanwhile"}, []string{"old", "lead"}},
		"work queue":        {jetstream.WorkQueuePolicy, "all", []string{"old", "new", "meanwhile"}, []string{"lead"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
			sales := bed.CreateStream(jetstream.StreamConfig{Name: "SALES", Subjects: []string{"orders.>", "leads.>"}, Retention: c.retention})
			config := sales.CachedInfo().Config
			if c.retention == jetstream.InterestPolicy {
				_, err := sales.CreateConsumer(bed.Context(), jetstream.ConsumerConfig{Durable: "theirs", FilterSubjects: []string{"orders.old", "leads.>"}})
				testbed.Must(t, err)
			}
			bed.Publish("orders.old", "old")
			bed.Publish("leads.new", "lead")

			file := testbed.Orders(erp.URL, "stream: SALES", "start: "+c.start)
			first := bed.Run(file)
			bed.Publish("orders.created", "new")
			erp.AwaitBody("new")
			first.Stop()
			bed.Publish("orders.created", "meanwhile")
			second := bed.Run(file)
			erp.Await(len(c.delivered))
			second.Stop()

			erp.ExpectBodies(c.delivered...)
			testbed.Until(t, fmt.Sprint("the stream holds ", c.left), func() bool { return slices.Equal(storedPayloads(bed, "SALES"), c.left) })
			testbed.Equal(t, "configuration", bed.StreamInfo("SALES").Config, config)
		})
	}
}

func TestTwoFlowsOnOneStreamGiveAMessageTwoIds(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(routeExisting.flowFile(bed, erp.Keys()) + "  audit: {subjects: orders.created, stream: ORDERS, start: all, to: erp}\n")
	bed.Publish("orders.created", "7")

	if calls := erp.Await(2); calls[0].ID == calls[1].ID {
		t.Errorf("both flows use the id %s", calls[0].ID)
	}
}

func TestAStreamsMaxAgeCannotTakeAMessageThatAwaitsARetry(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503))
	bed.CreateStream(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	bed.Run(testbed.Orders(erp.URL, "stream: ORDERS", "start: new", "retry: {attempts: 2, delay: 4s}"))
	bed.Publish("orders.created", "7")
	// The age is set only now, so that a busy machine cannot miss the first attempt.
	erp.Await(1)
	bed.EditStream("ORDERS", func(c *jetstream.StreamConfig) { c.MaxAge, c.Duplicates = 2*time.Second, time.Second })

	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []any{e.Payload, e.Attempts}, []any{"7", 2})
	testbed.Equal(t, "messages in the stream", bed.Count("ORDERS", ">"), 0)
}

func TestMessagesAreCopiedFromAnExistingStreamWhileTheReceiverHangs(t *testing.T) {
	t.Parallel()
	const messages = 200
	open := make(chan struct{})
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Gate(open))
	bed.Run(routeExisting.flowFile(bed, erp.Keys("timeout: 5m"), "concurrency: 2"))
	bed.PublishMany("orders.created", messages)

	testbed.Until(t, "all are copied", func() bool { return bed.Consumers("ORDERS")[0].AckFloor.Stream == messages })
	testbed.Must(t, bed.JS.DeleteStream(bed.Context(), "ORDERS"))
	close(open)
	erp.Await(messages)
	erp.ExpectBodies(testbed.Numbers(messages)...)
}
