package settings

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/flows"
)

// servers checks NATS_URL without quoting it: in a URL that does not parse,
// nobody can tell which part is the password.
func (p *problems) servers(list flows.Secret) flows.Secret {
	if _, ok := hosts(list); !ok {
		p.addf("NATS_URL", "must be servers such as nats://host:4222 (or tls://, ws://, wss://), separated by commas; "+
			"percent-encode a password in it, or use NATS_USER and NATS_PASSWORD")
	}
	return list
}

// hosts returns the servers of a list without their credentials.
func hosts(list flows.Secret) (names []string, ok bool) {
	for server := range strings.SplitSeq(list.Reveal(), ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		if !strings.Contains(server, "://") {
			if len(names) > 0 && strings.Contains(server, "@") {
				return nil, false // the rest of a password with a comma
			}
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") ||
			!slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return nil, false
		}
		names = append(names, u.Scheme+"://"+u.Host)
	}
	return names, len(names) > 0 || list == ""
}

// Embedded reports whether NATS is the server inside `redrive run`.
func (n NATS) Embedded() bool { return n.URL == "" }

// Servers names the servers without credentials, for logs and errors.
func (n NATS) Servers() string {
	names, _ := hosts(n.dialURL())
	return strings.Join(names, ",")
}

func (n NATS) dialURL() flows.Secret {
	if n.Embedded() {
		return flows.Secret("nats://" + Dialable(n.EmbeddedAddr))
	}
	return n.URL
}

// Dialable turns the address of a listener into one that reaches it from the
// same machine: "every interface" becomes loopback.
func Dialable(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
