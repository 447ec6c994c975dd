package panels

import (
	"context"
	"slices"
	"testing"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

const day = 24 * time.Hour

// Real backends cannot be filled to their limits of size, nor made to fail at one piece.
func TestOnlyWhatWasReadIsClaimed(t *testing.T) {
	end := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	definition, err := board.Parse([]byte(`{"name":"a","panels":[{"name":"a","queries":[
		{"query_type":"log_ql","expr":"sum(count_over_time({a=\"b\"}[$__interval]))"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		limit    timespec.TooLong
		failsAt  int
		answered int
		scope    string
	}{
		"all pieces are read":         {timespec.TooLong{Longest: 4 * day}, 0, 3, ""},
		"a heavy scan has no pieces":  {timespec.TooLong{Longest: 4 * day, BySize: true}, 0, 1, "Last 3d22h only"},
		"a failed piece ends the run": {timespec.TooLong{Longest: 4 * day}, 2, 2, "Last 7d12h only"},
	} {
		answered := 0
		source := Source{Query: func(_ context.Context, asked Request) (Found, error) {
			if asked.Window.Length() > c.limit.Longest {
				return Found{}, fault.New(fault.TooExpensive, "too long").WithCause(c.limit)
			}
			if c.failsAt > 0 && answered == c.failsAt {
				return Found{}, fault.New(fault.Upstream, "down")
			}
			answered++
			return Found{Data: Data{
				FirstTime: asked.Window.Start.Add(asked.Step), StepSeconds: asked.Step.Seconds(),
				Series: []Series{{Values: make([]brief.Number, asked.Window.Length()/asked.Step)}},
			}}, nil
		}}
		reading := Reading{Source: source, Window: timespec.Range{Start: end.Add(-10 * day), End: end}}
		got := reading.Run(t.Context(), definition, MaxQueryBytes)[0][0]
		step := time.Duration(got.Data.StepSeconds) * time.Second
		last := got.Data.FirstTime.Add(step * time.Duration(len(got.Data.Series[0].Values)-1))
		if answered != c.answered || got.Scope != c.scope || !last.Equal(end) {
			t.Errorf("%s: %d pieces up to %v, with %q", name, answered, last, got.Scope)
		}
	}
}

func TestARemainderUnderOneStepIsJoined(t *testing.T) {
	definition, err := board.Parse([]byte(`{"name":"a","panels":[{"name":"a","queries":[
		{"query_type":"log_ql","expr":"sum(count_over_time({a=\"x\"}[$__interval]))"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	// As the tool does, it gives one figure for a window that is no longer than the step. A value is its time.
	source := Source{Query: func(_ context.Context, asked Request) (Found, error) {
		window, limit := asked.Window, timespec.TooLong{Longest: 6*day + 12*time.Hour}
		if window.Length() > limit.Longest {
			return Found{}, fault.New(fault.TooExpensive, "too long").WithCause(limit)
		}
		step, first := asked.Step, timespec.Floor(window.Start, asked.Step).Add(asked.Step)
		if window.Length() <= step {
			step, first = window.Length(), window.End
		}
		var values []brief.Number
		for at := first; at.Add(-step).Before(window.End); at = at.Add(step) {
			values = append(values, brief.Number(at.Unix()))
		}
		return Found{Data: Data{FirstTime: first, StepSeconds: step.Seconds(), Series: []Series{{Values: values}}}}, nil
	}}
	for _, past := range []time.Duration{0, time.Minute, 11 * time.Hour, 23*time.Hour + 2*time.Minute} {
		end := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC).Add(past)
		reading := Reading{Source: source, Window: timespec.Range{Start: end.Add(-30 * day), End: end}}
		got := reading.Run(t.Context(), definition, MaxQueryBytes)[0][0]
		const step = 12 * time.Hour
		var want []brief.Number
		for at := timespec.Floor(reading.Window.Start, step); at.Before(end); at = at.Add(step) {
			want = append(want, brief.Number(at.Add(step).Unix()))
		}
		if got.Scope != "" || !slices.Equal(got.Data.Series[0].Values, want) || got.Data.FirstTime.Unix() != int64(want[0]) {
			t.Errorf("up to %v: %q, with %+v", end, got.Scope, got.Data)
		}
	}
}
