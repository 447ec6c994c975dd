package clientcheck

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestTheManualNamesThePinnedVersions(t *testing.T) {
	var pinned struct {
		Dependencies map[string]string `json:"dependencies"`
	}
	must(t, json.Unmarshal([]byte(read(t, "testdata/package.json")), &pinned))
	if len(pinned.Dependencies) == 0 {
		t.Fatal("no client is pinned")
	}
	manual := read(t, "../../docs/getting-started/connect.md")
	for name, version := range pinned.Dependencies {
		if !strings.Contains(manual, "`"+name+"` "+version+" ") {
			t.Errorf("the manual does not name %s %s", name, version)
		}
	}
}

func TestTheLockFileNamesNoRegistry(t *testing.T) {
	if strings.Contains(read(t, "testdata/package-lock.json"), `"resolved"`) {
		t.Error("write it with npm install --omit-lockfile-registry-resolved, so that it works with any registry")
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path) //nolint:gosec // the test's own
	must(t, err)
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
