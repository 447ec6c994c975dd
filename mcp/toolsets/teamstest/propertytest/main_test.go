// Package propertytest_test holds a team's answers over everybody's data to those that anybody gets
// over the team's data alone, on two sets of real backends. It also tries each known way around a
// restriction.
//
// A few dozen random queries of each language are recorded. SPANGLASS_TEAM_CASES runs more, and
// SPANGLASS_TEAM_SEED others; both need the real servers.
package propertytest_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/backends"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/team"
)

var (
	kinds  = []backends.Kind{backends.Prometheus, backends.Loki, backends.Tempo}
	shared = backends.New(backends.Config{
		Needs: kinds, Dir: "testdata/shared",
		Load: func(ctx context.Context, now time.Time, w demo.Writers) error { return plant(ctx, now, w, true) },
	})
	alone = backends.New(backends.Config{
		Needs: kinds, Dir: "testdata/alone",
		Load: func(ctx context.Context, _ time.Time, w demo.Writers) error {
			env, err := shared.Start()
			if err != nil {
				return err
			}
			return plant(ctx, env.Now, w, false)
		},
	})
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Run(func() int {
		return shared.Run(func() int { return alone.Run(m.Run) })
	}))
}

type (
	args   = testenv.Args
	labels = map[string]string
)

// world has callers of both sets of backends.
type world struct {
	now    time.Time
	env    backends.Env
	server *testenv.Server
	// teams see the same data by different terms: several, or one of a single value.
	teams [2]*testenv.Agent
	// admin sees all of the shared backends, and owner all of those that have only the team's data.
	admin, owner *testenv.Agent
}

func sourcesOf(env backends.Env) testenv.Sources {
	return testenv.Sources{datasource.Prometheus: env.Prometheus, datasource.Loki: env.Loki, datasource.Tempo: env.Tempo}
}

func inEverySignal(terms ...string) team.Settings {
	return team.Settings{Metrics: terms, Logs: terms, Traces: terms}
}

func start(t *testing.T) world {
	t.Parallel()
	w := world{env: shared.Get(t)}
	w.now = w.env.Now
	w.server = testenv.Start(t, testenv.At(w.now))
	w.admin, w.owner = w.server.Agent(t, sourcesOf(w.env)), w.server.Agent(t, sourcesOf(alone.Get(t)))
	w.teams[0] = w.admin.Org.TeamAgent(t, "pay", inEverySignal("namespace=pay,pay.eu", "cluster=eu"))
	w.teams[1] = w.admin.Org.TeamAgent(t, "owner", inEverySignal("owner=pay"))
	for _, agent := range []**testenv.Agent{&w.admin, &w.owner, &w.teams[0], &w.teams[1]} {
		*agent = (*agent).With("max_bytes=40960")
	}
	return w
}

// showsOthers reports whether a result has anything that only the others' data has.
func showsOthers(result testenv.Result) bool {
	return strings.Contains(string(result.Data)+strings.Join(result.Hints, "")+strings.Join(result.Warnings, ""), secret)
}
