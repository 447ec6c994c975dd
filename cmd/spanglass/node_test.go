package main

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/netns"
	"example.com/spanglass/internal/child"
)

// nodePrometheus is where a node runs one.
const nodePrometheus = "127.0.0.1:19090"

// node runs programs in a network of their own, as a deployment's ports are fixed and on every address.
type node struct{ *netns.Network }

// start gives a program only that environment, or the test's if it is nil.
func (n node) start(t *testing.T, env []string, line ...string) daemon {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	command := n.Command(line...)
	command.Env, command.Stdout, command.Stderr = env, output, output
	process, err := child.Spawn(command, syscall.SIGKILL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Stop(testenv.Patience) })
	return daemon{process, output.Name()}
}

// ok is start for a program that must succeed. It returns the standard output.
func (n node) ok(t *testing.T, env []string, line ...string) string {
	t.Helper()
	var notices strings.Builder
	command := n.Command(line...)
	command.Env, command.Stderr = env, &notices
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%q: %v: %s%s", line, err, printed, &notices)
	}
	return strings.TrimSpace(string(printed))
}

func (n node) awaitOK(t *testing.T, server daemon, address string) {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	forwarded := "http://" + n.Forward(t, parsed.Host).Address + parsed.Path
	server.await(t, address+" answers 200", func() bool {
		response, err := testenv.Send(t.Context(), http.MethodGet, forwarded, http.Header{"Host": {parsed.Host}}, nil)
		return err == nil && response.Status == http.StatusOK
	})
}

// deployment is a server that runs on a node, at port 8080.
type deployment struct {
	node
	publicHost string
	// admin runs a command of spanglass beside the server, and returns its output.
	admin func(arguments ...string) string
	// startTunnel runs a client that may reach nodePrometheus.
	startTunnel func(token string) daemon
}

// use does an operator's first steps, queries a Prometheus directly and through a tunnel, and returns the agent.
func (d deployment) use(t *testing.T) *testenv.Agent {
	t.Helper()
	const backend = "http://" + nodePrometheus
	prometheus := d.start(t, nil, "prometheus", "--config.file=/dev/null", "--web.listen-address="+nodePrometheus,
		"--storage.tsdb.path="+t.TempDir())
	admin := func(line string) string { return d.admin(strings.Fields(line)...) }
	admin("org create acme --owner you@example.com")
	client := d.startTunnel(admin("tunnel create --org acme --name office"))
	client.await(t, "the tunnel connects", func() bool { return strings.Contains(client.output(), "msg=connected") })
	d.awaitOK(t, prometheus, backend+"/-/ready")
	// The command checks this one by the relay, at the address that the replica advertises.
	admin("datasource add --org acme --kind prometheus --instance office --tunnel office --url " + backend)
	admin("org egress acme --allow 127.0.0.1")
	admin("datasource add --org acme --kind prometheus --url " + backend)

	agent := &testenv.Agent{
		URL:    "http://" + d.Forward(t, "127.0.0.1:8080").Address + "/mcp",
		Token:  admin("token create --org acme --name ci --scopes telemetry:read,code:run"),
		Header: http.Header{"Host": {d.publicHost}},
	}
	for _, instance := range []string{"default", "office"} {
		wantProduct(t, agent.Call(t, "prometheus_query", testenv.Args{"query": "vector(6*7001)", "instance": instance}))
	}
	return agent
}

func wantCodeMode(t *testing.T, agent *testenv.Agent) {
	t.Helper()
	wantProduct(t, agent.Call(t, "execute", testenv.Args{"code": "return 6 * 7001", "instance": "default"}))
}

func wantProduct(t *testing.T, result testenv.Result) {
	t.Helper()
	if !strings.Contains(string(result.WantOK(t).Data), "42006") {
		t.Errorf("got %s, want 6 times 7001", result.Text)
	}
}
