package result

import (
	"cmp"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/ui"
)

// Links gives the addresses that ids in a result lead to. Each may return "" for none.
type Links struct {
	Trace func(traceID string) string
	Span  func(spanID string) string
	// Call is the address that runs a tool. It may be nil.
	Call func(tool string, arguments url.Values) string
	// HasLogs says that Call can read logs in the answer's instance.
	HasLogs bool
}

var traceID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (l Links) of(v value) string {
	switch {
	case v.name == "trace_id" && traceID.MatchString(v.text):
		return l.Trace(v.text)
	case v.name == "span_id" && v.text != "":
		return l.Span(v.text)
	}
	return ""
}

// grid is the times of a run of values. An object states it for all the runs inside it.
type grid struct {
	start time.Time
	step  time.Duration
}

func (g grid) within(object value) grid {
	first, seconds := cmp.Or(object.get("first_time").time(), object.get("start").time()), object.get("step_seconds").number()
	if first.IsZero() || !(seconds > 0) {
		return g
	}
	return grid{first, time.Duration(seconds * float64(time.Second))}
}

type shape int

// The shapes, in the order in which they are drawn.
const (
	asSeries shape = iota
	asRun
	asLogs
	asWaterfall
	asObject
	asTable
	asList
	asFact
)

func (g grid) shapeOf(v value) shape {
	const mostInline, fewFigures = 8, 3
	switch {
	case g.step > 0 && v.isListOf("labels", "values"):
		return asSeries
	case g.step > 0 && v.name == "values" && v.kind == '[' && v.isFlat():
		return asRun
	case v.isListOf("time", "line"):
		return asLogs
	case v.isListOf("depth", "start_ms", "duration_ms"):
		return asWaterfall
	case v.isListOf():
		return asTable
	case v.kind == '[' && (len(v.items) > mostInline || !v.isFlat() || (v.name == "values" && len(v.items) > 0)):
		return asList
	case v.kind == '{' && (len(v.items) > fewFigures || !v.all(value.isNumber)) && v.name != "common_labels" && v.name != "common_metadata":
		return asObject
	}
	return asFact
}

// split parts an object's members into those that take a line, and those that take a section.
func (g grid) split(object value) (facts, sections []value) {
	for _, member := range object.items {
		if g.shapeOf(member) == asFact {
			facts = append(facts, member)
		} else {
			sections = append(sections, member)
		}
	}
	slices.SortStableFunc(sections, func(a, b value) int { return cmp.Compare(g.shapeOf(a), g.shapeOf(b)) })
	if len(sections) > 0 && g.shapeOf(sections[0]) == asSeries {
		facts = value{items: facts}.without("first_time", "step_seconds", "order").items // the chart shows them
	}
	return facts, sections
}

func (g grid) plot(name string, series []value) chart.Plot {
	plot := chart.Plot{Label: name + " over time", Start: g.start, Step: g.step, NoLegend: true}
	for _, one := range series {
		plot.Series = append(plot.Series, chart.Series{Name: one.get("labels").label(), Values: one.get("values").numbers()})
	}
	return plot
}

// columns are the members that any row has, each after the one that it follows in its rows.
func columns(rows []value) (names []string) {
	for _, row := range rows {
		next := 0
		for _, cell := range row.items {
			at := slices.Index(names, cell.name)
			if at < 0 {
				names, at = slices.Insert(names, next, cell.name), next
			}
			next = at + 1
		}
	}
	return names
}

func isNumeric(rows []value, column string) bool {
	return slices.ContainsFunc(rows, func(row value) bool { return row.get(column).isNumber() })
}

// headings marks the numeric columns. A name is telemetry too, so it must not be taken for one of ui.Table's marks.
func headings(rows []value, names []string) []string {
	marked := make([]string, len(names))
	for i, name := range names {
		marked[i] = name
		if isNumeric(rows, name) {
			marked[i] = ">" + name
		} else if name == "" || name[0] == '>' {
			marked[i] = " " + name
		}
	}
	return marked
}

// origin names a line's service, where the lines differ in that.
func origin(line value) string {
	labels := line.get("labels")
	return conventions.Service.Read(conventions.Logs, func(name string) string { return labels.get(name).text })
}

func levelTone(level string) ui.Tone {
	switch level {
	case "error", "fatal":
		return ui.Bad
	case "warn":
		return ui.Warn
	case "info":
		return ui.Info
	}
	return ui.Plain
}

// waterfall places spans on one axis, and gives each service a colour.
type waterfall struct {
	from, length float64
	services     []string
}

func newWaterfall(spans []value) waterfall {
	var w waterfall
	end := 0.0
	for _, span := range spans {
		start := span.get("start_ms").number()
		w.from, end = min(w.from, start), max(end, start+span.get("duration_ms").number())
		if service := span.get("service").text; !slices.Contains(w.services, service) {
			w.services = append(w.services, service)
		}
	}
	w.length = cmp.Or(end-w.from, 1)
	return w
}

func (w waterfall) colour(span value) string {
	return chart.Colour(slices.Index(w.services, span.get("service").text))
}

func (w waterfall) bar(span value) (from, length float64, colour string) {
	colour = w.colour(span)
	if span.get("error").kind != 0 {
		colour = string(ui.Bad)
	}
	// An instant still gets a mark.
	return (span.get("start_ms").number() - w.from) / w.length, max(span.get("duration_ms").number()/w.length, 1e-9), colour
}

// indent is capped so that a deep trace leaves room for its names.
func indent(span value) int {
	const deepest = 12
	if depth := span.get("depth").number(); depth > 0 {
		return int(min(depth, deepest))
	}
	return 0
}

func milliseconds(ms float64) string {
	if math.Abs(ms) >= 1000 {
		return strconv.FormatFloat(ms/1000, 'f', 2, 64) + " s"
	}
	return chart.Short(ms) + " ms"
}
