package dashboards

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/web/ui"
)

const customRange = "custom"

// period is the time that a page shows: the last so long, or from a start to an end.
type period struct {
	// choice is a length or customRange, and start and end are as they were typed.
	choice, start, end string
	window             timespec.Range
	now                time.Time
	// problem says what could not be read. window is then the usual one.
	problem error
}

func rangeOptions(chosen string) []ui.Option {
	options := []ui.Option{
		{Value: "15m", Label: "Last 15 minutes"}, {Value: "30m", Label: "Last 30 minutes"}, {Value: "1h", Label: "Last hour"},
		{Value: "3h", Label: "Last 3 hours"}, {Value: "6h", Label: "Last 6 hours"}, {Value: "24h", Label: "Last 24 hours"},
		{Value: "7d", Label: "Last 7 days"}, {Value: "30d", Label: "Last 30 days"}, {Value: customRange, Label: "From and to…"},
	}
	for _, option := range options {
		if option.Value == chosen {
			return options
		}
	}
	return append(options, ui.Option{Value: chosen, Label: "Last " + chosen})
}

// nameOfRange spells a length as the list of ranges does, if that has it.
func nameOfRange(length time.Duration) string {
	for _, option := range rangeOptions(customRange) {
		if listed, err := timespec.ParseDuration(option.Value); err == nil && listed == length {
			return option.Value
		}
	}
	return timespec.FormatDuration(length)
}

// periodOf is the period that the form names, or else the dashboard's own.
func periodOf(form url.Values, d board.Definition, now time.Time) period {
	p := period{choice: form.Get("range"), start: form.Get("start"), end: form.Get("end"), now: now}
	if p.choice == "" && p.start+p.end != "" {
		p.choice = customRange
	}
	if saved, _ := d.Period(); p.choice == "" && saved.Last > 0 {
		p.choice = nameOfRange(saved.Last)
	} else if p.choice == "" {
		p.choice, p.start, p.end = customRange, saved.Fixed.Start.Format(time.DateTime), saved.Fixed.End.Format(time.DateTime)
	}
	if p.window, p.problem = p.read(); p.problem != nil {
		p.window = timespec.Range{Start: now.Add(-time.Hour), End: now}
	}
	if p.choice != customRange {
		p.start, p.end = p.window.Start.Format(time.DateTime), p.window.End.Format(time.DateTime)
	}
	return p
}

func (p period) read() (window timespec.Range, err error) {
	if p.choice != customRange {
		length, err := timespec.ParseDuration(p.choice)
		if err != nil || length <= 0 {
			return window, fault.Invalid("the range is %.40q, which is not a length such as 6h", p.choice)
		}
		return timespec.Range{Start: p.now.Add(-length), End: p.now}, nil
	}
	if window.End, err = timespec.ParsePast(cmp.Or(p.end, "now"), p.now); err != nil {
		return window, fault.Invalid("the end cannot be read: %v", err)
	}
	window.Start = window.End.Add(-time.Hour)
	if p.start != "" {
		if window.Start, err = timespec.ParsePast(p.start, p.now); err != nil {
			return window, fault.Invalid("the start cannot be read: %v", err)
		}
	}
	if !window.Start.Before(window.End) {
		return window, fault.Invalid("the start must be before the end")
	}
	return window, nil
}

func fixed(start, end time.Time) url.Values {
	return url.Values{"start": {start.Format(time.DateTime)}, "end": {end.Format(time.DateTime)}}
}

func (p period) fixed() url.Values { return fixed(p.window.Start, p.window.End) }

// moved is the query for the window a number of its lengths later, but not beyond now.
func (p period) moved(lengths int) url.Values {
	end := p.window.End.Add(time.Duration(lengths) * p.window.Length())
	if !end.Before(p.now) {
		return url.Values{"range": {nameOfRange(p.window.Length())}}
	}
	return fixed(end.Add(-p.window.Length()), end)
}

func describeWindow(start, end time.Time) string {
	return start.Format(time.DateTime) + " to " + strings.TrimPrefix(end.Format(time.DateTime), start.Format(time.DateOnly+" ")) + " UTC"
}
