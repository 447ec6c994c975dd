package dashboards

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/ui"
)

const metricName = "__name__"

// curve is one series of a panel, ready to be drawn.
type curve struct {
	panels.Series
	name, colour string
	// query is the index of the query that gave it, and labels hold the common ones too.
	query  int
	labels map[string]string
	unit   board.Unit
	start  time.Time
	step   time.Duration
}

func (c curve) last() string { return chart.Format(c.Last(), c.unit) }

var placeholder = regexp.MustCompile(`\{\{\s*([^{}]*?)\s*\}\}`)

func unitOf(panel board.Panel, query int) board.Unit {
	return board.UnitOf(cmp.Or(panel.Queries[query].Unit, panel.Unit))
}

func curvesOf(panel board.Panel, outcomes panels.Panel) (curves []curve) {
	for i, outcome := range outcomes {
		query, data := panel.Queries[i], outcome.Data
		for _, series := range data.Series {
			made := curve{
				Series: series, query: i, labels: map[string]string{}, unit: unitOf(panel, i),
				start: data.FirstTime, step: time.Duration(data.StepSeconds * float64(time.Second)),
			}
			maps.Copy(made.labels, data.CommonLabels)
			maps.Copy(made.labels, series.Labels)
			if panel.Visualization.Type == board.Bar && !query.Language.IsPipeline() {
				made.start = made.start.Add(-made.step) // a bar spans the step that its value covers
			}
			made.name = strings.TrimSpace(placeholder.ReplaceAllStringFunc(query.Legend.Template(), func(match string) string {
				return made.labels[placeholder.FindStringSubmatch(match)[1]]
			}))
			if made.name == "" && len(outcomes) > 1 {
				made.name = strings.TrimSuffix(query.Name+": "+nameOf(series.Labels), ": ")
			}
			made.name = cmp.Or(made.name, nameOf(series.Labels), panel.Name)
			curves = append(curves, made)
		}
	}
	return curves
}

// nameOf is the value of a lone label, or else all of them with their names.
func nameOf(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if len(labels) == 1 {
			return labels[name]
		}
		pairs = append(pairs, strings.TrimPrefix(name+"="+labels[name], metricName+"="))
	}
	return strings.Join(pairs, ", ")
}

// palette gives a name the same colour in every panel of a page.
type palette map[string]string

// paint gives way where two of one panel's curves would look alike, and there are colours enough.
func (p palette) paint(curves []curve) {
	taken := map[string]bool{}
	for i := range curves {
		if tone := toneOfName(curves[i].name); tone != "" && !taken[string(tone)] {
			curves[i].colour, taken[string(tone)] = string(tone), true
		} else if colour := p[curves[i].name]; colour != "" && !taken[colour] {
			curves[i].colour, taken[colour] = colour, true
		}
	}
	next := 0
	for i := range curves {
		for tries := 0; curves[i].colour == ""; tries, next = tries+1, next+1 {
			if colour := chart.Colour(next); !taken[colour] || tries >= len(taken) {
				curves[i].colour, taken[colour] = colour, true
			}
		}
		p[curves[i].name] = cmp.Or(p[curves[i].name], curves[i].colour)
	}
}

// toneOfName gives errors and warnings the colours that a reader expects of them.
func toneOfName(name string) ui.Tone {
	switch strings.ToLower(name) {
	case "error", "errors", "failed":
		return ui.Bad
	case "warn", "warning", "warnings":
		return ui.Warn
	}
	return ""
}

// isOverTime is false if any curve has one value for the whole window.
func (t tile) isOverTime() bool {
	return !slices.ContainsFunc(t.curves, func(c curve) bool { return len(c.Values) < 2 })
}

// stacks is false for values that no bar can show.
func (t tile) stacks() bool {
	isNegative := func(value brief.Number) bool { return value < 0 }
	return t.Visualization.Type == board.Bar &&
		!slices.ContainsFunc(t.curves, func(c curve) bool { return slices.ContainsFunc(c.Values, isNegative) })
}

// plot lays the curves on the finest of their grids. The value of a coarser one holds until its next.
func (t tile) plot() chart.Plot {
	first := t.curves[0]
	plot := chart.Plot{Label: t.Name, Start: first.start, Step: first.step, Marks: t.marks}
	isMixed := false
	for _, c := range t.curves {
		plot.Step, isMixed = min(plot.Step, c.step), isMixed || c.unit != first.unit
		if c.start.Before(plot.Start) {
			plot.Start = c.start
		}
	}
	if !isMixed {
		plot.Unit = first.unit
	}
	for _, c := range t.curves {
		var values []float64
		for i, value := range c.Values {
			from := c.start.Add(time.Duration(i) * c.step).Sub(plot.Start)
			for len(values) < int(from.Round(plot.Step)/plot.Step) {
				values = append(values, math.NaN())
			}
			for len(values) < int((from+c.step).Round(plot.Step)/plot.Step) {
				values = append(values, float64(value))
			}
		}
		if isMixed && c.unit != "" {
			c.name += " (" + c.unit.String() + ")"
		}
		plot.Series = append(plot.Series, chart.Series{Name: c.name, Values: values, Tone: ui.Tone(c.colour)})
	}
	return plot
}

// largest is the length of the longest bar.
func (t tile) largest() (most float64) {
	for _, c := range t.curves {
		if value := c.Last(); value > most && !math.IsInf(value, 0) {
			most = value
		}
	}
	return cmp.Or(most, 1)
}
