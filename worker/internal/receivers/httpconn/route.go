package httpconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/idna"
	"golang.org/x/net/proxy"
)

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// route is the way to an origin: direct, or through a proxy.
type route struct {
	origin string      // host and port
	tls    *tls.Config // nil for plain HTTP

	proxy       *url.URL
	proxyTLS    *tls.Config
	proxyFields []Field

	// An HTTP proxy gets plain requests with the whole URL and its credentials.
	uriPrefix   string
	extraFields []byte
}

func newRoute(origin *url.URL, config *tls.Config) (*route, error) {
	r := &route{origin: address(origin), tls: tlsFor(origin, config)}
	via, err := httpproxy.FromEnvironment().ProxyFunc()(origin)
	if err != nil || (via != nil && defaultPorts[via.Scheme] == "") {
		return nil, errors.New("HTTP_PROXY and HTTPS_PROXY must be http://, https:// or socks5:// URLs")
	}
	if via != nil {
		r.through(via, origin)
	}
	return r, nil
}

func (r *route) through(via, origin *url.URL) {
	r.proxy, r.proxyTLS = via, tlsFor(via, nil)
	if via.User != nil {
		r.proxyFields = []Field{{"Proxy-Authorization", Userinfo(via)}}
	}
	if r.tls == nil && !r.socks() {
		r.uriPrefix = "http://" + Host(origin)
		for _, f := range r.proxyFields {
			r.extraFields = appendField(r.extraFields, f.Name, f.Value)
		}
	}
}

// ProxyFields returns the credentials that the client sends to its proxy.
func (c *Client) ProxyFields() []Field { return c.route.proxyFields }

// Basic returns the header value for basic authentication.
func Basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Userinfo is Basic for the user and password in a URL, and empty without them.
func Userinfo(u *url.URL) string {
	if u.User == nil {
		return ""
	}
	password, _ := u.User.Password()
	return Basic(u.User.Username(), password)
}

// Host returns the Host header for a URL.
func Host(u *url.URL) string { return ascii(u.Host) }

func ascii(host string) string {
	encoded, _ := idna.ToASCII(host)
	return cmp.Or(encoded, host)
}

func address(u *url.URL) string {
	return net.JoinHostPort(ascii(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

func tlsFor(u *url.URL, base *tls.Config) *tls.Config {
	if u.Scheme != "https" {
		return nil
	}
	config := cmp.Or(base, &tls.Config{}).Clone()
	config.ServerName = ascii(u.Hostname())
	config.NextProtos = []string{"http/1.1"}
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	return config
}

func (r *route) socks() bool { return r.proxy.Scheme == "socks5" || r.proxy.Scheme == "socks5h" }

func (r *route) dial(ctx context.Context, deadline time.Time) (*conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	first := r.origin
	if r.proxy != nil {
		first = address(r.proxy)
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", first)
	if err != nil {
		return nil, err
	}
	c := newConn(r, socket)
	if err := r.open(ctx, deadline, c); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (r *route) open(ctx context.Context, deadline time.Time, c *conn) error {
	if r.proxy != nil {
		if err := r.passProxy(ctx, deadline, c); err != nil {
			return fmt.Errorf("proxy %s: %w", r.proxy.Host, err)
		}
	}
	if r.tls != nil {
		return c.secure(ctx, r.tls)
	}
	return nil
}

func (r *route) passProxy(ctx context.Context, deadline time.Time, c *conn) error {
	if r.socks() {
		dialer, err := proxy.FromURL(r.proxy, dialed{c.socket})
		if err == nil {
			_, err = dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", r.origin)
		}
		return err
	}
	if r.proxyTLS != nil {
		if err := c.secure(ctx, r.proxyTLS); err != nil {
			return err
		}
	}
	if r.tls == nil {
		return nil
	}
	return r.tunnel(ctx, deadline, c)
}

func (r *route) tunnel(ctx context.Context, deadline time.Time, c *conn) error {
	if err := c.bind(ctx, deadline); err != nil {
		return err
	}
	connect := Request{Method: http.MethodConnect, URI: r.origin, Host: r.origin, Fields: r.proxyFields}
	if _, err := c.stream.Write(connect.appendHead(nil, r)); err != nil {
		return err
	}
	var resp Response
	if err := resp.readHead(c); err != nil {
		return err
	}
	if resp.Status/100 != 2 {
		return fmt.Errorf("HTTP %d %s", resp.Status, http.StatusText(resp.Status))
	}
	return nil
}

// dialed lets the SOCKS client speak on a connection that is already there.
type dialed struct{ socket net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }
