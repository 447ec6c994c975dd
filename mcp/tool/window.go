package tool

import (
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

// Window is embedded in the input of a tool that reads a span of time.
type Window struct {
	Start           string  `json:"start,omitempty" window:"start" alias:"from,start_time,start_time_iso" jsonschema:"RFC 3339, Unix time, or like -15m"`
	End             string  `json:"end,omitempty" window:"end" alias:"to,end_time,end_time_iso" jsonschema:"Like start"`
	LookbackMinutes float64 `json:"lookback_minutes,omitempty" hidden:"true" max:"5256000"`

	resolved timespec.Range
}

// Range is the window in UTC. With a cursor it is that of the first page.
func (w Window) Range() timespec.Range { return w.resolved }

// IsDefault reports whether the caller named no time.
func (w Window) IsDefault() bool { return w.Start == "" && w.End == "" && w.LookbackMinutes == 0 }

// Instant is embedded in the input of a tool that reads one moment.
type Instant struct {
	Time            string  `json:"time,omitempty" alias:"time_iso" jsonschema:"RFC 3339, Unix time, or like -15m (default now)"`
	LookbackMinutes float64 `json:"lookback_minutes,omitempty" hidden:"true" max:"5256000"`

	resolved time.Time
}

// At is the moment in UTC.
func (i Instant) At() time.Time { return i.resolved }

// timed is an input that embeds Window or Instant.
type timed interface {
	resolve(spec *Spec, now time.Time) (timespec.Range, error)
	fix(timespec.Range)
}

func (w *Window) fix(window timespec.Range) { w.resolved = window }

func (i *Instant) fix(window timespec.Range) { i.resolved = window.End }

func (w *Window) resolve(spec *Spec, now time.Time) (timespec.Range, error) {
	if spec.WindowOptional && *w == (Window{}) {
		return timespec.Range{}, nil
	}
	lookback := spec.Lookback
	if w.LookbackMinutes > 0 {
		lookback = minutes(w.LookbackMinutes)
	}
	end, err := readTime("end", w.End, now, now)
	if err != nil {
		return timespec.Range{}, err
	}
	start, err := readTime("start", w.Start, now, end.Add(-lookback))
	if err != nil {
		return timespec.Range{}, err
	}
	if !start.Before(end) {
		return timespec.Range{}, fault.Invalid("start (%s) must be before end (%s)", start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano))
	}
	return timespec.Range{Start: start, End: end}, nil
}

func (i *Instant) resolve(_ *Spec, now time.Time) (timespec.Range, error) {
	at, err := readTime("time", i.Time, now, now.Add(-minutes(i.LookbackMinutes)))
	return timespec.Range{Start: at, End: at}, err
}

func readTime(name, text string, now, absent time.Time) (time.Time, error) {
	if text == "" {
		return absent, nil
	}
	at, err := timespec.ParsePast(text, now)
	if err != nil {
		return time.Time{}, fault.Invalid("%s: %v", name, err)
	}
	return at, nil
}

func minutes(count float64) time.Duration { return time.Duration(count * float64(time.Minute)) }

// wholeSecond rounds up, so that windows read cleanly and still hold what was written a moment ago.
func wholeSecond(now time.Time) time.Time {
	return now.Add(time.Second - 1).Truncate(time.Second).UTC()
}
