package board

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
)

const shortestPeriod, longestPeriod = time.Minute, 366 * 24 * time.Hour

// Period is the time range that a dashboard opens with: the last so long, or else a fixed one.
type Period struct {
	Last  time.Duration
	Fixed timespec.Range
}

// At is the period as it is seen at a moment.
func (p Period) At(now time.Time) timespec.Range {
	if p.Last > 0 {
		return timespec.Range{Start: now.Add(-p.Last), End: now}
	}
	return p.Fixed
}

// Period returns the saved time range, or the last hour if there is none.
func (d Definition) Period() (period Period, isSaved bool) {
	if period, err := readPeriod(d.TimeRange); err == nil {
		return period, true
	}
	return Period{Last: time.Hour}, false
}

// bounds are also taken by the names that Grafana gives them.
type bounds struct {
	Start string `json:"start,omitempty"`
	End   string `json:"end,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
}

func readPeriod(raw jsontext.Value) (period Period, err error) {
	unreadable := fault.Invalid("dashboard.time_range is %.100s, which is not a time range", raw).
		WithHint(`Write a length such as "6h", or {"start": …, "end": …} with two RFC 3339 times.`)
	var given bounds
	if json.Unmarshal(raw, &given.Start) != nil &&
		json.Unmarshal(raw, &given, json.RejectUnknownMembers(true)) != nil {
		return period, unreadable
	}
	start, end := strings.TrimSpace(given.Start+given.From), strings.TrimSpace(given.End+given.To)
	if end == "" || end == "now" {
		length := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(start), "last"), "now")
		period.Last, err = timespec.ParseDuration(strings.TrimLeft(length, " -"))
	} else if period.Fixed.Start, err = fixedTime(start); err == nil {
		period.Fixed.End, err = fixedTime(end)
	}
	if err != nil {
		return period, unreadable
	}
	if length := period.At(time.Time{}).Length(); length < shortestPeriod || length > longestPeriod {
		return period, fault.Invalid("dashboard.time_range must be from %s to %s long, and start before it ends",
			timespec.FormatDuration(shortestPeriod), timespec.FormatDuration(longestPeriod))
	}
	return period, nil
}

// fixedTime refuses a time that depends on when it is read.
func fixedTime(text string) (time.Time, error) {
	now := time.Now()
	at, err := timespec.Parse(text, now)
	if later, _ := timespec.Parse(text, now.AddDate(1, 1, 1)); err == nil && !later.Equal(at) {
		err = fault.Invalid("it is relative")
	}
	return at.UTC().Truncate(time.Second), err
}

func (d *Definition) normalisePeriod() error {
	if isAbsent(d.TimeRange) {
		d.TimeRange = nil
		return nil
	}
	period, err := readPeriod(d.TimeRange)
	if err != nil {
		return err
	}
	var written any = timespec.FormatDuration(period.Last)
	if period.Last == 0 {
		written = bounds{
			Start: period.Fixed.Start.Format(time.RFC3339), End: period.Fixed.End.Format(time.RFC3339),
		}
	}
	d.TimeRange, err = json.Marshal(written)
	return err
}

func isAbsent(raw jsontext.Value) bool {
	return len(raw) == 0 || raw.Kind() == 'n' || string(raw) == `""`
}
