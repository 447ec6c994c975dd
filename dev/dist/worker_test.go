package dist_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/spanglass/dev/dist"
)

func TestOnlyARegistryThatLacksTheWorkerLetsAReleaseGoOnWithoutIt(t *testing.T) {
	release := must(dist.Plan(dist.Options{Source: "../..", Version: "1.2.3", Programs: "spanglass"}))(t)
	for _, test := range []struct {
		name, npm, want string
		goesOn          bool
	}{
		{"not in the registry", `echo "npm error code E404" >&2; exit 1`, "has no code mode", true},
		{"no registry", `echo "npm error code ECONNREFUSED" >&2; exit 1`, "ECONNREFUSED", false},
		{"another file", `mkdir package; echo other >package/monty; tar -czf got.tgz package`, "expected hash", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			programs := t.TempDir()
			script := []byte("#!/bin/sh\n" + test.npm)
			if err := os.WriteFile(filepath.Join(programs, "npm"), script, 0o700); err != nil { //nolint:gosec // a program
				t.Fatal(err)
			}
			t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
			for _, server := range release.Targets {
				worker, _ := server.Worker()
				got, err := release.FetchWorker(t.Context(), worker)
				if got != nil || err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, dist.ErrNoWorker) != test.goesOn {
					t.Errorf("%v gave %d bytes and %v, want %q", worker, len(got), err, test.want)
				}
			}
		})
	}
}
