package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

const xmlOrdersFlow = `
namespaces: {so: "urn:sales-order", r: "urn:result"}
receivers:
  erp:
    http:
      url: '%[1]s/customers/{{ xpath("/so:Order/so:Customer") }}/orders'
      basic: {user: redrive, password: "${ERP_PASSWORD}"}
      csrf: {url: "%[1]s/$metadata"}
    outcome: '{locked: "retry", invalid: "escalate"}[response_xpath("//r:Code") // "none"]'
flows:
  orders:
    subjects: "orders.>"
    to: erp
    retry: {attempts: 3, delay: 50ms}
    conversation_id: 'xpath("/so:Order/@number")'
    store: {custom_status: 'Refused for {{ xpath("//so:Customer") }}'}
`

// xmlOrder is in ISO-8859-1, and uses another prefix than the flow file does.
func xmlOrder(number string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?>` + "\r\n" +
		`<ns0:Order xmlns:ns0="urn:sales-order" number="` + number + `"><ns0:Customer>` + "M\xfcller &amp; S\xf6hne</ns0:Customer></ns0:Order>"
}

// odataService wants a password, and a CSRF token with its cookie. It reports
// errors inside a 200.
type odataService struct{ session atomic.Int64 }

func (s *odataService) serve(c testbed.Call) testbed.Reply {
	request := &http.Request{Header: c.Header}
	if user, password, _ := request.BasicAuth(); user != "redrive" || password != "open sesame" {
		return testbed.Reply{Status: 401}
	}
	token := fmt.Sprint("session-token-", s.session.Load())
	if strings.EqualFold(c.Header.Get("X-CSRF-Token"), "fetch") {
		return testbed.Reply{Header: http.Header{"X-Csrf-Token": {token}, "Set-Cookie": {"SESSION=" + token + "; Path=/"}}}
	}
	if cookie, err := request.Cookie("SESSION"); err != nil || cookie.Value != token || c.Header.Get("X-CSRF-Token") != token {
		return testbed.Reply{Status: 403, Header: http.Header{"X-Csrf-Token": {"Required"}}}
	}
	code := "ok"
	switch {
	case c.Body == xmlOrder("invalid"):
		code = "invalid"
	case c.Body == xmlOrder("locked") && c.Attempt == 1:
		code = "locked"
	}
	return testbed.Reply{Header: http.Header{"Content-Type": {"application/xml"}}, Body: `<Result xmlns="urn:result"><Code>` + code + `</Code></Result>`}
}

func TestLatin1XMLOrdersReachAServiceWithPasswordCSRFAndErrorsInside200(t *testing.T) {
	t.Parallel()
	const contentType = "application/xml; charset=ISO-8859-1"
	var service odataService
	bed, erp := testbed.New(t), testbed.NewReceiver(t, service.serve)
	bed.Start(fmt.Sprintf(xmlOrdersFlow, erp.URL), "ERP_PASSWORD=open sesame")
	for _, number := range []string{"fine", "locked", "invalid"} {
		bed.Publish("orders.created", xmlOrder(number), "Content-Type", contentType)
	}
	bed.AwaitIdle()
	service.session.Add(1)
	bed.Publish("orders.created", xmlOrder("after the session"), "Content-Type", contentType)
	bed.AwaitIdle()

	calls := testbed.ByBody(erp.Calls())
	for number, attempts := range map[string][]int{"fine": {1}, "locked": {1, 2}, "invalid": {1}, "after the session": {1, 1}} {
		testbed.Equal(t, "attempts of "+number, testbed.Attempts(calls[xmlOrder(number)]), attempts)
	}
	call := erp.AwaitBody(xmlOrder("fine"))
	testbed.Equal(t, "request", []string{call.URL.Path, call.Header.Get("Content-Type"), call.Header.Get("Redrive-Conversation-Id")},
		[]string{"/customers/Müller & Söhne/orders", contentType, "fine"})
	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "entry", []string{e.Reason, e.ConversationID, e.CustomStatus, bed.Payload(e)},
		[]string{"rejected", "invalid", "Refused for Müller & Söhne", xmlOrder("invalid")})
	testbed.Contains(t, "response kept", e.History[0].ResponseBody, "<Code>invalid</Code>")
}
