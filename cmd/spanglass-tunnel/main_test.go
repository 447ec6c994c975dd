package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/spanglass/cmd/spanglass/server"
	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/dev/testenv/incidents"
	"example.com/spanglass/internal/child"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/secret"
)

// role makes the test binary act as a client or a replica, so that tests meet real signals and sockets.
const role = "SPANGLASS_TEST_ROLE"

type args = testenv.Args

// window is one search of Tempo, which keeps the recording small.
const window = 4 * time.Minute

func incidentAt(now time.Time) *incidents.Incident {
	return incidents.Generate(incidents.Options{
		Fault: incidents.BadDeploy, Name: "shop", Every: 2500 * time.Millisecond,
		Start: now.Add(-3 * window), Onset: now.Add(-3 * time.Minute), End: now,
	})
}

var suite = backends.New(backends.Config{
	Needs:              []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo, backends.Alertmanager},
	AlertmanagerConfig: "{route: {receiver: nobody}, receivers: [{name: nobody}]}",
	Load: func(ctx context.Context, now time.Time, w demo.Writers) error {
		incident := incidentAt(now)
		slices.SortStableFunc(incident.Logs, func(a, b demo.Log) int { return a.Time.Compare(b.Time) })
		data := demo.Data{Start: incident.Start, End: now, Spans: incident.Spans}
		return errors.Join(w.Tempo.Write(ctx, incident.Spans), w.Loki.Write(ctx, incident.Logs),
			w.Prometheus.Write(ctx, data.Metrics(demo.OTelHTTP)))
	},
})

func TestMain(m *testing.M) {
	switch os.Getenv(role) {
	case "client":
		main()
	case "replica":
		if err := serveReplica(); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
	os.Exit(suite.Run(func() int { return testenv.Run(m.Run) }))
}

// serveReplica is spanglass serve, with the clock of the recordings. It may dial its own loopback.
func serveReplica() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	now, nowErr := time.Parse(time.RFC3339, os.Getenv("NOW"))
	keys, keysErr := secret.ParseKeyring(os.Getenv("KEY"))
	listener, listenErr := net.Listen("tcp", os.Getenv("LISTEN"))
	database, err := db.Open(ctx, os.Getenv("DATABASE"))
	if err := errors.Join(nowErr, keysErr, listenErr, err); err != nil {
		return err
	}
	defer database.Close()
	replica, err := server.New(server.Config{
		DB: database, Keys: keys, PublicURL: &url.URL{Scheme: "http", Host: "127.0.0.1"}, Log: slog.Default(),
		Network: datasource.Network{Guard: testenv.LoopbackGuard()}, Now: func() time.Time { return now },
		DrainDelay: 500 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	return replica.Serve(ctx, listener, nil)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// process is a program that runs until it is stopped, or its test ends.
type process struct {
	*child.Process
	outputPath string
}

func spawn(t testing.TB, command *exec.Cmd) process {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	started, err := child.Spawn(command, syscall.SIGTERM)
	if err != nil {
		t.Fatalf("%v; make test installs it", err)
	}
	running := process{started, output.Name()}
	t.Cleanup(func() {
		running.Stop(testenv.Patience)
		if said := running.output(); t.Failed() {
			t.Logf("the end of the output of %s:\n%s", command.Args, said[max(0, len(said)-1500):])
		}
	})
	return running
}

func (p process) output() string {
	text, _ := os.ReadFile(p.outputPath)
	return string(text)
}

func (p process) stop(t testing.TB) {
	t.Helper()
	if p.Stop(testenv.Patience); p.ExitCode() != 0 {
		t.Errorf("exit %d: %s", p.ExitCode(), p.output())
	}
}

// connections counts those that a client has made so far.
func (p process) connections() int { return strings.Count(p.output(), "msg=connected") }

// shell runs spanglass-tunnel with only the given variables.
type shell []string

func settings(server, token string, more ...string) shell {
	return append(shell{"SPANGLASS_URL=" + server, "SPANGLASS_TUNNEL_TOKEN=" + token}, more...)
}

func (s shell) command(arguments ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], arguments...) //nolint:gosec // this test binary
	command.Env = append([]string{role + "=client", "GORACE=atexit_sleep_ms=0"}, s...)
	return command
}

// start returns a client that has both its connections.
func (s shell) start(t testing.TB, arguments ...string) process {
	t.Helper()
	running := spawn(t, s.command(arguments...))
	testenv.Eventually(t, testenv.Patience, "the client connects", func() bool { return running.connections() >= 2 })
	return running
}

// ends runs a client that must exit with a code, having said each phrase.
func (s shell) ends(t testing.TB, code int, line string, phrases ...string) string {
	t.Helper()
	command := s.command(strings.Fields(line)...)
	said, _ := command.CombinedOutput()
	for _, phrase := range phrases {
		if got := command.ProcessState.ExitCode(); got != code || !strings.Contains(string(said), phrase) {
			t.Errorf("spanglass-tunnel %s: exit %d, want %d and %q in: %s", line, got, code, phrase, said)
		}
	}
	return string(said)
}

func hostOf(address string) string { return strings.TrimPrefix(address, "http://") }
