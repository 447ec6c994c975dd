package panels

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

const (
	// mostPieces of one query hold 30 days of Loki's logs, or 7 of Tempo's metrics.
	mostPieces = 9
	// mostOlderPieces are shared by the queries to one backend, and at most double its load.
	mostOlderPieces = board.MaxQueries
	// mostRefusals are enough for a limit of length, one of size, and a margin for each.
	mostRefusals = 4
	// mostValues never binds: it leaves the step to be the usual one.
	mostValues = 1000
)

// A job is one query on its way through a backend, which may take only a part of the window at once.
type job struct {
	asked Request
	found Found
	err   error
	// from is the start of what has been read, which ends where the window does.
	from time.Time
	// piece is the length in which the rest can be read, or 0 if it cannot or need not be.
	piece, step time.Duration
	// every is the length of a pipeline's windows, if it was raised.
	every      time.Duration
	isSilenced bool
}

// form says how the answers for neighbouring windows join.
type form int

const (
	// single is a figure for the whole window, such as a p95, which those of its parts do not give.
	single form = iota
	list
	steps
)

// formOf also returns the length of a pipeline's windows.
func formOf(asked Request) (_ form, every time.Duration) {
	isList := false
	switch asked.Language {
	case board.LogJSON, board.TraceJSON:
		pipeline, err := board.Pipeline(asked.Text)
		if isList = err == nil && pipeline.Summary == nil; err == nil && !isList && pipeline.Summary.Every > 0 {
			return steps, pipeline.Summary.Every
		}
		asked.IsInstant = true
	case board.LogQL:
		outline, err := logql.Inspect(logql.Split(asked.Text).FillIntervals(0, 0))
		isList = err == nil && !outline.Metric
	case board.TraceQL:
		isList = traceql.NewQuery(asked.Text).MetricsFunction() == ""
	case board.PromQL:
	}
	isOfRange := func(name string) bool { return name == "__range" || name == "__range_s" || name == "__range_ms" }
	switch {
	case isList:
		return list, 0
	case asked.IsInstant || slices.ContainsFunc(board.Mentions(asked.Text), isOfRange):
		return single, 0
	}
	return steps, 0
}

// shorter returns the length to ask for after a refusal, or 0 if its length is not to blame.
func shorter(refused time.Duration, err error) (length time.Duration, bySize bool) {
	limit, isTooLong := errors.AsType[timespec.TooLong](err)
	if !isTooLong {
		return 0, false
	}
	// A backend may widen a window before it measures it.
	length = min(limit.Longest, refused-refused/24)
	if length > 2*time.Hour {
		return length.Truncate(time.Hour), limit.BySize
	}
	return length.Truncate(time.Minute), limit.BySize
}

// readNewest reads the window, or as much of its end as the backend takes at once.
func (j *job) readNewest(ctx context.Context, source Source) (err error) {
	asked, whole, isHeavy := j.asked, j.asked.Window, false
	for range mostRefusals + 1 {
		if j.found, err = source.query(ctx, asked); err == nil {
			j.from, j.step = asked.Window.Start, asked.Step
			return nil
		}
		length, bySize := shorter(asked.Window.Length(), err)
		if length == 0 {
			break
		}
		isHeavy = isHeavy || bySize
		asked.Window.Start, j.piece = whole.End.Add(-length), length
		shape, every := formOf(asked)
		if shape == steps {
			reach := min(whole.Length(), length*(mostPieces-1))
			if isHeavy {
				reach = length
			}
			if asked.Step = every; every == 0 {
				asked.Step, _ = timeseries.Step(reach, 0, mostValues)
			}
			// Steps lie on multiples of their length, so pieces that do too share none.
			if j.piece = (length - asked.Step).Truncate(asked.Step); j.piece > 0 {
				asked.Window.Start = timespec.Floor(whole.End.Add(asked.Step-1-j.piece), asked.Step)
			}
		}
		if shape == single || isHeavy || j.piece < 0 {
			j.piece = 0
		}
	}
	return err
}

// readOlder adds up to so many pieces. It keeps what it has if one fails.
func (j *job) readOlder(ctx context.Context, source Source, most int) {
	asked := j.asked
	asked.Step = j.step
	for ; most > 0 && j.from.After(j.asked.Window.Start) && !j.isFull(); most-- {
		asked.Window = timespec.Range{Start: j.from.Add(-j.piece), End: j.from}
		if asked.Window.Start.Before(j.asked.Window.Start) {
			asked.Window.Start = j.asked.Window.Start
		}
		older, err := readPiece(ctx, source, asked)
		if err != nil || !j.found.join(older) {
			return
		}
		j.from = asked.Window.Start
	}
}

// readPiece keeps to the step. A source answers a remainder of at most one step with a single figure,
// which joins no series. So one that has data is read again with the step after it, which joining drops.
func readPiece(ctx context.Context, source Source, asked Request) (Found, error) {
	found, err := source.query(ctx, asked)
	isOffStep := len(found.Data.Series) > 0 && found.Data.StepSeconds != asked.Step.Seconds()
	if err != nil || !isOffStep || asked.Window.Length() > asked.Step {
		return found, err
	}
	asked.Window.End = asked.Window.End.Add(asked.Step)
	return source.query(ctx, asked)
}

// isFull says that nothing older would be shown.
func (j *job) isFull() bool { return j.found.Truncated && len(j.found.Data.Series) == 0 }

// isPartial is false of a list that has its newest items, and says that there are more.
func (j *job) isPartial() bool {
	isNewest := j.isFull() && len(j.found.Data.Rows) == 0
	return j.from.After(j.asked.Window.Start) && !isNewest
}
