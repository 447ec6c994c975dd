package incident

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/connectors/loki"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/logline"
	"example.com/spanglass/internal/analysis/rootcause"
	"example.com/spanglass/internal/logdata"
	"example.com/spanglass/internal/query/logql"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/timeseries"
	"example.com/spanglass/internal/timespec"
)

// mostParsedBytes take Loki up to three seconds of one core to read the levels of.
const mostParsedBytes = 1 << 20

// lineCounter counts the lines of each service in each step of a period.
type lineCounter struct {
	*inquiry
	source logSource
	period timespec.Range
	step   time.Duration
}

// countInLoki takes lines for requests, and errors for failures.
func (q *inquiry) countInLoki(ctx context.Context, period timespec.Range, step time.Duration) ([]rootcause.Count, error) {
	source, err := q.streams.get(ctx, q.findStreams)
	if err != nil || source.query == "" {
		return nil, err
	}
	counter, table := lineCounter{q, source, period, step}, countTable{step: step}
	add := func(found []timeseries.Series, set func(c *rootcause.Count, lines float64)) {
		for _, series := range found {
			service := conventions.WithoutNamespace(source.ServiceOf(func(name string) string { return series.Labels[name] }))
			table.add(service, rootcause.Place{}, series.Points, set)
		}
	}
	all, err := counter.count(ctx, "")
	if err != nil || len(all) == 0 {
		return nil, err
	}
	add(all, func(c *rootcause.Count, lines float64) { c.Requests += lines })

	failed, err := counter.errors(ctx)
	if err != nil {
		return nil, err
	}
	add(failed, func(c *rootcause.Count, lines float64) { c.Errors += lines })
	// A line may be of both kinds.
	answered, err := counter.count(ctx, logline.FailedRequestFilters())
	add(answered, func(c *rootcause.Count, lines float64) { c.Errors = max(c.Errors, lines) })
	return table.counts, err
}

func (c lineCounter) count(ctx context.Context, stages string, by ...string) ([]timeseries.Series, error) {
	lines := fmt.Sprintf("count_over_time(%s%s [%ds])", c.source.query, stages, int(c.step.Seconds()))
	by = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.source.ServiceLabels, by))))
	found, _, err := c.reader.Loki().Metrics(ctx, promql.Sum(lines, by...), c.period, c.step)
	return found, err
}

// errors reads the level of each line in which Loki has not found a lower one. If those are too
// many, it takes Loki's guess.
func (c lineCounter) errors(ctx context.Context) ([]timeseries.Series, error) {
	harmless := spellingsOf("trace", "debug", "info", "warn")
	doubtful := " | " + logdata.DetectedLevel + "!~" + harmless + " | severity_text!~" + harmless
	sizes, _, err := c.reader.Loki().Totals(ctx, loki.Tally{Query: c.source.query + doubtful, Measure: loki.LineBytes, Window: c.period})
	if err != nil || len(sizes) == 0 {
		return nil, err
	}
	if sizes[0].Value > mostParsedBytes {
		isError := spellingsOf("error", "fatal")
		return c.count(ctx, " | "+c.reader.Loki().GuessField(ctx)+"=~"+isError+" or level=~"+isError)
	}
	reader, err := c.reader.LevelReader(ctx, c.Window)
	if err != nil {
		return nil, err
	}
	stages, read := reader.Parse()
	found, err := c.count(ctx, doubtful+stages, slices.Concat(reader.Stored(), read)...)
	return slices.DeleteFunc(found, func(series timeseries.Series) bool {
		level, _ := reader.Level(series.Labels)
		return level != "error" && level != "fatal"
	}), err
}

// spellingsOf is a quoted regex for some levels.
func spellingsOf(levels ...string) string {
	var words []string
	for _, level := range levels {
		words = append(words, logdata.Spellings(level)...)
	}
	return logql.Quote("(?i)^(?:" + strings.Join(words, "|") + ")$")
}
