package panels

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/conceal"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
)

// Reading is one caller's look at dashboards, in one instance and window.
type Reading struct {
	Source Source
	Window timespec.Range
	Values board.Values
	// Masker hides the secrets of a query in what is said about it.
	Masker *mask.Masker
	// ShowsChanges has the change events read too.
	ShowsChanges bool
	// Silence, if set, is how long the other backends' panels wait for one that has answered nothing.
	Silence time.Duration
}

// Run runs every query, each within maxBytes, and returns the outcomes by the index of their panel.
func (r Reading) Run(ctx context.Context, definition board.Definition, maxBytes int) []Panel {
	var jobs []*job
	values := definition.Reveal(r.Values)
	for i, panel := range definition.Written().Panels {
		for k, query := range panel.Queries {
			j := &job{asked: Request{
				Language: query.Language, Window: r.Window, IsInstant: panel.IsInstant(query), MaxBytes: maxBytes,
				Shown: r.withMarks(query.Language, definition.Panels[i].Queries[k].Text()),
			}}
			if j.asked.Text, j.err = values.Fill(query.Language, query.Text()); j.err == nil {
				j.err = j.widenWindows()
			}
			jobs = append(jobs, j)
		}
	}
	if len(jobs) > 0 {
		r.runLanes(ctx, jobs)
	}
	all := make([]Panel, len(definition.Panels))
	for i, panel := range definition.Panels {
		for _, query := range panel.Queries {
			outcome, err := jobs[0].outcome(panel.Visualization.Type)
			outcome.Query = brief.Clip(r.Masker.Text(outcome.Query), maxBytes/8)
			all[i], jobs = append(all[i], r.explained(query, outcome, err)), jobs[1:]
		}
	}
	return all
}

// withMarks fills in a query as it is shown, and returns it if that hides something. Filling and
// translating quote a secret, after which it may pass for something else.
func (r Reading) withMarks(language board.Language, shown string) string {
	if filled, _ := r.Values.Fill(language, shown); conceal.HasMark(filled) {
		return filled
	}
	return ""
}

// explained completes an outcome with what went wrong, if anything did.
func (r Reading) explained(query board.Query, outcome Outcome, err error) Outcome {
	outcome.Name = query.Name
	if err != nil {
		failure := fault.From(err)
		outcome.Status, outcome.Message, outcome.Data, outcome.Scope = Failed, failure.Message, Data{}, ""
		if failure.Hint != "" {
			outcome.Message = strings.TrimSuffix(failure.Message, ".") + ". " + failure.Hint
		}
		if failure.Kind == fault.InvalidArgument || failure.Kind == fault.Unsupported {
			outcome.Status = Invalid
		}
	}
	if name := r.Values.Undefined(query); name != "" && (outcome.Status == NoData || outcome.Status == Invalid) {
		outcome.Message = fmt.Sprintf("The dashboard has no variable $%s. %s", name, outcome.Message)
	}
	outcome.Message = r.Masker.Text(outcome.Message)
	for i, warning := range outcome.Warnings {
		outcome.Warnings[i] = r.Masker.Text(warning)
	}
	return outcome
}

func (j *job) outcome(drawing board.Drawing) (Outcome, error) {
	outcome := Outcome{Query: cmp.Or(j.asked.Shown, j.found.Query, j.asked.Text), IsSilenced: j.isSilenced}
	if j.err != nil {
		return outcome, j.err
	}
	outcome.Status, outcome.Data = HasData, j.found.Data
	outcome.Truncated, outcome.Warnings = j.found.Truncated, j.found.Warnings
	read := timespec.Range{Start: j.from, End: j.asked.Window.End}
	j.describeScope(&outcome, read)
	if outcome.Data.Count() == 0 {
		outcome.Status, outcome.Message, outcome.Data = NoData, strings.Join(j.found.Hints, " "), Data{}
		return outcome, nil
	}
	if j.piece > 0 {
		outcome.Data.pad(read)
	}
	if len(outcome.Data.Rows) > 0 && drawing != board.Table {
		if err := outcome.rowsToSeries(j.asked.Text, read, j.asked.MaxBytes); err != nil {
			return outcome, err
		}
	}
	if j.piece > 0 {
		outcome.fit(j.asked.MaxBytes)
	}
	return outcome, outcome.Data.suits(drawing)
}

// describeScope says where the figures are not of what was asked for.
func (j *job) describeScope(outcome *Outcome, read timespec.Range) {
	var parts []string
	if j.isPartial() {
		length := timespec.FormatDuration(read.Length().Truncate(time.Minute))
		parts = append(parts, "Last "+length+" only")
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf(
			"The time range is more than this query may read. It covers only the last %s, from %s UTC.",
			length, read.Start.UTC().Format(time.DateTime)))
	}
	if j.every > 0 {
		length := timespec.FormatDuration(j.every)
		parts = append(parts, "Windows of "+length)
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf(
			"The pipeline's own windows would be too many for the time range, so each value covers %s.", length))
	}
	outcome.Scope = strings.Join(parts, ". ")
}
