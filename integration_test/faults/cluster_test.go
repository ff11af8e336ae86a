//go:build faults

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// accountFile is a part of every server's configuration that a reload can change.
const accountFile = "account.conf"

func (r *run) writeFile(name, text string) string {
	path := filepath.Join(r.dir, name)
	testbed.Must(r.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// limitAccount writes the account's storage limit in bytes; -1 is none.
func (r *run) limitAccount(bytes int) {
	r.writeFile(accountFile, fmt.Sprintf("accounts {APP {jetstream {max_file: %d}, users: [{user: app}]}}\nno_auth_user: app\n", bytes))
}

// startServers returns the addresses for clients.
func (r *run) startServers() (addrs []string) {
	r.limitAccount(-1)
	routes := make([]string, r.nodes)
	for i := range routes {
		routes[i] = testbed.FreeAddr(r.t)
	}
	for i, route := range routes {
		name, addr, web := fmt.Sprint("n", i+1), testbed.FreeAddr(r.t), testbed.FreeAddr(r.t)
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\njetstream {store_dir: %q}\ninclude %s\n",
			name, addr, web, filepath.Join(r.dir, name), accountFile)
		if r.nodes > 1 {
			// Without no_advertise, a worker would find a way around its proxies.
			config += fmt.Sprintf("cluster {name: faults, listen: %q, no_advertise: true, routes: [\"nats://%s\"]}\n",
				route, strings.Join(routes, `", "nats://`))
		}
		p := &process{run: r, name: name, command: []string{serverBinary(), "-c", r.writeFile(name+".conf", config)}, web: "http://" + web, health: "/healthz"}
		r.servers, addrs = append(r.servers, p), append(addrs, addr)
	}
	startAll(r.servers)
	return addrs
}

// startWorkers puts the first worker behind proxies, so that it can be cut off.
func (r *run) startWorkers(servers []string, receiverURL string) {
	file := r.writeFile("flows.yaml", flowFile(r.flows, receiverURL))
	var proxied []string
	for _, addr := range servers {
		proxy := testbed.NewProxy(r.t, addr)
		r.proxies, proxied = append(r.proxies, proxy), append(proxied, proxy.Addr)
	}
	for i := range workers {
		name, web, addrs := fmt.Sprint("w", i+1), testbed.FreeAddr(r.t), servers
		if i == 0 {
			addrs = proxied
		}
		r.workers = append(r.workers, &process{
			run: r, name: name, command: []string{redriveBinary(), "run", file}, web: "http://" + web, health: "/readyz",
			env: []string{"WORKER=" + name, "NATS_URL=" + natsURL(addrs), "REDRIVE_HTTP_ADDR=" + web},
		})
	}
	startAll(r.workers)
}

func natsURL(addrs []string) string { return "nats://" + strings.Join(addrs, ",nats://") }

func startAll(processes []*process) {
	for _, p := range processes {
		p.start()
	}
	for _, p := range processes {
		p.awaitHealth()
	}
}
