package monitor

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestOnlyALoopbackListenerIsLocal(t *testing.T) {
	for address, want := range map[string]bool{"127.0.0.1": true, "::1": true, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		m := &Monitor{options: Options{Addr: &net.TCPAddr{IP: net.ParseIP(address)}}}
		testbed.Equal(t, "local on "+address, m.isLocal(httptest.NewRequest(http.MethodGet, "http://localhost/", nil)), want)
	}
}

func TestASessionEndsWithItsTimeOrItsToken(t *testing.T) {
	m := &Monitor{options: Options{Token: "now", Namespace: "redrive"}}
	earlier := &Monitor{options: Options{Token: "before"}}
	soon := time.Now().Add(time.Hour)
	_, signature, _ := strings.Cut(m.newSession(soon), ".")
	for value, want := range map[string]bool{
		m.newSession(soon): true, m.newSession(time.Now().Add(-time.Second)): false, earlier.newSession(soon): false,
		"9999999999." + signature: false, "now": false, "": false,
	} {
		testbed.Equal(t, "admitted with "+value, m.hasSession(withSession(value)), want)
	}
}

func TestBlanksAroundTheTokenDoNotCount(t *testing.T) {
	testbed.Equal(t, "in the header", ask(guarded(" right "), withBearer("right")).Code, 204)
	testbed.Equal(t, "in the form", ask(guarded("right "), withForm("right+")).Code, 303)
	testbed.Equal(t, "nothing but blanks", ask(guarded(" "), withBearer("")).Code, 401)
}
