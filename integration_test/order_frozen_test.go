//go:build slow

package integration_test

import (
	"crypto/tls"
	"fmt"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestAWorkerFrozenWhileItConnectsSendsNothingLate(t *testing.T) {
	t.Parallel()
	const keys = 60
	bed, cert, answer := testbed.New(t), testbed.NewCertificate(t), make(chan struct{})
	var hellos testbed.Record[struct{}]
	erp := testbed.NewReceiver(t, testbed.Status(200), func(s *httptest.Server) {
		s.TLS = cert.TLS()
		s.TLS.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
			hellos.Add(struct{}{})
			<-answer
			return nil, nil
		}
	})
	file := testbed.OrdersTo(fmt.Sprintf("http: {url: %q, tls: {ca: %q}}, timeout: 2m", erp.URL, cert.CertFile), "order: {key: .raw}")
	frozen := bed.Start(file)
	bed.PublishMany("orders.created", keys)
	hellos.Await(t, keys)
	frozen.Signal(syscall.SIGSTOP)
	close(answer)

	bed.Run(file)
	erp.Await(keys)
	frozen.Signal(syscall.SIGCONT)
	frozen.Stop()
	testbed.Equal(t, "calls", len(erp.Calls()), keys)
}
