package panels

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/fanout"
)

// Choices are the values that a variable's source has.
type Choices struct {
	Values []string
	// IsWhole is false if there are more.
	IsWhole bool
	// Last is set if only so much of the window's end could be read.
	Last time.Duration
	Err  error
}

// Choices lists the values of each variable that has a source, by its index.
func (r Reading) Choices(ctx context.Context, d board.Definition) []Choices {
	all, indexes := make([]Choices, len(d.Variables)), []int{}
	for i, variable := range d.Variables {
		if variable.Source != "" {
			indexes = append(indexes, i)
		}
	}
	// They are few, and none may wait for another's backend.
	ran := fanout.Map(ctx, max(len(indexes), 1), indexes, func(ctx context.Context, i int) (Choices, error) {
		ctx, _, stop := r.untilSilent(ctx)
		defer stop()
		found, err := r.choicesOf(ctx, d, i)
		if err != nil && errors.Is(context.Cause(ctx), errSilent) {
			err = r.silent(cmp.Or(d.Variables[i].Telemetry, "metrics"))
		}
		return found, err
	})
	for at, i := range indexes {
		all[i] = ran[at].Value
		all[i].Err = ran[at].Err
	}
	return all
}

func (r Reading) choicesOf(ctx context.Context, d board.Definition, index int) (found Choices, err error) {
	variable, language := d.Written().Variables[index], board.PromQL
	asked := ValuesRequest{Signal: insight.Metrics, Name: variable.Source, Window: r.Window}
	switch insight.Signal(variable.Telemetry) {
	case insight.Logs:
		asked.Signal, language = insight.Logs, board.LogQL
	case insight.Traces:
		asked.Signal = insight.Traces
	}
	if variable.Match != "" {
		if asked.Match, err = d.Reveal(r.Values).Fill(language, variable.Match); err != nil {
			return found, err
		}
		asked.Shown = r.withMarks(language, d.Variables[index].Match)
	}
	for range mostRefusals + 1 {
		err = inTime(ctx, func() (err error) {
			found.Values, found.IsWhole, err = r.Source.Values(ctx, asked)
			return err
		})
		length, _ := shorter(asked.Window.Length(), err)
		if length == 0 {
			break
		}
		asked.Window.Start, found.Last = r.Window.End.Add(-length), length
	}
	return found, err
}
