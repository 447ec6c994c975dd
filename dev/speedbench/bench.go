// Package speedbench drives the real server over loopback against a canned backend, and checks it against its targets.
// docs/operating/performance.md has the method.
package speedbench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/cmd/spanglass/localpg"
	"example.com/spanglass/connectors/egress"
)

// Options say what to measure.
type Options struct {
	// Program is the path of spanglass.
	Program string
	// Backend is the address that the canned backend listens on. A peer must have it as its Grafana.
	Backend string
	// PeerURL and PeerPID are those of a running grafana/mcp-grafana, or empty.
	PeerURL string
	PeerPID int
	// RedisURL, if set, is that of a running Redis in which the servers count calls.
	RedisURL string
	// Parts are named in Run.
	Parts []string
	// Shapes limits the part memory to the shapes whose name holds this text.
	Shapes string
	// Calls is how many make one reading of CPU time.
	Calls int
	Orgs  int
	// Phase is the length of each half of a run of fairness, and Soak that of the soak.
	Phase, Soak time.Duration
	Out         io.Writer
}

// ErrMissed is returned when everything was measured, and a target was missed.
var ErrMissed = errors.New("a target was missed")

type run struct {
	Options
	dir, backendURL string
	postgres        *localpg.Server
	// end is the time of the canned backend's newest data.
	end    time.Time
	work   []work
	missed bool
}

type part func(context.Context, *site) error

// Run measures the parts in turn, each on a database and a server of its own, and writes the figures as Markdown.
func Run(ctx context.Context, options Options) (err error) {
	parts := map[string]part{
		"cost": cost, "size": size, "patterns": patterns, "teams": teams, "tenants": tenants, "fairness": fairness,
		"soak": soak, "memory": replyMemory, "tunnel": tunnels, "idle": idle,
	}
	if at := slices.IndexFunc(options.Parts, func(name string) bool { return parts[name] == nil }); at >= 0 {
		return fmt.Errorf("there is no part %q; they are %s", options.Parts[at], strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
	}
	if peer, err := url.Parse(options.PeerURL); options.PeerURL != "" && (err != nil || !egress.IsLoopback(peer.Hostname()) || options.PeerPID == 0) {
		return errors.New("a peer needs a loopback URL, and its process id")
	}
	if redis, err := url.Parse(options.RedisURL); options.RedisURL != "" && (err != nil || !egress.IsLoopback(redis.Hostname())) {
		return errors.New("a Redis needs a loopback URL")
	}
	end := time.Now().UTC().Truncate(time.Minute)
	listener, err := net.Listen("tcp", options.Backend)
	if err != nil {
		return err
	}
	backend := &http.Server{Handler: newCanned(end), ReadHeaderTimeout: time.Minute}
	go func() { _ = backend.Serve(listener) }()
	defer backend.Close()

	r := &run{Options: options, backendURL: "http://" + listener.Addr().String(), end: end, work: workloads(end)}
	// As root, Postgres runs as another user, who cannot enter root's TMPDIR.
	if r.dir, err = os.MkdirTemp("/tmp", "spanglass-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	if err := os.Chmod(r.dir, 0o711); err != nil { //nolint:gosec // others may pass through, not list
		return err
	}
	if r.postgres, err = localpg.Start(ctx, filepath.Join(r.dir, "postgres"), false); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.postgres.Stop()) }()
	for _, name := range options.Parts {
		s, err := r.newSite(ctx, name)
		if err != nil {
			return err
		}
		err = parts[name](ctx, s)
		s.close()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if r.missed {
		return ErrMissed
	}
	return nil
}

func (r *run) table(title string, columns ...string) {
	_, _ = fmt.Fprintf(r.Out, "\n%s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func (r *run) row(format string, args ...any) { _, _ = fmt.Fprintf(r.Out, "| "+format+" |\n", args...) }

// verdict marks a figure that misses its target.
func (r *run) verdict(met bool) string {
	if met {
		return ""
	}
	r.missed = true
	return " MISSED"
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
