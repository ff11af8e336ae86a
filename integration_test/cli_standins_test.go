//go:build compose

package integration_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// standIns can replace the images that docker-compose.yml names, by the variable
// that overrides each. One fills a root folder with this machine's programs, and
// returns the Dockerfile instructions that the real image has.
var standIns = map[string]func(t *testing.T, root string) []string{
	"NATS_IMAGE": func(t *testing.T, root string) []string {
		server := filepath.Join(t.TempDir(), "nats-server")
		runTool(t, testbed.Root(), nil, "go", "build", "-o", server, "github.com/nats-io/nats-server/v2")
		addProgram(t, root, server)
		return []string{`ENTRYPOINT ["nats-server"]`}
	},
	"NATS_BOX_IMAGE": func(t *testing.T, root string) []string {
		addProgram(t, root, "nats")
		copyInto(t, root, testbed.WriteFile(t, "passwd", "root:x:0:0::/tmp:/bin/sh\n"), "/etc/passwd")
		return nil
	},
	"MAILPIT_IMAGE": func(t *testing.T, root string) []string {
		mailpit := filepath.Join(t.TempDir(), "mailpit")
		runTool(t, testbed.Root(), nil, "go", "build", "-o", mailpit, testbed.WriteFile(t, "main.go", mailpitStandIn))
		addProgram(t, root, mailpit)
		return []string{`ENTRYPOINT ["mailpit"]`}
	},
	"GO_IMAGE": func(t *testing.T, root string) []string {
		modules := t.TempDir()
		runTool(t, testbed.Root(), ownModuleCache(t, modules), "go", "mod", "download")
		copyInto(t, root, filepath.Join(modules, "cache", "download"), "/modules")
		goroot := runTool(t, testbed.Root(), nil, "go", "env", "GOROOT")
		for _, part := range []string{"VERSION", "go.env", "bin", "lib", "pkg", "src"} {
			copyInto(t, root, filepath.Join(goroot, part), "/usr/local/go/"+part)
		}
		copyInto(t, root, "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/ca-certificates.crt")
		return []string{"ENV PATH=/usr/local/go/bin:/bin GOPATH=/go HOME=/root GOPROXY=file:///modules GOSUMDB=off"}
	},
}

// mailpitStandIn has Mailpit's ports and TLS variables, and shows its mail as text.
const mailpitStandIn = `package main

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/emersion/go-smtp"
)

type inbox struct{ *os.File }

func (inbox) Mail(string, *smtp.MailOptions) error { return nil }
func (inbox) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (i inbox) Data(r io.Reader) error             { _, err := io.Copy(i.File, r); return err }
func (inbox) Reset()                               {}
func (inbox) Logout() error                        { return nil }

func main() {
	cert, err := tls.LoadX509KeyPair(os.Getenv("MP_SMTP_TLS_CERT"), os.Getenv("MP_SMTP_TLS_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	file, _ := os.Create("/tmp/mail")
	go http.ListenAndServe(":8025", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file.Name()) }))
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return inbox{file}, nil }))
	server.Addr, server.TLSConfig = ":1025", &tls.Config{Certificates: []tls.Certificate{cert}}
	log.Fatal(server.ListenAndServe())
}
`

// baseImages returns the variables that put a stand-in in the place of each image
// that the engine lacks. It pulls nothing: `docker pull` first to test with the real ones.
func baseImages(t *testing.T, project string) (env []string) {
	file, err := os.ReadFile(filepath.Join(testbed.Root(), "docker-compose.yml"))
	testbed.Must(t, err)
	for variable, fill := range standIns {
		image := cmp.Or(os.Getenv(variable), regexp.MustCompile(`\$\{` + variable + `:-([^}]+)\}`).FindStringSubmatch(string(file))[1])
		if exec.Command("docker", "image", "inspect", image).Run() != nil {
			t.Logf("the engine lacks %s; using a stand-in", image)
			image = project + "-" + strings.ToLower(variable)
			importImage(t, image, fill)
		}
		env = append(env, variable+"="+image)
	}
	return env
}

func importImage(t *testing.T, name string, fill func(*testing.T, string) []string) {
	root, archive := t.TempDir(), filepath.Join(t.TempDir(), "root.tar")
	addProgram(t, root, "busybox")
	for _, applet := range []string{"sh", "mkdir", "wget"} {
		testbed.Must(t, os.Symlink("busybox", filepath.Join(root, "bin", applet)))
	}
	testbed.Must(t, os.Mkdir(filepath.Join(root, "tmp"), 0o755))
	label := "stand-in=" + name // inherited by the build stages, which have no name
	args := []string{"docker", "import", "--change", "LABEL " + label}
	for _, instruction := range fill(t, root) {
		args = append(args, "--change", instruction)
	}
	runTool(t, root, nil, "tar", "-cf", archive, ".")
	runTool(t, root, nil, append(args, archive, name)...)
	t.Cleanup(func() {
		runTool(t, "", nil, "docker", "image", "prune", "--all", "--force", "--filter", "label="+label)
	})
}

// addProgram puts a program in /bin, with the shared libraries that it needs.
func addProgram(t *testing.T, root, name string) {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("a stand-in image needs %s, which `.ci/run compose` installs: %v", name, err)
	}
	copyInto(t, root, path, "/bin/"+filepath.Base(name))
	libraries, _ := exec.Command("ldd", path).Output() // fails on a static program
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
		copyInto(t, root, library, library)
	}
}

func copyInto(t *testing.T, root, from, to string) {
	to = filepath.Join(root, to)
	testbed.Must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	runTool(t, "", nil, "cp", "-RL", from, to)
}
