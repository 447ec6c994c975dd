package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/opennebulatest"
	"example.com/spanglass/internal/fault"
)

func TestDevServesWithNoSettingsAndKeepsItsStateThroughAnyEnd(t *testing.T) {
	t.Parallel()
	// The name is too long for a socket's path, and has a space.
	dir := filepath.Join(testenv.OpenDir(t), "my data "+strings.Repeat("x", 80))
	local := shell{"SPANGLASS_DATA_DIR=" + dir, "SPANGLASS_LISTEN=127.0.0.1:0"}
	local.fails(t, "no spanglass dev is running", "org list")

	first := local.with("SPANGLASS_MONTY="+filepath.Join(dir, "absent")).start(t, "dev")
	agent := devAgent(t, dir)
	for _, want := range []string{agent.URL, agent.Token, "datasource add", "code mode is off", "no such file"} {
		if !strings.Contains(first.output(), want) {
			t.Errorf("it does not print %q: %s", want, first.output())
		}
	}
	for _, name := range []string{"credentials.json", "master.key"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	local.fails(t, "another spanglass dev", "dev")
	agent.Call(t, "get_nodes", nil).WantError(t, fault.NotFound, "datasource add")
	first.stop(t)

	cloud := opennebulatest.Start(t, opennebulatest.Example(time.Now()))
	second := local.with("OPENNEBULA_URL="+cloud.URL, "OPENNEBULA_AUTH="+opennebulatest.Session, "LOKI_URL=ana:hunter2@127.0.0.1:1").start(t, "dev")
	if again := devAgent(t, dir); again.Token != agent.Token || !strings.Contains(second.output(), "NOT WORKING: cannot reach Loki") {
		t.Errorf("the token changed, or the dead Loki is not reported: %s", second.output())
	}
	devAgent(t, dir).Call(t, "execute", testenv.Args{"code": "pass"}).WantOK(t)
	if !strings.Contains(second.output(), "rlimits, no root") {
		t.Errorf("it does not name code mode's protections: %s", second.output())
	}
	site := &testenv.Server{URL: strings.TrimSuffix(devAgent(t, dir).URL, "/mcp")}
	_, link, _ := strings.Cut(second.output(), site.URL+"/link/")
	visitor := site.Stranger(t)
	visitor.Post(t, "/link/"+strings.SplitN(link, "\n", 2)[0], nil)
	if page := visitor.Get(t, "/o/dev/tokens"); !strings.Contains(page.Body, "dev@localhost") {
		t.Errorf("the printed link does not open the console: status %d, after: %s", page.Status, second.output())
	}
	if link := local.ok(t, "org create other --owner owner@example.test"); !strings.HasPrefix(link, site.URL+"/link/") {
		t.Errorf("a command's link does not lead to the running dev: %s", link)
	}
	second.Signal(syscall.SIGKILL)
	second.ExitCode()

	if said := local.with("LOKI_URL=127.0.0.1:2").start(t, "dev").output(); !strings.Contains(said, "default/loki at http://127.0.0.1:2") {
		t.Errorf("a changed variable is not in use: %s", said)
	}
	agent = devAgent(t, dir)
	agent.Call(t, "get_nodes", nil).WantOK(t)
	if log := local.ok(t, "audit list --org dev"); !strings.Contains(log, `"outcome":"not_found"`) {
		t.Errorf("the call of the first run is not in %s", log)
	}

	record, _ := os.ReadFile(filepath.Join(dir, "postgres/data/postmaster.pid")) //nolint:gosec // the test's own folder
	postgres, _ := strconv.Atoi(strings.Fields(string(record))[0])
	if err := syscall.Kill(postgres, syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		testenv.Eventually(t, testenv.Patience, "readiness follows Postgres down and up", func() bool {
			response, _ := testenv.Send(t.Context(), http.MethodGet, strings.TrimSuffix(agent.URL, "mcp")+"readyz", nil, nil)
			return response.Status == want
		})
	}
}

func TestDevWithoutPostgresNamesTheInstallLine(t *testing.T) {
	t.Parallel()
	shell{"SPANGLASS_POSTGRES_BIN=" + t.TempDir()}.fails(t, "install them with: ", "dev --listen 127.0.0.1:0 --data-dir", testenv.OpenDir(t))
}

// make run and the chart pass on variables, and no flags.
func TestATakenPortNamesTheVariableThatMovesIt(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for _, name := range []string{"SPANGLASS_LISTEN", "SPANGLASS_OPS_LISTEN"} {
		settings := shell{"SPANGLASS_LISTEN=127.0.0.1:0", name + "=" + other.Listener.Addr().String()}
		settings.fails(t, "choose another address with "+name, "dev --data-dir", testenv.OpenDir(t))
	}
}
