package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/spanglass/cmd/spanglass/localpg"
)

// CodeBlock returns the one fenced block of a page that holds a phrase, so that a test runs what the manual says.
func CodeBlock(t testing.TB, page, phrase string) string {
	t.Helper()
	text, err := os.ReadFile(page) //nolint:gosec // the test's own choice
	must(t, err)
	var found []string
	for i, part := range strings.Split(string(text), "```") {
		if _, block, _ := strings.Cut(part, "\n"); i%2 == 1 && strings.Contains(block, phrase) {
			found = append(found, block)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%s has %d code blocks with %q", page, len(found), phrase)
	}
	return found[0]
}

// Terminal is an operator's shell, which has one cluster's client programs.
type Terminal struct {
	dir, path string
}

// NewTerminal opens one in an empty folder.
func NewTerminal(t testing.TB, postgres *localpg.Server) Terminal {
	return Terminal{t.TempDir(), postgres.Binaries() + string(filepath.ListSeparator) + os.Getenv("PATH")}
}

// Try runs a script with only the given variables, until a command fails, and returns all that it printed.
func (s Terminal) Try(script string, variables ...string) (string, error) {
	shell := exec.Command("sh", "-ec", script) //nolint:gosec // the test's own script
	shell.Dir, shell.Env = s.dir, append([]string{"PATH=" + s.path}, variables...)
	said, err := shell.CombinedOutput()
	return string(said), err
}

// Run is Try for a script that must succeed.
func (s Terminal) Run(t testing.TB, script string, variables ...string) {
	t.Helper()
	if said, err := s.Try(script, variables...); err != nil {
		t.Fatalf("%s: %v: %s", script, err, said)
	}
}

// SQL types statements into psql.
func (s Terminal) SQL(t testing.TB, url, statements string) {
	t.Helper()
	s.Run(t, `printf %s "$SQL" | psql --no-psqlrc --set=ON_ERROR_STOP=1 "$URL"`, "URL="+url, "SQL="+statements)
}
