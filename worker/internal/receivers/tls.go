package receivers

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/redrive-nats/redrive/flows"
)

// trust is the content of a receiver's PEM files.
type trust struct {
	ca           []byte
	certificates []tls.Certificate
}

func loadTLS(files *flows.TLS) (t trust, err error) {
	if files == nil {
		return t, nil
	}
	if files.CA != "" {
		if t.ca, err = os.ReadFile(files.CA); err != nil {
			return t, fmt.Errorf("tls.ca: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(t.ca) {
			return t, fmt.Errorf("tls.ca: %s holds no PEM certificate", files.CA)
		}
	}
	if files.Cert != "" || files.Key != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return t, fmt.Errorf("tls.cert %s with tls.key %s: %w", files.Cert, files.Key, err)
		}
		t.certificates = []tls.Certificate{pair}
	}
	return t, nil
}

// forReceiver trusts a private CA alone.
func (t trust) forReceiver() *tls.Config { return t.config(x509.NewCertPool()) }

// forTokens trusts the system's CAs too: the issuer of tokens is often public
// where the receiver is not.
func (t trust) forTokens() *tls.Config {
	system, err := x509.SystemCertPool()
	if err != nil {
		return t.forReceiver()
	}
	return t.config(system)
}

func (t trust) config(roots *x509.CertPool) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: t.certificates}
	if roots.AppendCertsFromPEM(t.ca) {
		config.RootCAs = roots
	}
	return config
}
