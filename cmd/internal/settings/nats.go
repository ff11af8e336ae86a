package settings

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/kelseyhightower/envconfig"

	"github.com/redrive-nats/redrive/flows"
)

// defaultEmbeddedAddr is also where the nats CLI looks first.
const defaultEmbeddedAddr = "127.0.0.1:4222"

// NATS says how to reach an installation. It is all that the operator's
// commands need.
type NATS struct {
	// URL lists the servers, and may hold credentials. Empty is the embedded server.
	URL flows.Secret
	// EmbeddedAddr is where the embedded server listens, or Off.
	EmbeddedAddr string
	// Creds and NKey name files. At most one of them, User and Token is set.
	Creds, NKey     string
	User            string
	Password, Token flows.Secret
	// CA, Cert and Key name PEM files.
	CA, Cert, Key string

	Domain, InboxPrefix, Namespace string
}

// natsVariables spells out whole names and is read with no prefix: with one,
// envconfig would also take the bare name, such as NAMESPACE.
type natsVariables struct {
	URL          text   `envconfig:"NATS_URL"`
	Creds        text   `envconfig:"NATS_CREDS"`
	NKey         text   `envconfig:"NATS_NKEY"`
	User         text   `envconfig:"NATS_USER"`
	Password     string `envconfig:"NATS_PASSWORD"`
	Token        string `envconfig:"NATS_TOKEN"`
	CA           text   `envconfig:"NATS_CA"`
	Cert         text   `envconfig:"NATS_CERT"`
	Key          text   `envconfig:"NATS_KEY"`
	Domain       text   `envconfig:"REDRIVE_JS_DOMAIN"`
	InboxPrefix  text   `envconfig:"REDRIVE_INBOX_PREFIX"`
	Namespace    text   `envconfig:"REDRIVE_NAMESPACE"`
	EmbeddedAddr text   `envconfig:"REDRIVE_EMBEDDED_ADDR"`
}

var (
	namePattern    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	tokenPattern   = regexp.MustCompile(`^[^\s.*>]+$`)
	subjectPattern = regexp.MustCompile(`^[^\s.*>]+(\.[^\s.*>]+)*$`)
)

// LoadNATS reads the settings that say how to reach NATS, and no others. The
// error has one line for each problem.
func LoadNATS() (NATS, error) {
	var p problems
	n := p.nats()
	p.reachable(n)
	return n, p.err()
}

func (p *problems) nats() NATS {
	var v natsVariables
	envconfig.MustProcess("", &v) // text never fails to decode
	n := NATS{
		URL:          p.servers(flows.Secret(v.URL)),
		EmbeddedAddr: p.address("REDRIVE_EMBEDDED_ADDR", v.EmbeddedAddr, defaultEmbeddedAddr),
		Creds:        string(v.Creds),
		NKey:         string(v.NKey),
		User:         string(v.User),
		Password:     secret(v.Password),
		Token:        secret(v.Token),
		CA:           string(v.CA),
		Cert:         string(v.Cert),
		Key:          string(v.Key),
		Domain:       p.match("REDRIVE_JS_DOMAIN", v.Domain, tokenPattern, "one word without dots or wildcards, such as hub"),
		InboxPrefix:  p.match("REDRIVE_INBOX_PREFIX", v.InboxPrefix, subjectPattern, "a subject without wildcards, such as _INBOX_redrive"),
		Namespace:    p.match("REDRIVE_NAMESPACE", text(v.Namespace.or(flows.DefaultNamespace)), namePattern, "a name of up to 64 letters, digits, _ and -"),
	}
	p.credentials(n)
	if n.User != "" && n.Password == "" { // the nats CLI takes a lone user as a token
		n.User, n.Token = "", flows.Secret(n.User)
	}
	return n
}

func (p *problems) match(name string, value text, pattern *regexp.Regexp, want string) string {
	if value != "" && !pattern.MatchString(string(value)) {
		p.addf(name, "%q is not %s", value, want)
		return ""
	}
	return string(value)
}

func (p *problems) credentials(n NATS) {
	ways := setOf(variable{"NATS_CREDS", n.Creds}, variable{"NATS_NKEY", n.NKey},
		variable{"NATS_USER", n.User}, variable{"NATS_TOKEN", n.Token.Reveal()})
	if len(ways) > 1 {
		p.addf(strings.Join(ways, ", "), "these are different ways to sign in; set only one")
	}
	if n.Password != "" && n.User == "" {
		p.addf("NATS_PASSWORD", "needs NATS_USER")
	}
	if (n.Cert == "") != (n.Key == "") {
		p.addf("NATS_CERT, NATS_KEY", "a client certificate needs both")
	}
}

// reachable checks what only matters to a command that connects.
func (p *problems) reachable(n NATS) {
	if n.Embedded() && n.EmbeddedAddr == Off {
		p.addf("NATS_URL", "not set, and the embedded server is off (REDRIVE_EMBEDDED_ADDR); set it to your servers, such as nats://nats:4222")
	}
	for _, file := range n.files() {
		if file.value == "" {
			continue
		}
		// The value stays out of the message: it may be the key itself, set by mistake.
		_, err := os.ReadFile(file.value)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			p.addf(file.name, "must be the path of a readable file: %v", pathErr.Err)
		}
	}
}

func (n NATS) files() []variable {
	return []variable{{"NATS_CREDS", n.Creds}, {"NATS_NKEY", n.NKey}, {"NATS_CA", n.CA}, {"NATS_CERT", n.Cert}, {"NATS_KEY", n.Key}}
}
