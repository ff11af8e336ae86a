package integration_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// Every secret in this file holds the word, so one search finds any of them.
const secretWord = "hush"

func TestSecretsAppearNowhereEvenWhenEchoed(t *testing.T) {
	t.Parallel()
	bed, smtp := testbed.New(t), testbed.NewMailServer(t, testbed.SMTP{User: "mailer", Password: "hush-smtp"})
	hook, closed := testbed.NewReceiver(t, testbed.Status(200)), testbed.NewProxy(t, "")
	closed.Cut()
	erp := testbed.NewReceiver(t, echoEverything)
	signingKey := "whsec_" + base64.StdEncoding.EncodeToString([]byte("hush-signing-key-of-32-bytes-xxx"))
	w := bed.Start(fmt.Sprintf(`
receivers:
  basic:
    http:
      url: "%[1]s/${PATH_KEY}/orders?key=hush-query"
      headers: {X-Key: "Key ${API_KEY}"}
      basic: {user: redrive, password: hush-password}
      csrf: {url: "%[1]s/csrf"}
      sign: %[5]s
  oauth:
    http:
      url: "%[1]s/orders"
      oauth2: {token_url: "%[1]s/token", client_id: redrive, client_secret: hush-client}
  refused:
    http:
      url: "%[1]s/orders"
      oauth2: {token_url: "%[1]s/no-token", client_id: redrive, client_secret: hush-refused}
  userinfo: {http: {url: "http://hush-user:hush-userinfo@%[2]s/orders"}}
  unreachable: {http: {url: "http://hush-user:hush-closed@%[3]s/orders?key=hush-closed-query"}}
  hook: {http: {url: %[4]q}}
  ops: {email: {to: ops@example.com}}
flows:
  orders:
    subjects: "orders.>"
    to: [basic, oauth, refused, userinfo, unreachable]
    retry: {attempts: 2, delay: 50ms}
    store: {custom_status: "{{ .error }}"}
    notify: [{events: [retry, escalated], to: hook}, {events: escalated, to: ops}]
`, erp.URL, strings.TrimPrefix(erp.URL, "http://"), closed.Addr, hook.URL, signingKey),
		append(smtp.Env(), "PATH_KEY=hush-path", "API_KEY=hush-header", "REDRIVE_LOG_LEVEL=debug")...)
	bed.Publish("orders.created", "7")
	entries := bed.AwaitEntries(5)
	bed.AwaitIdle()

	places := map[string]string{
		"the log": w.Log.String(), "mail": fmt.Sprint(smtp.Await(5)), "notifications": fmt.Sprint(testbed.Bodies(hook.Await(10))),
	}
	for _, s := range bed.Streams() {
		for _, m := range bed.Messages(s.Config.Name, ">") {
			places["the stream "+s.Config.Name] += fmt.Sprintln(m.Subject, m.Header, string(m.Data))
		}
	}
	paths := []string{"/", "/flows/orders", "/metrics", "/readyz", "/api/entries"}
	for _, e := range entries {
		paths = append(paths, "/messages/"+e.Key)
	}
	for _, path := range paths {
		places[path] = w.Page(path)
	}
	for _, args := range [][]string{{"status", "--json"}, {"list", "--json"}, {"show", entries[0].Key}, {"retry", "--all"}} {
		places["redrive "+args[0]] = fmt.Sprint(bed.Try(args...))
	}

	testbed.Contains(t, "what was sent", fmt.Sprint(erp.Calls()), "hush-header", "hush-csrf", "hush-cookie", "hush-token")
	testbed.Contains(t, "what was stored", places["the stream KV_redrive"], "you sent")
	secrets := []string{secretWord, strings.TrimPrefix(signingKey, "whsec_")}
	for _, pair := range []string{"redrive:hush-password", "redrive:hush-client", "redrive:hush-refused", "hush-user:hush-userinfo"} {
		secrets = append(secrets, base64.RawStdEncoding.EncodeToString([]byte(pair)))
	}
	for place, text := range places {
		for _, secret := range secrets {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("%s shows a secret: %s", place, text[max(0, i-80):min(len(text), i+60)])
			}
		}
	}
}

// echoEverything hands out tokens, and answers the rest with all that it was sent.
func echoEverything(c testbed.Call) testbed.Reply {
	switch c.URL.Path {
	case "/csrf":
		return testbed.Reply{Header: http.Header{"X-Csrf-Token": {"hush-csrf"}, "Set-Cookie": {"session=hush-cookie"}}}
	case "/token":
		return testbed.Reply{Header: http.Header{"Content-Type": {"application/json"}}, Body: `{"access_token":"hush-token","token_type":"Bearer","expires_in":3600}`}
	}
	user, password, _ := (&http.Request{Header: c.Header}).BasicAuth()
	echo := fmt.Sprint("you sent ", c.URL, c.Header, " as ", user, " with ", password, " and ", c.Body)
	return testbed.Reply{Status: 503, Body: echo, Header: http.Header{"X-Echo": {echo}, "Set-Cookie": {"fresh=hush-fresh-cookie"}}}
}

func TestAnAcknowledgmentCannotEchoTheSecretsOfItsExchange(t *testing.T) {
	t.Parallel()
	const echo = `{"status":"%s","detail":"with hush-token, hush%%2Dcsrf, hush-cookie and hush-fresh-cookie: no"}`
	bed, answer := testbed.New(t), make(chan struct{})
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		reply := echoEverything(c)
		if c.Body == "early" {
			<-answer
		}
		if reply.Status != 0 {
			reply.Status = 202
		}
		return reply
	})
	bed.Run(testbed.OrdersTo(fmt.Sprintf(`ack: application, http: {url: %[1]q, csrf: {url: "%[1]s/csrf"},
    oauth2: {token_url: "%[1]s/token", client_id: redrive, client_secret: other}}`, erp.URL)))

	bed.Publish("orders.created", "late")
	bed.AwaitEvents("waiting", 1)
	ackBySubject(t, bed, erp.AwaitBody("late"), fmt.Sprintf(echo, "transient"))
	ackBySubject(t, bed, erp.AwaitBody("late"), fmt.Sprintf(echo, "permanent"))
	bed.AwaitEntries(1)
	bed.Publish("orders.created", "early")
	ackBySubject(t, bed, erp.AwaitBody("early"), fmt.Sprintf(echo, "permanent"))
	testbed.Until(t, "the acknowledgment is applied", func() bool { return bed.Count(bed.Stream("ACKS"), ">") == 0 })
	close(answer)

	for _, e := range bed.AwaitEntries(2) {
		testbed.Equal(t, "error of "+e.Payload, e.Error, "with [redacted], [redacted], [redacted] and [redacted]: no")
	}
	bed.AwaitIdle()
	for _, s := range bed.Streams() {
		for _, m := range bed.Messages(s.Config.Name, ">") {
			if strings.Contains(string(m.Data), secretWord) {
				t.Errorf("%s shows a secret: %s", m.Subject, m.Data)
			}
		}
	}
}

func TestAPayloadThatHoldsASecretIsStillKeptAsPublished(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404))
	bed.Run(testbed.OrdersTo(fmt.Sprintf("http: {url: %q, basic: {user: redrive, password: hush-password}}", erp.URL)))
	bed.Publish("orders.created", "hush-password", "Authorization", "hush-password")

	e := bed.AwaitEntries(1)[0]
	testbed.Equal(t, "payload and header", append(e.Headers["Authorization"], e.Payload), []string{"hush-password", "hush-password"})
}

func TestThePasswordInTheNATSAddressIsNotShown(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, testbed.Config("authorization {user: redrive, password: hush-nats}"), testbed.ConnectWith(nats.UserInfo("redrive", "hush-nats")))
	erp := testbed.NewReceiver(t, testbed.Status(200))
	w := bed.Start(testbed.Orders(erp.URL), "NATS_URL=nats://redrive:hush-nats@"+bed.Servers[0].Addr, "REDRIVE_LOG_LEVEL=debug")
	bed.StopNATS()
	reason := w.AwaitNotReady()
	bed.StartNATS()
	w.AwaitReady()

	if shown := reason + w.Log.String(); strings.Contains(shown, secretWord) {
		t.Errorf("the password is in:\n%s", shown)
	}
}
