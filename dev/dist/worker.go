package dist

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	// worker is the name under which the server looks for it, beside itself.
	worker = "monty"
	// noneToBeHad is an exit status of dev/scripts/fetch-worker.
	noneToBeHad = 3
)

// ErrNoWorker says that the registry has no code worker for a platform. The server works without one.
var ErrNoWorker = errors.New("the npm registry has no code worker for it")

// Worker returns the code worker that belongs beside a target. Only the server needs one.
func (t Target) Worker() (beside Target, needed bool) {
	return Target{worker, t.OS, t.Arch}, t.Program == server
}

// FetchWorker returns a worker's executable, which has been checked against its pinned hash.
func (r *Release) FetchWorker(ctx context.Context, target Target) ([]byte, error) {
	dir, err := os.MkdirTemp("", "spanglass-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	platform := target.OS + "/" + target.Arch
	fetch := exec.CommandContext(ctx, "dev/scripts/fetch-worker", platform, dir) //nolint:gosec // checked by Plan
	fetch.Dir = r.source
	output, err := fetch.CombinedOutput()
	if fetch.ProcessState.ExitCode() == noneToBeHad {
		return nil, fmt.Errorf("the server for %s has no code mode: %w", platform, ErrNoWorker)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fetch the code worker for %s: %w\n%s", platform, err, output)
	}
	return os.ReadFile(filepath.Join(dir, worker)) //nolint:gosec // in our own folder
}
