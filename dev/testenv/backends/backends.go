// Package backends gives a package's tests loaded telemetry backends: the real programs, or their recorded replies.
//
//	var suite = backends.New(backends.Config{Needs: []backends.Kind{backends.Loki}, Shop: true})
//
//	func TestMain(m *testing.M) { os.Exit(suite.Run(m.Run)) }
//
//	func TestSomething(t *testing.T) {
//		env := suite.Get(t)
//		// Query env.Loki with env.Now as the clock, and compare with env.Shop.Count.
//	}
//
// Prometheus and Alertmanager are always real. The others are real when all that the package needs are on PATH, and replayed otherwise.
// To be replayable, a test derives every time from Env.Now, writes only in Config.Load, and does not poll:
// a recording holds one reply for each distinct request.
package backends

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/localstack"
)

// Kind is a backend that tests can ask for.
type Kind = localstack.Kind

// The kinds of backend.
const (
	Prometheus  = localstack.Prometheus
	Prometheus3 = localstack.Prometheus3
	Loki        = localstack.Loki
	Tempo       = localstack.Tempo

	Alertmanager = localstack.Alertmanager
	Pyroscope    = localstack.Pyroscope
)

// Config declares what a package's tests need.
type Config struct {
	Needs []Kind
	// Editions run in the place of their kinds' usual programs. A package with several suites gives each its own Dir.
	Editions []localstack.Edition
	// Shop loads the demo shop, ending at Env.Now.
	Shop bool
	// Load plants the package's own fixtures. It runs under replay too, where only Prometheus keeps what it gets.
	Load func(ctx context.Context, now time.Time, w demo.Writers) error
	// PrometheusRules is the text of a rule file, evaluated each second by the wall clock and not by Env.Now.
	PrometheusRules string
	// LokiRules is the same for Loki's ruler. Env.Loki is handed out once all of them have been evaluated after Load.
	LokiRules string
	// AlertmanagerConfig is the text of its configuration.
	AlertmanagerConfig string
	// TempoGenerator is how Tempo's metrics generator is set up. By default there is none.
	TempoGenerator localstack.Generator
	// Own is needed in the place of all the above.
	Own *Own
	// Dir holds the recordings. It is testdata by default.
	Dir string
	// Log is told which versions ran. It is standard error by default.
	Log io.Writer
}

// Env is what a test works with. The URL of a backend that was not asked for is empty.
type Env struct {
	Prometheus  string
	Prometheus3 string
	Loki        string
	Tempo       string

	Alertmanager string
	Pyroscope    string
	// Own is the URL of Config.Own, and Marks are those that it set.
	Own   string
	Marks map[string]time.Time
	// Now is the clock to inject: a whole minute, at least a minute in the past, or when Own was full.
	Now time.Time
	// Shop is the loaded shop, if Config.Shop is set. Tests share it and must not change it.
	Shop *demo.Data
	// Versions has the version of each backend, real or recorded.
	Versions map[Kind]string
	// Replayed says that all but Prometheus and Alertmanager answer from recordings.
	Replayed bool
}

// Suite is the backends of one package. They start when a test first asks for them.
type Suite struct {
	config Config

	once  sync.Once
	env   Env
	err   error
	stack *localstack.Stack
	decks []*deck
	// stopOwn is set while Config.Own runs.
	stopOwn func() error
}

// New declares a suite, and starts nothing.
func New(config Config) *Suite {
	config.Dir = cmp.Or(config.Dir, "testdata")
	if config.Log == nil {
		config.Log = os.Stderr
	}
	return &Suite{config: config}
}

// Get returns the loaded backends, or fails the test. Parallel tests may call it.
func (s *Suite) Get(t testing.TB) Env {
	t.Helper()
	env, err := s.Start()
	if err != nil {
		t.Fatalf("backends: %v", err)
	}
	return env
}

// Start is Get for code that has no test at hand.
func (s *Suite) Start() (Env, error) {
	s.once.Do(func() { s.err = s.start(context.Background()) })
	return s.env, s.err
}

// Run runs the tests, closes the suite, and returns the exit code for TestMain.
func (s *Suite) Run(tests func() int) int {
	code := tests()
	if err := s.Close(code == 0); err != nil {
		s.logf("FAIL: %v", err)
		return max(code, 1)
	}
	return code
}

// Close stops the backends. It fails if any request had no recording, even one whose test passed.
// When recording, it writes the recordings only if the tests passed.
func (s *Suite) Close(passed bool) error {
	errs := []error{s.err}
	for _, d := range s.decks {
		errs = append(errs, d.close())
	}
	if s.stack != nil {
		errs = append(errs, s.stack.Stop())
	}
	if s.stopOwn != nil {
		errs = append(errs, s.stopOwn())
	}
	if err := errors.Join(errs...); err != nil || !passed || s.env.Replayed {
		return err
	}
	for _, d := range s.decks {
		file := recordingFile(s.config.Dir, d.kind)
		recorded := d.recording(s.env.Versions[d.kind], s.env.Now)
		recorded.Marks = s.env.Marks
		if err := recorded.write(file); err != nil {
			return err
		}
		s.logf("recorded %d exchanges in %s", len(d.exchanges), file)
	}
	return nil
}

func (s *Suite) logf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.config.Log, "backends: "+format+"\n", args...)
}
