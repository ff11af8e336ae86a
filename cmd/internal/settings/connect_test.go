package settings_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/cmd/internal/settings"
	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, pairs ...string) (*nats.Conn, error) {
	t.Helper()
	setEnv(t, pairs...)
	nc, err := must(settings.LoadNATS()).Connect(nats.Timeout(testbed.Patience))
	t.Cleanup(nc.Close)
	return nc, err
}

// trustedUser returns the configuration of a server in operator mode, and the
// credentials file of a user that it accepts.
func trustedUser(t *testing.T) (config, creds string) {
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	config = fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {\n",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), must(system.PublicKey()))
	for _, key := range []string{must(system.PublicKey()), must(account.PublicKey())} {
		config += fmt.Sprintf("%s: %s\n", key, must(jwt.NewAccountClaims(key).Encode(operator)))
	}
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return config + "}", testbed.WriteFile(t, "user.creds", string(must(jwt.FormatUserConfig(token, must(user.Seed())))))
}

func TestEveryWayToSignIn(t *testing.T) {
	user := must(nkeys.CreateUser())
	seed := testbed.WriteFile(t, "user.nk", string(must(user.Seed()))+"\r\n")
	operatorMode, creds := trustedUser(t)
	cert := testbed.NewCertificate(t)
	for name, c := range map[string]struct {
		server string
		client nats.Option
		env    []string
	}{
		"password":  {`authorization {user: app, password: "p@ss,w/rd"}`, nats.UserInfo("app", "p@ss,w/rd"), []string{"NATS_USER=app", "NATS_PASSWORD=p@ss,w/rd"}},
		"token":     {`authorization {token: sesame}`, nats.Token("sesame"), []string{"NATS_TOKEN=sesame"}},
		"lone user": {`authorization {token: sesame}`, nats.Token("sesame"), []string{"NATS_USER=sesame"}},
		"nkey":      {fmt.Sprintf(`authorization {users: [{nkey: %s}]}`, must(user.PublicKey())), must(nats.NkeyOptionFromSeed(seed)), []string{"NATS_NKEY=" + seed}},
		"creds":     {operatorMode, nats.UserCredentials(creds), []string{"NATS_CREDS=" + creds}},
		"mutual TLS": {
			fmt.Sprintf(`tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 60}`, cert.CertFile, cert.KeyFile),
			nats.Secure(cert.TLS()), []string{"NATS_CA=" + cert.CertFile, "NATS_CERT=" + cert.CertFile, "NATS_KEY=" + cert.KeyFile},
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := "NATS_URL=" + testbed.New(t, testbed.Config(c.server), testbed.ConnectWith(c.client)).URL()
			_, err := connect(t, append(c.env, url)...)
			testbed.Must(t, err)

			// A refusal is final, however patient the worker is.
			_, err = load(t, url).Await(t.Context(), time.Hour, zerolog.Nop(), nats.Timeout(testbed.Patience))
			testbed.Contains(t, "error without credentials", fmt.Sprint(err), "cannot connect to NATS", "; check NATS_")
		})
	}
}

func TestDomainAndInboxPrefix(t *testing.T) {
	bed := testbed.New(t, testbed.JetStream("domain: hub"))
	requests := bed.Subscribe("$JS.API.INFO") // the server maps its own domain to this
	s := load(t, "NATS_URL="+bed.URL(), "REDRIVE_JS_DOMAIN=hub", "REDRIVE_INBOX_PREFIX=_IN.app")
	nc := must(s.Connect(nats.Timeout(testbed.Patience)))
	defer nc.Close()
	js := must(jetstream.NewWithDomain(nc, s.Domain))
	testbed.Equal(t, "domain that answers", must(js.AccountInfo(bed.Context())).Domain, "hub")
	testbed.Contains(t, "reply subject", requests.Await(t, 1)[0].Reply, "_IN.app.")
}

func TestConnectSaysWhatToDo(t *testing.T) {
	addr := testbed.FreeAddr(t)
	_, err := connect(t, "REDRIVE_EMBEDDED_ADDR="+addr)
	testbed.Contains(t, "error", fmt.Sprint(err), addr, "start `redrive run`, or set NATS_URL")
}

func TestAwaitGivesUpAndKeepsThePassword(t *testing.T) {
	var log testbed.Log
	addr := testbed.FreeAddr(t)
	_, err := load(t, "NATS_URL=nats://app:hunter2@"+addr).Await(t.Context(), 300*time.Millisecond, zerolog.New(&log))
	testbed.Contains(t, "error", fmt.Sprint(err), "gave up after 300ms", addr, "check NATS_URL")
	if text := log.String() + fmt.Sprint(err); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestAwaitOutlastsAProxyWithNothingBehindIt(t *testing.T) {
	proxy := testbed.NewProxy(t, testbed.New(t).Servers[0].Addr)
	proxy.Cut()
	var log testbed.Log
	restore := zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { proxy.Restore() })
	nc, err := load(t, "NATS_URL="+proxy.Addr).Await(t.Context(), testbed.Patience, zerolog.New(&log).Hook(restore))
	testbed.Must(t, err)
	nc.Close()
	testbed.Contains(t, "log", log.String(), "NATS is unreachable; retrying", proxy.Addr)
}
