package speedbench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/spanglass/internal/child"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
)

// roomy limits are checked on every call like any others, and never reached.
var roomy = limit.Limits{CallsPerMinute: 10_000_000, Burst: 1_000_000, Concurrency: limit.Defaults().Concurrency}

// site is a database of organisations, and the real program that serves it.
type site struct {
	*run
	stores           tenancy.Stores
	databaseURL, key string
	url, opsURL      string
	process          *child.Process
	pid              int
	// Organisations that are added get these masking patterns, and backends under this path.
	patterns    []string
	backendPath string
	// tunnel, if set, makes the tunnel that an organisation's backends are behind, and returns its name.
	tunnel func(context.Context, principal.Principal) (string, error)
}

func (r *run) newSite(ctx context.Context, name string) (s *site, err error) {
	s = &site{run: r, key: secret.NewKey(), patterns: []string{`cust_[0-9]{6}`}}
	if s.databaseURL, err = r.postgres.CreateDatabase(ctx, name); err != nil {
		return nil, err
	}
	keys, err := secret.ParseKeyring(s.key)
	if err != nil {
		return nil, err
	}
	// Setting up need not wait for the disk. The server does.
	database, err := db.Open(ctx, s.databaseURL+"&synchronous_commit=off")
	if err != nil {
		return nil, err
	}
	s.stores = tenancy.NewStores(database, keys, datasource.Network{})
	_, err = database.Migrate(ctx)
	return s, err
}

// addOrgs makes organisations, each with the masking patterns and both backends behind a secret, and returns a token of each.
func (s *site) addOrgs(ctx context.Context, name string, count, scale int, limits limit.Limits) ([]string, error) {
	tokens := make([]string, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for n := range tokens {
		group.Go(func() error {
			org, err := s.stores.Orgs.Create(ctx, fmt.Sprintf("%s-%05d", name, n))
			if err != nil {
				return err
			}
			who := principal.OperatorOf(org.ID)
			err = s.stores.Orgs.SetLimits(ctx, who, limits)
			for _, pattern := range s.patterns {
				err = errors.Join(err, s.stores.Orgs.AddMaskPattern(ctx, who, pattern))
			}
			var through string
			if s.tunnel != nil && err == nil {
				through, err = s.tunnel(ctx, who)
			}
			for _, kind := range []datasource.Kind{datasource.Prometheus, datasource.Loki} {
				settings := datasource.Settings{URL: new(s.backendURL + s.backendPath + scalePath(scale)), Secret: new(secret.NewKey()), Tunnel: &through}
				_, failure := s.stores.Sources.Add(ctx, who, datasource.Change{Kind: kind, Settings: settings, NoCheck: true})
				err = errors.Join(err, failure)
			}
			if err == nil {
				tokens[n], _, err = s.stores.Tokens.Create(ctx, who, token.Spec{Name: "agent"})
			}
			return err
		})
	}
	return tokens, group.Wait()
}

// open serves so many organisations, whose limits are never reached.
func (s *site) open(ctx context.Context, orgs, scale int) (endpoint, error) {
	tokens, err := s.addOrgs(ctx, "org", orgs, scale, roomy)
	if err == nil {
		err = s.serve(ctx)
	}
	return s.endpoint(tokens...), err
}

// serve starts the program with its default settings, in place of any that was running.
func (s *site) serve(ctx context.Context) error {
	s.stop()
	var addresses [2]string
	for n := range addresses {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		addresses[n] = free.Addr().String()
		_ = free.Close()
	}
	logPath := filepath.Join(s.dir, "server.log")
	log, err := os.Create(logPath) //nolint:gosec // in the run's own folder
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(s.Program, "serve", "--listen", addresses[0], "--ops-listen", addresses[1]) //nolint:gosec // the user's own choice
	command.Stderr, command.Env = log, []string{
		"SPANGLASS_DATABASE_URL=" + s.databaseURL, "SPANGLASS_MASTER_KEY=" + s.key, "SPANGLASS_EGRESS_ALLOW=127.0.0.1",
		"SPANGLASS_REDIS_URL=" + s.RedisURL,
	}
	if s.process, err = child.Spawn(command, syscall.SIGKILL); err != nil {
		return err
	}
	s.pid, s.url, s.opsURL = command.Process.Pid, "http://"+addresses[0], "http://"+addresses[1]
	for range 600 {
		if _, err = fetch(ctx, s.url+"/readyz"); err == nil {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	said, _ := os.ReadFile(logPath) //nolint:gosec // as above
	return fmt.Errorf("the server did not start: %w: %s", err, said)
}

func (s *site) stop() {
	if s.process != nil {
		s.process.Stop(30 * time.Second)
	}
}

func (s *site) close() {
	s.stop()
	s.stores.DB.Close()
}

func (s *site) endpoint(tokens ...string) endpoint { return newEndpoint(s.url+"/mcp", tokens...) }

// metric reads one of the server's own.
func (s *site) metric(ctx context.Context, name string) (float64, error) {
	text, err := fetch(ctx, s.opsURL+"/metrics")
	if err != nil {
		return 0, err
	}
	return numberAfter(text, name)
}

// settle waits until the audit log of the calls so far is written, so that its cost is counted with them.
func (s *site) settle(ctx context.Context) error {
	for {
		if waiting, err := s.metric(ctx, "spanglass_audit_queue_bytes"); err != nil || waiting == 0 {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
