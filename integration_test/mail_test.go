package integration_test

import (
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
	"github.com/redrive-nats/redrive/worker"
)

// mailOnEscalation is a flow file that mails ops when erp fails for good.
func mailOnEscalation(erp *testbed.Receiver, emailKeys ...string) string {
	return testbed.WithReceiver(testbed.Orders(erp.URL, "notify: [{events: escalated, to: ops}]"),
		"ops", "email: {"+strings.Join(append([]string{"to: ops@example.com"}, emailKeys...), ", ")+"}")
}

func TestTheDefaultMailSaysWhatToDoAndHoldsNoPayload(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewMailServer(t, testbed.SMTP{})
	bed.Run(mailOnEscalation(erp), smtp.Option(), worker.WithPublicURL("https://redrive.example.com"))
	bed.Publish("orders.created", `{"card":"confidential"}`)

	mail, e := smtp.Await(1)[0], bed.Entries()[0]
	testbed.Equal(t, "envelope", append(mail.To, mail.From), []string{"ops@example.com", testbed.MailFrom})
	testbed.Contains(t, "subject", mail.Subject, "orders", "escalated")
	testbed.Contains(t, "body", mail.Body, "erp", "orders.created", "HTTP 404 Not Found", "https://redrive.example.com/messages/"+e.Key)
	if strings.Contains(mail.Subject+mail.Body, "confidential") {
		t.Errorf("the mail holds the payload:\n%s", mail.Body)
	}

	command := regexp.MustCompile(`redrive (retry \S+)`).FindStringSubmatch(mail.Body)
	if command == nil {
		t.Fatalf("no command in:\n%s", mail.Body)
	}
	erp.Set(testbed.Status(200))
	bed.CLI(strings.Fields(command[1])...)
	bed.AwaitEntries(0)
}

func TestAnyPayloadGivesItsMailAndStaysText(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewMailServer(t, testbed.SMTP{})
	bed.Run(mailOnEscalation(erp, `subject: "Bestellung <{{ .body.name }}>"`, `body: "{{ .id }}|{{ .attempt }}|{{ .error }}|{{ .body.name }}|end"`), smtp.Option())
	for i, c := range []struct{ payload, name string }{
		{`{"name":"Größe 注文 <b>"}`, "Größe 注文 <b>"},
		{`{"other":1}`, ""},
		{"\xff\x00 not JSON", ""},
	} {
		bed.Publish("orders.created", c.payload)
		mail := smtp.Await(i + 1)[i]
		testbed.Equal(t, "subject", mail.Subject, "Bestellung <"+c.name+">")
		testbed.Equal(t, "body", strings.TrimSpace(mail.Body), erp.AwaitBody(c.payload).ID+"|1|HTTP 404 Not Found|"+c.name+"|end")
	}

	bed.Publish("orders.created", `{"name":"x\r\nBcc: other@example.com\r\n\r\n.\r\ny"}`)
	mail := smtp.Await(4)[3]
	testbed.Equal(t, "recipients", append(mail.To, mail.Header["Bcc"]...), []string{"ops@example.com"})
	testbed.Contains(t, "subject", mail.Subject, "Bcc: other@example.com")
	testbed.Contains(t, "body", mail.Body, "\n.\ny|end")
	testbed.Contains(t, "content type", mail.Header.Get("Content-Type"), "text/plain")
}

func TestMailGoesOutOverTLSWithAPassword(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE sets the trusted roots only on Linux")
	}
	for name, implicit := range map[string]bool{"STARTTLS": false, "implicit": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed, erp, cert := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewCertificate(t)
			smtp := testbed.NewMailServer(t, testbed.SMTP{User: "redrive@example.com", Password: "p@ss:/word", TLS: cert.TLS(), Implicit: implicit})
			bed.Start(mailOnEscalation(erp), append(smtp.Env(), "SSL_CERT_FILE="+cert.CertFile)...)
			bed.Publish("orders.created", "7")

			testbed.Equal(t, "encrypted", smtp.Await(1)[0].TLS, true)
		})
	}
}

func TestAMailRefusedForNowGoesOutLater(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewMailServer(t, testbed.SMTP{})
	smtp.Refuse(451, "greylisted")
	bed.Run(mailOnEscalation(erp), smtp.Option())
	bed.Publish("orders.created", "7")

	testbed.Equal(t, "reason", bed.AwaitEvents("retry", 1)[0].Reason, "smtp_451")
	smtp.Accept()
	smtp.Await(1)
	bed.AwaitIdle()
	testbed.Equal(t, "mails and entries", []int{len(smtp.Mails()), len(bed.Entries())}, []int{1, 1})
}

func TestWrongMailSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200)), testbed.NewMailServer(t, testbed.SMTP{})
	file := mailOnEscalation(erp)
	testbed.Contains(t, "error without a server", refusalToRun(t, bed, file), "REDRIVE_SMTP_URL")
	testbed.Contains(t, "error for a scheme", refusalToRun(t, bed, file, worker.WithSMTP("http://"+smtp.Addr, testbed.MailFrom)), "smtp://")
	testbed.Contains(t, "error for a sender", refusalToRun(t, bed, file, worker.WithSMTP(smtp.URL, "nobody")), "REDRIVE_SMTP_FROM")

	w := bed.Launch(testbed.WriteFile(t, "flows.yaml", strings.Replace(file, "ops@example.com", "ops.example.com", 1)), smtp.Env()...)
	testbed.Equal(t, "exit code", w.Wait(), 1)
	testbed.Contains(t, "error for an address", w.Stderr.String(), "flows.yaml:2:", "ops.example.com")
}

func TestAFloodOfEscalationsGivesAFewMailsAndOneDigest(t *testing.T) {
	t.Parallel()
	messages := testbed.Size(120, 2000)
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(404)), testbed.NewMailServer(t, testbed.SMTP{})
	file := strings.Replace(mailOnEscalation(erp), "to: ops}", "to: ops, throttle: "+testbed.Size("3/20s", "3/50s")+"}", 1)
	for range 3 {
		bed.Run(file, smtp.Option())
	}
	bed.PublishMany("orders.created", messages)

	digest := smtp.Await(4)[3]
	testbed.Contains(t, "digest's subject", digest.Subject, strconv.Itoa(messages-3))
	testbed.Contains(t, "digest's body", digest.Body, strconv.Itoa(messages-3), "http_404")
	bed.AwaitIdle()
	testbed.Equal(t, "mails", len(smtp.Mails()), 4)
}

func TestASilentMailServerDelaysNeitherDeliveryNorShutdown(t *testing.T) {
	t.Parallel()
	const messages = 5
	bed, erp, smtp := testbed.New(t), testbed.NewReceiver(t, testbed.Reject(404, testbed.Numbers(messages)...)), testbed.NewMailServer(t, testbed.SMTP{})
	silent := testbed.NewProxy(t, smtp.Addr)
	silent.Stall()
	// Both timeouts are longer than the test's patience with the stop.
	file := strings.Replace(mailOnEscalation(erp), "ops: {", "ops: {timeout: 5m, ", 1)
	first := bed.Start(file, "REDRIVE_SMTP_URL=smtp://"+silent.Addr, "REDRIVE_SMTP_FROM="+testbed.MailFrom, "REDRIVE_SHUTDOWN_TIMEOUT=5m")
	bed.PublishMany("orders.created", messages)
	bed.AwaitEntries(messages)
	testbed.Until(t, "a mail is under way", func() bool { return silent.Accepted() > 0 })

	bed.Publish("orders.created", "healthy")
	erp.AwaitBody("healthy")
	first.Stop()
	testbed.Equal(t, "mails so far", smtp.Mails(), nil)

	bed.Run(file, smtp.Option())
	smtp.Await(messages)
	bed.AwaitIdle()
	testbed.Equal(t, "mails", len(smtp.Mails()), messages)
}
