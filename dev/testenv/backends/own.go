package backends

import (
	"context"
	"errors"
	"os"
	"time"

	"example.com/spanglass/dev/localstack"
)

// Own is a backend that its own package starts and fills, and that a suite only records and replays.
type Own struct {
	Kind Kind
	// Start fails with localstack.ErrMissing if the program is not installed.
	Start func(ctx context.Context) (Running, error)
}

// Running is an Own backend that has been filled.
type Running struct {
	URL, Version string
	// Marks are the times at which things were done to it, by a name. They are recorded with its
	// replies, since a program that keeps its own clock cannot be given data of another time.
	Marks map[string]time.Time
	Stop  func() error
}

func (s *Suite) startOwn(ctx context.Context) error {
	own := s.config.Own
	s.env.Versions = map[Kind]string{}
	running, err := own.Start(ctx)
	record := os.Getenv("SPANGLASS_RECORD") == "1"
	switch isMissing := errors.Is(err, localstack.ErrMissing); {
	case isMissing && record:
		return s.checkRecordable(err)
	case isMissing:
		return s.replay(err)
	case err != nil:
		return err
	}
	s.stopOwn = running.Stop
	s.logf("real %s %s", own.Kind, running.Version)
	if record {
		if err := s.checkRecordable(nil); err != nil {
			return err
		}
		running.URL = s.add(newDeck(own.Kind, running.URL, nil))
	}
	s.env.Now, s.env.Marks = time.Now().UTC().Truncate(time.Second), running.Marks
	s.env.set(own.Kind, running.URL, running.Version)
	return nil
}
