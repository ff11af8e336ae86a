package receivers

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"net"
	"strings"
	"testing"

	"github.com/wneessen/go-mail"

	"github.com/redrive-nats/redrive/flows"
)

// mailing returns a function that sends a request and returns the mail.
func mailing(t *testing.T, keys string, d Deps) func(*Request) arrival {
	var box mailbox
	arrivals := box.collect()
	d.SMTP = mailDeps("smtp://" + box.listen(t)).SMTP
	receiver := open(t, keys, d)
	return func(r *Request) arrival {
		t.Helper()
		deliver(t, receiver, r)
		return next(t, arrivals)
	}
}

func subjectOf(a arrival) string {
	return must(new(mime.WordDecoder).DecodeHeader(a.header.Get("Subject")))
}

func TestDefaultMailSaysWhatToDo(t *testing.T) {
	mailed := mailing(t, "email: {to: [ops@example.com, 'Zoë <zoe@example.com>']}", Deps{})
	r := notification(escalation)
	r.URL = "https://redrive.example.com/messages/orders.erp.id-1"
	got := mailed(r)
	equal(t, "the recipients", got.target, "ops@example.com zoe@example.com")
	equal(t, "the subject", subjectOf(got), "[Redrive] orders to erp: message escalated (http_503)")
	holds(t, got.body, "HTTP 503 Service Unavailable", "orders.created", "2026-03-01 02:03:04 UTC", "\n  redrive retry orders.erp.id-1\n", r.URL)
	lacks(t, got.body, "Ada")

	retry := mailed(notification(`{"type":"retry","flow":"orders","id":"id-1","error":"a\nOpen:\n  evil"}`))
	holds(t, retry.body, "redrive show id-1", "a Open:   evil")
	lacks(t, retry.body, "redrive retry")
	holds(t, mailed(notification(`{"type":"outage","flow":"orders","receiver":"erp","id":"_"}`)).body, "redrive status")

	id := got.header.Get("Message-Id")
	equal(t, "a repeat's Message-ID", mailed(notification(escalation)).header.Get("Message-Id"), id)
	equal(t, "another event has the same Message-ID", retry.header.Get("Message-Id") == id, false)
}

func TestDigestIgnoresTemplates(t *testing.T) {
	mailed := mailing(t, `email: {to: ops@example.com, subject: "Order {{ .body.id }}", body: mine}`, Deps{Namespace: "shop", PublicURL: "https://redrive.example.com"})
	got := mailed(notification(`{"type":"escalated","flow":"orders","receiver":"_","id":"_","digest":{"count":1990,` +
		`"reasons":{"http_503":90,"timeout":1900},"since":"2026-03-01T02:00:00Z","until":"2026-03-01T02:10:00Z"}}`))
	equal(t, "the subject", subjectOf(got), "[Redrive] orders: 1990 more escalated events")
	holds(t, got.body, "timeout: 1900\n  http_503: 90", "02:10:00", "REDRIVE_NAMESPACE=shop redrive retry --flow orders", "https://redrive.example.com")
}

func TestMailTextStaysText(t *testing.T) {
	mailed := mailing(t, `email: {to: ops@example.com, subject: "{{ .body.name }}", body: "{{ .body.name }}"}`, Deps{})
	for _, text := range []string{
		"Bestellung für Zoë, 注文 😀", strings.Repeat("Grüße ", 40) + "!", "=?UTF-8?q?other?= é", strings.Repeat("x", 700),
		"<b>a</b>\nBcc: x@example.com\n.\nQUIT",
	} {
		r := request()
		r.Data = must(json.Marshal(map[string]string{"name": text}))
		got := mailed(r)
		equal(t, "the subject", subjectOf(got), strings.ReplaceAll(text, "\n", " "))
		equal(t, "the body", strings.TrimSuffix(got.body, "\n"), text)
		equal(t, "the type", got.header.Get(contentType)+got.header.Get("Bcc"), "text/plain; charset=UTF-8")
	}
}

func TestBrokenPayloadStillGetsItsMail(t *testing.T) {
	r := notification(escalation)
	r.Data = []byte("\xff not JSON")
	got := mailing(t, `email: {to: ops@example.com, subject: "Order {{ .body.id }}: {{ .event }}", body: "{{ .body.id }}"}`, Deps{})(r)
	equal(t, "the subject", subjectOf(got), "Order : escalated")
	holds(t, got.body, "redrive retry")
}

func TestBinaryPayloadIsAttached(t *testing.T) {
	r := request()
	r.Data = []byte("\x00\xff\xfe")
	holds(t, mailing(t, toOps, Deps{})(r).body, `filename="id-1.bin"`, base64.StdEncoding.EncodeToString(r.Data))
}

func TestMailOverTLSWithAPassword(t *testing.T) {
	id := newIdentity(t)
	for _, scheme := range []string{"smtp", "smtps"} {
		box := mailbox{tls: &tls.Config{Certificates: []tls.Certificate{id.pair}}, implicit: scheme == "smtps", password: "p@ss word"}
		arrivals, address := box.collect(), box.listen(t)
		as := func(password string, trusting bool) Receiver {
			receiver := remote(open(t, toOps, mailDeps(scheme+"://sender:"+password+"@"+address)))
			if trusting {
				receiver.server.tls.RootCAs = id.pool
			}
			return receiver
		}
		holds(t, send(t, as("p%40ss%20word", false), request(), flows.Transient, flows.ReasonConnection).Record.Error, "certificate")
		lacks(t, dump(send(t, as("bad-password", true), request(), flows.Permanent, "smtp_535")), "bad-password")
		deliver(t, as("p%40ss%20word", true), request())
		equal(t, scheme+" mails", len(arrivals), 1)
	}
}

// remote gives a mailer on the loopback address the rules for any other host.
func remote(r Receiver) *mailer {
	m, other := r.(*mailer), must(parseMailServer("smtp://mail.example.com"))
	m.server.policy, m.server.tls.InsecureSkipVerify = other.policy, other.tls.InsecureSkipVerify
	return m
}

func TestPlainMailOnlyOnLoopback(t *testing.T) {
	for _, config := range []*tls.Config{nil, {Certificates: []tls.Certificate{newIdentity(t).pair}}} {
		box := mailbox{tls: config, password: "open-sesame"}
		arrivals := box.collect()
		receiver := open(t, toOps, mailDeps("smtp://sender:open-sesame@"+box.listen(t)))
		deliver(t, receiver, request())
		send(t, remote(receiver), request(), flows.Transient, flows.ReasonConnection)
		equal(t, "mails", len(arrivals), 1)
	}
}

func TestRefusedRecipient(t *testing.T) {
	receiver := open(t, "email: {to: [nobody@example.com]}", mailDeps("smtp://"+new(mailbox).listen(t)))
	holds(t, send(t, receiver, request(), flows.Permanent, "smtp_550").Record.Error, "no such user", "nobody@example.com")
}

func TestMailServerThatNeverGreets(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	for _, scheme := range []string{"smtp://", "smtps://"} {
		send(t, open(t, toOps+", timeout: 100ms", mailDeps(scheme+listener.Addr().String())), request(), flows.Transient, flows.ReasonTimeout)
	}
}

func TestMailSettings(t *testing.T) {
	equal(t, "the default port", must(parseMailServer("SMTP://mail.example.com/")).port, mail.DefaultPortTLS)
	equal(t, "the default port with TLS", must(parseMailServer("smtps://mail.example.com")).port, mail.DefaultPortSSL)
	_, flow, r := load(t, toOps)
	for _, url := range []string{"", "mail.example.com:587", "https://mail.example.com", "smtp://", "smtp://me:pass/word@host", "smtp://host:99999", "smtp://me:1#word@host"} {
		_, err := New(flow, r, mailDeps(url))
		holds(t, fmt.Sprint(err), "REDRIVE_SMTP_URL")
		lacks(t, fmt.Sprint(err), "pass/word")
	}
	_, err := New(flow, r, Deps{SMTP: SMTP{URL: "smtp://localhost", From: "nobody"}})
	holds(t, fmt.Sprint(err), "REDRIVE_SMTP_FROM")
}
