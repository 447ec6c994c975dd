// Package overview writes the built-in service overview, in whatever names an instance's telemetry has.
package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/insight/requests"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/internal/query/traceql"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/dashboard"
)

// ID is that of the overview in every instance.
const ID = "service-overview"

// mostTimings keeps the query of a quantile within what any backend accepts.
const mostTimings = 12

// Listing is the overview as a list of dashboards shows it.
func Listing() dashboard.Dashboard {
	return dashboard.Dashboard{ID: ID, Body: dashboard.Body{
		Name: "Service overview", Description: "Requests, errors, latency and logs, for one service or all.",
	}}
}

// Is reports whether an id or a name is the overview's.
func Is(typed string) bool {
	typed = strings.TrimSpace(typed)
	return strings.EqualFold(typed, ID) || strings.EqualFold(typed, Listing().Name)
}

// RefuseChange is an error if an id or a name is the overview's, and else nil.
func RefuseChange(typed string) error {
	if !Is(typed) {
		return nil
	}
	return fault.New(fault.Forbidden, "the service overview is built in, and read-only").
		WithHint("Save a copy of it under another name, and change that.")
}

// RefuseName is an error if a stored dashboard of this name would be taken for the overview, and else nil.
func RefuseName(name string) error {
	if !Is(name) {
		return nil
	}
	return dashboard.NameTaken(name).WithHint("That one is built in. Choose another name.")
}

// discovered is what discovery found. Each is empty if the instance lacks that telemetry.
type discovered struct {
	// metrics count the services of the window, and so do leftOut, for which the queries have no room.
	metrics, leftOut []requests.Counting
	// timings have the durations of those services.
	timings []requests.Counting
	// unseen are failures that only a proxy saw, and unadded the services for whose such failures there is no room.
	unseen  []requests.Unseen
	unadded []string
	// unplaced are the services of which such failures are in no one environment.
	unplaced []string
	// uncounted are the services whose request metrics cannot be read. They are looked for if metricsAnswered.
	uncounted       requests.Uncounted
	metricsAnswered bool
	logs            conventions.Streams
	traces          conventions.Spans
	// errorStages keep the lines that report an error.
	errorStages string
	// missesFailures says that the traces have failures which the first of the metrics cannot see.
	missesFailures bool
	// tracesAreWhole says that they are not sampled, so that they can count all failures in its place.
	tracesAreWhole bool
}

func (c discovered) hasLogs() bool { return len(c.logs.ServiceLabels) > 0 }

func (c discovered) hasTraces() bool { return len(c.traces.Tags) > 0 }

// Define discovers the instance's conventions, and writes the overview in them. A backend that fails is left out,
// with a warning.
func Define(ctx context.Context, r *insight.Reader, window timespec.Range) (board.Definition, error) {
	c := discovered{errorStages: r.NarrowToLevels(insight.LogShape{}, []string{"error", "fatal"})}
	var parts []insight.Part
	for _, signal := range r.Available() {
		parts = append(parts, insight.Part{Name: "the " + string(signal), Run: func(ctx context.Context) (err error) {
			switch signal {
			case insight.Metrics:
				err = c.findMetrics(ctx, r, window)
				c.metricsAnswered = err == nil
			case insight.Logs:
				c.logs, err = r.LogConventions(ctx, window)
			default:
				c.traces, err = r.TraceConventions(ctx, window)
			}
			return err
		}})
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return board.Definition{}, err
	}
	// Traces do better than metrics that have no samples in the window, or that stop in it.
	// They do not have the failures that a proxy saw once the service was down.
	if c.hasTraces() && c.unseen == nil && !slices.ContainsFunc(c.metrics, func(m requests.Counting) bool { return !m.Stale }) {
		c.metrics = nil
	}
	c.findUncounted(ctx, r, window)
	for len(c.metrics) > 0 && len(c.metrics)+len(c.unseen) > 1 && !c.fits() {
		c.shorten()
	}
	c.timings = c.timings[:min(len(c.timings), mostTimings)]
	c.missesFailures = len(c.metrics) > 0 && c.hasTraces() && requests.MissesFailures(ctx, r, c.metrics[0].RequestMetric, window)
	c.tracesAreWhole = c.missesFailures && requests.TracesAreWhole(ctx, r, c.metrics[0].RequestMetric, window)
	encoded, err := c.definition().JSON()
	if err != nil {
		return board.Definition{}, err
	}
	return board.Parse(encoded)
}

// findUncounted looks for services that no panel of requests has, though they seem to count theirs.
func (c *discovered) findUncounted(ctx context.Context, r *insight.Reader, window timespec.Range) {
	if !c.metricsAnswered {
		return
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	counted := map[string]bool{}
	for _, m := range c.metrics {
		for _, value := range m.Services {
			counted[m.IdentityOf(value)] = true
		}
	}
	traced := sync.OnceValue(func() (names []string) {
		if len(c.metrics) == 0 && c.hasTraces() {
			names, _ = r.ServiceNames(ctx, insight.Traces, window) // without them, it names too many
		}
		return names
	})
	var err error
	c.uncounted, err = requests.FindUncounted(ctx, r, r.Elapsed(window), func(service string) bool {
		return counted[service] || slices.Contains(traced(), service)
	})
	if err != nil {
		r.Missed(insight.Gap{What: "which services have only unknown request metrics", Err: err})
	}
}

// shorten leaves out the last metric, or if that is the only one, the failures that only a proxy saw.
func (c *discovered) shorten() {
	// Leaving out a service's unanswered requests would take its other unseen failures along.
	if last := len(c.metrics) - 1; last > 0 && (c.unseen == nil || last > 1 || !c.metrics[last].IsUnanswered()) {
		c.metrics, c.leftOut = c.metrics[:last], append(c.leftOut, c.metrics[last])
		for i := range c.unseen {
			c.unseen[i] = c.unseen[i].Without(c.leftOut[len(c.leftOut)-1])
		}
		c.unseen = slices.DeleteFunc(c.unseen, func(unseen requests.Unseen) bool { return len(unseen.Witness.Services) == 0 })
		return
	}
	for _, unseen := range c.unseen {
		c.unadded = append(c.unadded, unseen.Witness.Services...)
	}
	c.unseen, c.unadded = nil, slices.Compact(slices.Sorted(slices.Values(c.unadded)))
}

// findMetrics takes those that have samples in the window. If none has, it takes the best of the others, as stale.
func (c *discovered) findMetrics(ctx context.Context, r *insight.Reader, window timespec.Range) error {
	division, err := requests.Divide(ctx, r, window)
	c.metrics, c.timings, c.unseen, c.unplaced = division.Counts, division.Timings, division.Unseen, division.Unplaced
	if err != nil || len(c.metrics) > 0 {
		return err
	}
	metrics, err := r.RequestMetrics(ctx, window)
	if len(metrics) > 0 {
		c.metrics = []requests.Counting{{RequestMetric: metrics[0], Stale: true}}
		c.timings = c.metrics
	}
	return err
}

func (c discovered) definition() board.Definition {
	d := board.Definition{Name: Listing().Name, Description: Listing().Description, Variables: c.variables()}
	// filtersEnv says that there is a variable env, which a panel must then obey or say that it cannot.
	filtersEnv := len(d.Variables) > 1
	d.ChangeEvents = changesOf(d.Variables)
	switch {
	case len(c.metrics) > 0:
		d.Description += c.describeMetrics()
		d.Panels = c.fromMetrics(filtersEnv)
	case c.hasTraces():
		d.Description += " Requests are counted from the traces that were kept."
		d.Panels = fromTraces(c.spans(filtersEnv), c.traces.Failed())
	}
	if len(c.uncounted.Metrics) > 0 {
		gap := c.uncounted.Gap()
		d.Description += " It lacks " + gap.What + ": " + gap.Reason() + "."
	}
	if c.hasLogs() {
		d.Panels = append(d.Panels, c.logPanels(filtersEnv)...)
	}
	if c.hasTraces() {
		failed := panel("Newest failed requests", board.Table, board.Columns, "",
			query(board.TraceQL, "", "{%s && %s}", c.spans(filtersEnv), c.traces.Failed()))
		failed.Layout.H = 8
		d.Panels = append(d.Panels, section("Traces", filtersEnv && c.traces.Env == nil), failed)
	}
	if len(d.Panels) == 0 {
		d.Panels = []board.Panel{{Name: "Nothing to draw yet", Visualization: board.Visualization{
			Type: board.Markdown,
			Content: "This instance has no request metrics that can be read, no traces, and no logs that name a service. " +
				"An admin can add datasources, or name its labels on the Conventions page.",
		}}}
	}
	return d
}

// variables come from the telemetry that counts the requests.
func (c discovered) variables() []board.Variable {
	service, env := board.Variable{Name: "service", Title: "Service"}, board.Variable{Name: "env", Title: "Environment"}
	from := func(variable *board.Variable, telemetry, source, match string) {
		variable.Telemetry, variable.Source, variable.Match = telemetry, source, match
	}
	switch {
	case c.hasTraces():
		from(&service, "traces", traceql.ServiceTag, "")
		from(&env, "traces", cmp.Or(c.traces.Env.Fields()...), "")
	case c.hasLogs():
		from(&service, "logs", c.logs.ServiceLabels[0], "")
		from(&env, "logs", cmp.Or(c.logs.EnvLabels...), "")
	}
	if len(c.metrics) > 0 {
		m := c.metrics[0]
		switch {
		case len(c.metrics) > 1 || len(m.Workloads) > 0:
			service = board.Variable{Name: service.Name, Title: service.Title, Default: board.Choice{board.All}, Values: c.services()}
		// A job that has a namespace before the service's name would match no logs or traces.
		case service.Source == "" || m.HasBareNames():
			from(&service, "metrics", m.Service, selectorOf(m))
		}
		if i := slices.IndexFunc(c.metrics, func(m requests.Counting) bool { return m.Env != "" }); i >= 0 {
			m = c.metrics[i]
		}
		from(&env, "metrics", m.Env, selectorOf(m))
	}
	return slices.DeleteFunc([]board.Variable{service, env}, func(v board.Variable) bool { return v.Source == "" && v.Values == nil })
}

// changesOf follows the variables. The changes take many requests to find, so the viewer turns them on.
func changesOf(variables []board.Variable) jsontext.Value {
	chosen := board.Changes{Hidden: true}
	for _, variable := range variables {
		if variable.Name == "env" {
			chosen.Env = "$env"
		} else {
			chosen.Service = "$service"
		}
	}
	encoded, _ := json.Marshal(chosen) // it holds only these texts
	return encoded
}

// services are those of all the metrics, which no one label lists.
func (c discovered) services() (names []string) {
	for _, m := range c.metrics {
		for _, value := range m.Services {
			names = append(names, m.ServiceOf(value))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func selectorOf(m requests.Counting) string {
	return strings.TrimSuffix(promql.Selector(m.Counter, m.Matchers()...), "{}")
}

func (c discovered) logPanels(filtersEnv bool) []board.Panel {
	label := c.logs.ServiceLabels[0]
	streams := label + `="$service"`
	if filtersEnv && len(c.logs.EnvLabels) > 0 {
		streams += ", " + c.logs.EnvLabels[0] + `="$env"`
	}
	volume := query(board.LogQL, "{{"+label+"}}", "sum by (%s) (count_over_time({%s}[$__interval]))", label, streams)
	lines := panel("Newest error lines", board.Logs, board.Columns, "", query(board.LogQL, "", "{%s}%s", streams, c.errorStages))
	lines.Description = "Lines whose level is error or fatal, in any format, and a few that only look so."
	return []board.Panel{
		section("Logs", filtersEnv && len(c.logs.EnvLabels) == 0), panel("Lines", board.Bar, board.Columns, "", volume), lines,
	}
}

func section(name string, ignoresEnv bool) board.Panel {
	made := board.Panel{Name: name, Visualization: board.Visualization{Type: board.Section}}
	if ignoresEnv {
		made.Description = "These have no environment label, so they are of all environments."
	}
	return made
}

func panel(name string, drawing board.Drawing, width int, unit string, queries ...board.Query) board.Panel {
	height := 6
	if drawing == board.Stat {
		height = 2
	}
	return board.Panel{
		Name: name, Visualization: board.Visualization{Type: drawing}, Layout: board.Layout{W: width, H: height},
		Unit: unit, Queries: queries,
	}
}

func query(language board.Language, legend, format string, args ...any) board.Query {
	expr, _ := jsontext.AppendQuote(nil, fmt.Sprintf(format, args...)) // invalid UTF-8 is mended
	return board.Query{Expr: expr, Language: language, Legend: board.Legend{Value: legend}}
}

// sideBySide has panels share one row.
func sideBySide(panels ...board.Panel) []board.Panel {
	for i := range panels {
		panels[i].Layout.W = board.Columns / len(panels)
	}
	return panels
}
