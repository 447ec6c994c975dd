package records

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/query/filter"
)

// Table is the result of a pipeline's summary.
type Table struct {
	Summary filter.Summary
	// Rows are in order of time, and then largest first.
	Rows []Row
	// Partial says that the backend left groups out.
	Partial bool

	// empty says that no record went into any figure.
	empty bool
}

// Row is the figures of one group in one window.
type Row struct {
	Start time.Time
	// Groups and Figures are in the order of the summary's groups and measures. A group that the
	// records lack is empty, and a figure that is unknown is NaN.
	Groups  []string
	Figures []float64
}

// Keyed returns a row under the aliases of the summary. A group that its records lack is nil, and
// a figure that is unknown is absent.
func (t Table) Keyed(row Row) map[string]any {
	keyed := map[string]any{}
	if t.Summary.Every > 0 {
		keyed[filter.TimeColumn] = row.Start.UTC().Format(time.RFC3339Nano)
	}
	for i, group := range t.Summary.Groups {
		keyed[group.As] = nil
		if row.Groups[i] != "" {
			keyed[group.As] = row.Groups[i]
		}
	}
	for i, measure := range t.Summary.Measures {
		if !math.IsNaN(row.Figures[i]) {
			keyed[measure.As] = brief.Number(row.Figures[i])
		}
	}
	return keyed
}

// groupsOf returns the values of the groups by one kind of field.
func (t Table) groupsOf(kind filter.Kind) (values []string) {
	for i, group := range t.Summary.Groups {
		for _, row := range t.Rows {
			if group.Field.Kind == kind {
				values = append(values, row.Groups[i])
			}
		}
	}
	return distinct(values)
}

// A join gathers the answers of all requests by window and group.
type join struct {
	summary filter.Summary
	labels  []string
	from    source
	cells   map[string]*cells
}

// cells are those of one row.
type cells struct {
	start   time.Time
	groups  []string
	figures map[int]float64
}

func (j join) at(start time.Time, groups []string) *cells {
	key := fmt.Sprintf("%d %q", start.UnixNano(), groups)
	if j.cells[key] == nil {
		j.cells[key] = &cells{start, groups, map[int]float64{}}
	}
	return j.cells[key]
}

func (j join) add(found *request) {
	measure := j.summary.Measures[found.measure]
	for _, one := range found.series {
		groups := make([]string, len(j.labels))
		for i, name := range j.labels {
			groups[i] = j.from.group(one.Labels, name, j.summary.Groups[i].Field)
		}
		for _, point := range one.Points {
			start := found.Start
			if found.step > 0 {
				start = time.UnixMilli(point.UnixMilli).Add(-found.step)
			}
			isOutside := start.Before(found.Start) || !start.Before(found.End)
			if isOutside || math.IsNaN(point.Value) || (measure.Counts() && point.Value == 0) {
				continue
			}
			if measure.Field.Kind == filter.Duration {
				point.Value *= j.from.scale
			}
			// Series can share a row: Tempo tells 500 from "500", and masking makes secrets alike.
			figures := j.at(start, groups).figures
			earlier, shared := figures[found.measure]
			figures[found.measure] = point.Value
			if shared {
				figures[found.measure] = merge(measure.Function, earlier, point.Value)
			}
		}
	}
}

// merge is NaN for a figure that cannot be had from those of the parts.
func merge(function filter.Function, a, b float64) float64 {
	switch function {
	case filter.Min:
		return min(a, b)
	case filter.Max:
		return max(a, b)
	case filter.Avg, filter.Quantile:
		return math.NaN()
	}
	return a + b
}

// addZeros gives a count without groups a row for every window, so that a quiet one shows.
func (j join) addZeros(stretches []stretch) {
	if len(j.labels) > 0 || !slices.ContainsFunc(j.summary.Measures, filter.Measure.Counts) {
		return
	}
	for _, part := range stretches {
		step := cmp.Or(part.step, part.Length())
		for start := part.Start; start.Before(part.End); start = start.Add(step) {
			j.at(start, nil)
		}
	}
}

func (j join) rows() []Row {
	sorted := slices.SortedFunc(maps.Values(j.cells), func(a, b *cells) int {
		return cmp.Or(
			a.start.Compare(b.start), cmp.Compare(b.figures[0], a.figures[0]),
			slices.Compare(a.groups, b.groups),
		)
	})
	rows := make([]Row, len(sorted))
	for i, next := range sorted {
		rows[i] = Row{Start: next.start, Groups: next.groups}
		for at, measure := range j.summary.Measures {
			figure, known := next.figures[at]
			if !known && !measure.Counts() {
				figure = math.NaN()
			}
			rows[i].Figures = append(rows[i].Figures, figure)
		}
	}
	return rows
}
