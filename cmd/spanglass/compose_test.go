package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"example.com/spanglass/tenancy/secret"
)

const composeDir = "../../deploy/compose/"

type composeService struct {
	// A variable is nil if nothing sets it.
	Environment map[string]*string
	Healthcheck struct{ Test []string }
}

func (s composeService) env() (env shell) {
	for name, value := range s.Environment {
		if value != nil {
			env = append(env, name+"="+*value)
		}
	}
	return env
}

// composeServices has Compose read its file, with a .env as the manual makes it and then those lines.
func composeServices(t *testing.T, more ...string) map[string]composeService {
	t.Helper()
	lines := shell{"SPANGLASS_MASTER_KEY=" + secret.NewKey(), "SPANGLASS_DATABASE_PASSWORD=a/b+c=", "POSTGRES_PASSWORD=root"}
	config := exec.Command("docker-compose", "--file", composeDir+"compose.yaml", //nolint:gosec // the test's own file
		"--env-file", writeFile(t, strings.Join(lines.with(more...), "\n")), "config", "--format=json")
	config.Env, config.Stderr = []string{"HOME=" + t.TempDir()}, t.Output()
	printed, err := config.Output()
	if err != nil {
		t.Fatalf("%v; make test installs it", err)
	}
	var project struct{ Services map[string]composeService }
	decode(t, string(printed), &project)
	return project.Services
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
}

// everySetting gives a value of its own to each variable that serve reads, but for those named.
func everySetting(except ...string) (settings shell) {
	names := []string{"GOGC", "GOMEMLIMIT", "OTEL_EXPORTER_OTLP_ENDPOINT", "SSL_CERT_FILE"}
	model := kong.Must(&cli{}).Model
	serve := slices.IndexFunc(model.Children, func(command *kong.Node) bool { return command.Name == "serve" })
	for _, flag := range slices.Concat(model.Flags, model.Children[serve].Flags) {
		names = append(names, flag.Envs...)
	}
	for n, name := range names {
		if name != "SPANGLASS_DATA_DIR" && !slices.Contains(except, name) { // serve has no data folder
			settings = append(settings, fmt.Sprintf("%s=https://a.test,b:%d", name, n))
		}
	}
	return settings
}

func wantSettings(t *testing.T, got, want shell) {
	t.Helper()
	for _, setting := range want {
		if !slices.Contains(got, setting) {
			t.Errorf("the server does not get %s", setting)
		}
	}
}

func TestComposePassesOnEverySettingButNotTheSuperusersPassword(t *testing.T) {
	t.Parallel()
	// The file has its own Postgres, and publishes and checks one port.
	settings := everySetting("SPANGLASS_DATABASE_URL", "SPANGLASS_LISTEN")
	server := composeServices(t, settings...)["spanglass"]
	wantSettings(t, server.env(), settings)
	if slices.ContainsFunc(server.env(), func(setting string) bool { return strings.HasSuffix(setting, "=root") }) {
		t.Errorf("the server gets %q", server.env())
	}
}

// The shop's loader has tests of its own, so a program that does nothing stands in for it.
func TestTheComposeDemoRegistersItsBackendsOnceAndPrintsALink(t *testing.T) {
	t.Parallel()
	replies := map[string]string{
		"/api/v1/query":            `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`,
		"/loki/api/v1/query_range": `{"status":"success","data":{"resultType":"streams","result":[]}}`,
		"/loki/api/v1/labels":      `{"status":"success","data":["app"]}`,
		"/api/search":              `{"traces":[],"metrics":{}}`,
	}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if replies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, replies[r.URL.Path])
	}))
	t.Cleanup(backend.Close)
	programs := t.TempDir()
	for name, program := range map[string]string{"spanglass": os.Args[0], "load": "true"} {
		path, err := exec.LookPath(program)
		if err == nil {
			err = os.Symlink(path, filepath.Join(programs, name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	operator, _ := installed(t)
	for range 2 {
		setup := exec.Command("bash", composeDir+"demo/setup")
		setup.Env = operator.with(asProgram+"=1", "GORACE=atexit_sleep_ms=0", "PATH="+programs+":"+os.Getenv("PATH"),
			"PROMETHEUS_URL="+backend.URL, "LOKI_URL="+backend.URL, "TEMPO_URL="+backend.URL,
			"SPANGLASS_EGRESS_ALLOW=127.0.0.1", "SPANGLASS_PUBLIC_URL=http://localhost:8080")
		if said, err := setup.CombinedOutput(); err != nil || !strings.Contains(string(said), "this link:\nhttp://localhost:8080/") {
			t.Fatalf("%v: %s", err, said)
		}
	}
	if listed := operator.ok(t, "datasource list --org demo"); strings.Count(listed, backend.URL) != 3 {
		t.Errorf("listed %s", listed)
	}
}
