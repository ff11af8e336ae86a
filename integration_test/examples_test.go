package integration_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestExampleHTTPRetry(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		code, _ := strconv.Atoi(c.Body)
		if code == 429 && c.Attempt == 3 {
			code = 200
		}
		return testbed.Reply{Status: code, Header: http.Header{"X-Node": {"b"}}, Body: fmt.Sprint("try ", c.Attempt)}
	})
	bed.StartFile(testbed.Example("http-retry.yaml"), "RECEIVER_URL="+erp.URL, "RETRY_DELAY="+delay.String())
	for _, code := range []string{"429", "500", "503"} {
		bed.Publish("orders.created", code)
	}
	bed.AwaitIdle()

	calls := testbed.ByBody(erp.Calls())
	testbed.Equal(t, "tries until success", testbed.Attempts(calls["429"]), []int{1, 2, 3})
	testbed.Equal(t, "tries at an unlisted status", testbed.Attempts(calls["500"]), []int{1})
	testbed.Equal(t, "tries at a listed status", testbed.Attempts(calls["503"]), []int{1, 2, 3, 4})
	for _, e := range bed.AwaitEntries(2) {
		testbed.Equal(t, "tries kept", len(e.History), len(calls[e.Payload]))
		for i, a := range e.History {
			testbed.Equal(t, "try", []string{a.RequestHeaders.Get("Redrive-Attempt"), a.ResponseHeaders.Get("X-Node"), a.ResponseBody},
				[]string{strconv.Itoa(i + 1), "b", fmt.Sprint("try ", i+1)})
			if i > 0 && a.At.Sub(e.History[i-1].At) < delay {
				t.Errorf("try %d came after %v", i+1, a.At.Sub(e.History[i-1].At))
			}
		}
	}
	testbed.Contains(t, "tries of the delivered message", bed.CLI("show", calls["429"][0].ID).Stdout, "try 1", "try 2")
}

func TestExampleJMSRetry(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(1, 503))
	crm := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		return testbed.Reply{Status: 500, Body: fmt.Sprint("dump ", c.Attempt)}
	})
	bed.StartFile(testbed.Example("jms-retry.yaml"), "ERP_URL="+erp.URL, "CRM_URL="+crm.URL, "RETRY_DELAY=20ms")
	bed.Publish("orders.created", "for nobody")
	testbed.Equal(t, "reason without the header", bed.AwaitEntries(1)[0].Reason, "no_receiver")
	bed.Publish("orders.created", "for erp", "ReceiverAddress", "erp")
	bed.Publish("orders.created", "for crm", "receiveraddress", "crm")

	e := bed.AwaitEntries(2)[1]
	testbed.Equal(t, "entry", []any{e.Status, e.Receiver, e.Attempts, e.CustomStatus, e.History[len(e.History)-1].ResponseBody},
		[]any{"escalated", "crm", 5, "MaxRetriesExceeded", "dump 5"})
	bed.AwaitIdle()
	erp.ExpectBodies("for erp", "for erp")
	crm.ExpectBodies(slices.Repeat([]string{"for crm"}, 5)...)
	testbed.Contains(t, "list", bed.CLI("list", "--custom-status", "MaxRetriesExceeded").Stdout, e.ID)
}

func TestExampleAsyncSend(t *testing.T) {
	t.Parallel()
	const first, second, other = `{"id":1}`, `{"id":2}`, `{"id":3}`
	bed, erp, warehouse := testbed.New(t), testbed.NewReceiver(t, testbed.Status(202)), testbed.NewReceiver(t, testbed.Status(200))
	bed.StartFile(testbed.Example("async-send.yaml"), "ERP_URL="+erp.URL, "WAREHOUSE_URL="+warehouse.URL)
	bed.Publish("orders.created", first, "Queue", "acme", "Redrive-Conversation-Id", "c-1")
	bed.Publish("orders.created", second, "Queue", "acme", "Redrive-Conversation-Id", "c-1")
	bed.Publish("orders.created", other)
	bed.AwaitEvents("waiting", 4)
	erp.ExpectBodies(first, other)
	testbed.Equal(t, "conversation", erp.AwaitBody(first).Header.Get("Redrive-Conversation-Id"), "c-1")
	testbed.Equal(t, "conversation without the header", erp.AwaitBody(other).Header.Get("Redrive-Conversation-Id"), "order-3")

	ackBySubject(t, bed, erp.AwaitBody(first), positiveAck)
	ackBySubject(t, bed, erp.AwaitBody(second), positiveAck)
	bed.AwaitEvents("completed", 2)
	warehouse.ExpectBodies(first, other)

	bed.Publish("warehouse.confirmations", `{"orderId":1,"ok":true}`)
	warehouse.AwaitBody(second)
	bed.Publish("warehouse.confirmations", `{"orderId":2,"ok":false}`)
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []string{e.Receiver, e.Payload, e.Reason, e.ConversationID, e.OrderKey}, []string{"warehouse", second, "ack_negative", "c-1", "acme"})
}

func TestExampleNotifyAndRetry(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(503)), testbed.NewMailServer(t, testbed.SMTP{})
	bed.StartFile(testbed.Example("notify-and-retry.yaml"), append(smtp.Env(), "RECEIVER_URL="+erp.URL, "RETRY_DELAY=2s")...)
	bed.Publish("orders.created", `{"id":7,"customer":"Acme"}`)

	smtp.Await(4)
	bed.AwaitIdle()
	var subjects []string
	for _, mail := range smtp.Mails() {
		subjects = append(subjects, mail.Subject)
		testbed.Contains(t, "mail", mail.Body, "Acme", erp.Calls()[0].ID, "HTTP 503 Service Unavailable")
	}
	testbed.Equal(t, "subjects", subjects, []string{
		"Order 7: retry after attempt 1", "Order 7: retry after attempt 2", "Order 7: retry after attempt 3", "Order 7: escalated after attempt 4",
	})
}
