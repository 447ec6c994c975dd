package filter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/internal/query/logql"
)

// Figures are the queries of a summary.
type Figures struct {
	// Queries has one for each measure.
	Queries []string
	// Labels has, for each group, the label that holds its value in the series.
	Labels []string
}

// LogQLFigures writes the pipeline's summary, with each value covering the given time.
func (p Pipeline) LogQLFigures(schema LogSchema, over time.Duration) (Figures, error) {
	var figures Figures
	for _, measure := range p.Summary.Measures {
		w := writeLogStages(p, schema)
		figures.Labels = nil
		for _, group := range p.Summary.Groups {
			figures.Labels = append(figures.Labels, w.group(group.Field, group.Path))
		}
		if !measure.Counts() {
			name := w.name(measure.Field, measure.Path)
			if slices.Contains(figures.Labels, name) {
				name = w.copy("value__", firstOf(name)) // unwrap removes its label
			}
			w.add("| "+name+"=~"+logql.Quote(numberPattern), "| unwrap "+name)
		}
		if w.err != nil {
			return Figures{}, w.err
		}
		by := "by (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(figures.Labels))), ", ") + ")"
		lines := w.query().String() + " " + p.Summary.logRange(over)
		query := fmt.Sprintf("%s(%s) %s", measure.overTime(), lines, by)
		switch measure.Function {
		case Count, Rate, Sum:
			query = fmt.Sprintf("sum %s (%s(%s))", by, measure.overTime(), lines)
		case Quantile:
			query = fmt.Sprintf("quantile_over_time(%s, %s) %s", measure.share(), lines, by)
		}
		figures.Queries = append(figures.Queries, query)
	}
	return figures, nil
}

// logRange has an offset, since a range leaves out its start and holds its end: the reverse of a log query.
func (s Summary) logRange(over time.Duration) string {
	length, offset := fmt.Sprintf("%dms", over.Milliseconds()), "1ns"
	if over%time.Second == 0 {
		length = fmt.Sprintf("%ds", over/time.Second)
	}
	if s.Every > 0 {
		offset = "1ms" // with less, a range query finds nothing
	}
	return "[" + length + "] offset " + offset
}
