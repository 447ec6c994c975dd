package backends

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/spanglass/dev/demo"
	"example.com/spanglass/dev/localstack"
)

func (s *Suite) start(ctx context.Context) error {
	if s.config.Own != nil {
		return s.startOwn(ctx)
	}
	programs, missing, err := s.find(ctx)
	if err != nil {
		return err
	}
	record := os.Getenv("SPANGLASS_RECORD") == "1"
	if record {
		if err := s.checkRecordable(missing); err != nil {
			return err
		}
	}

	s.env = Env{Now: time.Now().UTC().Truncate(time.Minute).Add(-time.Minute), Versions: map[Kind]string{}}
	if missing != nil {
		if err := s.replay(missing); err != nil {
			return err
		}
		programs = slices.DeleteFunc(programs, func(p localstack.Program) bool { return !alwaysReal(p.Kind) })
	}

	s.stack, err = localstack.Start(ctx, programs, localstack.Options{
		PrometheusRules: s.config.PrometheusRules, LokiRules: s.config.LokiRules, AlertmanagerConfig: s.config.AlertmanagerConfig,
		TempoGenerator: s.config.TempoGenerator,
	})
	if err != nil {
		return err
	}
	if err := s.stack.Load(ctx, s.load); err != nil {
		return fmt.Errorf("load the data: %w", err)
	}
	if s.config.LokiRules != "" && !s.env.Replayed {
		if err := s.stack.AwaitLokiRules(ctx); err != nil {
			return err
		}
	}
	for _, program := range programs {
		s.logf("real %s", program)
		url := s.stack.URL(program.Kind)
		if record && !alwaysReal(program.Kind) {
			url = s.add(newDeck(program.Kind, url, nil))
		}
		s.env.set(program.Kind, url, program.Version)
	}
	return nil
}

// alwaysReal is for the programs that Debian has.
func alwaysReal(kind Kind) bool { return kind == Prometheus || kind == Alertmanager }

// find returns the needed programs that are installed, and why the ones that can be replayed are not.
func (s *Suite) find(ctx context.Context) (programs []localstack.Program, missing, err error) {
	for _, kind := range s.needs() {
		program, err := s.program(ctx, kind)
		switch {
		case err == nil:
			programs = append(programs, program)
		case errors.Is(err, localstack.ErrMissing) && !alwaysReal(kind):
			missing = errors.Join(missing, err)
		default:
			return nil, nil, err
		}
	}
	return programs, missing, nil
}

func (s *Suite) program(ctx context.Context, kind Kind) (localstack.Program, error) {
	for _, edition := range s.config.Editions {
		if edition.Kind == kind {
			return edition.Find(ctx)
		}
	}
	return localstack.Find(ctx, kind)
}

func (s *Suite) needs() []Kind {
	if s.config.Own != nil {
		return []Kind{s.config.Own.Kind}
	}
	return slices.Compact(slices.Sorted(slices.Values(s.config.Needs)))
}

func (s *Suite) checkRecordable(missing error) error {
	if missing != nil {
		return fmt.Errorf("recording needs the real backends: %w", missing)
	}
	if _, err := os.Stat(s.config.Dir); errors.Is(err, os.ErrNotExist) {
		return nil // There is nothing to lose yet.
	}
	for _, name := range []string{"run", "skip", "short"} {
		if filter := flag.Lookup("test." + name); filter != nil && filter.Value.String() != filter.DefValue {
			return fmt.Errorf("recording with -%s would drop what the other tests recorded: run the whole package", name)
		}
	}
	return nil
}

// replay serves every needed backend that is not always real from its recording, and adopts the recordings' clock.
func (s *Suite) replay(missing error) error {
	s.env.Replayed = true
	for _, kind := range s.needs() {
		if alwaysReal(kind) {
			continue
		}
		file := recordingFile(s.config.Dir, kind)
		recorded, err := readRecording(file)
		if err != nil {
			return fmt.Errorf("%w\nand there is nothing to replay (`make record` writes it): %w", missing, err)
		}
		if len(s.decks) > 0 && !recorded.Now.Equal(s.env.Now) {
			return fmt.Errorf("%s is from another run than the recordings beside it: run `make record`", file)
		}
		s.env.Now, s.env.Marks = recorded.Now, recorded.Marks
		s.env.set(kind, s.add(newDeck(kind, "", recorded.Exchanges)), recorded.Version)
		s.logf("*** REPLAYING %s %s as recorded at %s; the real program is NOT running ***",
			kind, recorded.Version, recorded.Now.Format(time.RFC3339))
	}
	s.logf("%v", missing)
	return nil
}

func (s *Suite) add(d *deck) (url string) {
	s.decks = append(s.decks, d)
	return d.server.URL
}

func (s *Suite) load(ctx context.Context, w demo.Writers) error {
	if s.config.Shop {
		s.env.Shop = demo.Generate(demo.Options{End: s.env.Now})
		if err := w.Load(ctx, s.env.Shop); err != nil {
			return err
		}
	}
	if s.config.Load == nil {
		return nil
	}
	return s.config.Load(ctx, s.env.Now, w)
}

func (e *Env) set(kind Kind, url, version string) {
	e.Versions[kind] = version
	switch kind {
	case Prometheus:
		e.Prometheus = url
	case Prometheus3:
		e.Prometheus3 = url
	case Loki:
		e.Loki = url
	case Pyroscope:
		e.Pyroscope = url
	case Alertmanager:
		e.Alertmanager = url
	case Tempo:
		e.Tempo = url
	default:
		e.Own = url
	}
}
