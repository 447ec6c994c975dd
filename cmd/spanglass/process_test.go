package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/spanglass/cmd/spanglass/dev"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/child"
)

// asProgram makes the test binary act as spanglass, so that tests meet its real signals, streams and exit codes.
const asProgram = "SPANGLASS_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(testenv.Run(m.Run))
}

// shell runs spanglass with only the given variables.
type shell []string

func (s shell) with(variables ...string) shell { return slices.Concat(s, variables) }

func (s shell) command(line string, more ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], append(strings.Fields(line), more...)...) //nolint:gosec // this test binary
	command.Env = shell{
		asProgram + "=1", "GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH"), "SPANGLASS_POSTGRES_BIN=" + os.Getenv("SPANGLASS_POSTGRES_BIN"),
		"SPANGLASS_MONTY=" + os.Getenv("SPANGLASS_MONTY"),
	}.with(s...)
	return command
}

func (s shell) run(line string, more ...string) (stdout, stderr string, code int) {
	var out, notices strings.Builder
	command := s.command(line, more...)
	command.Stdout, command.Stderr = &out, &notices
	_ = command.Run() // the exit code tells
	return out.String(), notices.String(), command.ProcessState.ExitCode()
}

// ok returns the standard output of a command that must succeed.
func (s shell) ok(t *testing.T, line string, more ...string) string {
	t.Helper()
	stdout, stderr, code := s.run(line, more...)
	if code != 0 {
		t.Fatalf("spanglass %s: exit %d: %s", line, code, stderr)
	}
	return stdout
}

func (s shell) fails(t *testing.T, phrase, line string, more ...string) {
	t.Helper()
	if stdout, stderr, code := s.run(line, more...); code == 0 || stdout != "" || !strings.Contains(stderr, phrase) {
		t.Errorf("spanglass %s: exit %d, printed %q and %q; want a failure with %q", line, code, stdout, stderr, phrase)
	}
}

// daemon is a spanglass that serves.
type daemon struct {
	*child.Process
	outputPath string
}

// start waits until the program says that it is serving.
func (s shell) start(t *testing.T, line string) daemon {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	command := s.command(line)
	command.Stdout, command.Stderr = output, output
	process, err := child.Spawn(command, syscall.SIGTERM)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Stop(testenv.Patience) })
	running := daemon{process, output.Name()}
	running.await(t, "spanglass "+line+" serves", func() bool { return strings.Contains(running.output(), "public_url") })
	return running
}

// await fails at once if the program ends.
func (d daemon) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testenv.Eventually(t, 2*testenv.Patience, what, func() bool {
		select {
		case <-d.Done():
			t.Fatalf("it ended before %s: %s", what, d.output())
		default:
		}
		return holds()
	})
}

func (d daemon) output() string {
	text, _ := os.ReadFile(d.outputPath)
	return string(text)
}

func (d daemon) stop(t *testing.T) {
	t.Helper()
	d.Stop(testenv.Patience)
	if d.ExitCode() != 0 {
		t.Errorf("exit %d: %s", d.ExitCode(), d.output())
	}
}

// devAgent connects as the data folder says to.
func devAgent(t *testing.T, dir string) *testenv.Agent {
	t.Helper()
	var saved dev.Credentials
	text, _ := os.ReadFile(filepath.Join(dir, "credentials.json")) //nolint:gosec // the test's own folder
	if err := json.Unmarshal(text, &saved); err != nil {
		t.Fatal(err)
	}
	return &testenv.Agent{URL: saved.URL, Token: saved.Token}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil { //nolint:gosec // the path is the test's own
		t.Fatal(err)
	}
	return path
}
