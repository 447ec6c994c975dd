package grafana

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/query/filter"
)

const (
	// someLength stands for the dashboard's range while a pipeline is written. No query is likely to hold it.
	someLength  = 99991 * time.Second
	usualTraces = 20
)

type source struct {
	Type string `json:"type"`
	UID  string `json:"uid"`
}

// sourceOf refers to the variable that chooses the datasource of some telemetry.
func sourceOf(telemetry string) source {
	kind := cmp.Or(map[string]string{"logs": "loki", "traces": "tempo"}[telemetry], "prometheus")
	return source{Type: kind, UID: "${" + sourceName(kind) + "}"}
}

func sourceName(kind string) string { return "DS_" + strings.ToUpper(kind) }

type target struct {
	RefID        string `json:"refId"`
	Datasource   source `json:"datasource"`
	Expr         string `json:"expr,omitempty"`
	LegendFormat string `json:"legendFormat,omitempty"`
	QueryType    string `json:"queryType,omitempty"`
	Step         string `json:"step,omitempty"`
	// These are Prometheus's.
	Instant bool   `json:"instant,omitzero"`
	Range   bool   `json:"range,omitzero"`
	Format  string `json:"format,omitempty"`
	// These are Tempo's.
	Query            string     `json:"query,omitempty"`
	Filters          []settings `json:"filters,omitzero"`
	Limit            int        `json:"limit,omitzero"`
	MetricsQueryType string     `json:"metricsQueryType,omitempty"`
}

func newTarget(telemetry, text, legend string, isInstant bool) target {
	made, kind := target{Datasource: sourceOf(telemetry), Expr: text, LegendFormat: legend}, "range"
	if isInstant {
		kind = "instant"
	}
	switch telemetry {
	case "metrics":
		made.Instant, made.Range = isInstant, !isInstant
	case "logs":
		// Loki gives lines only to a range query.
		made.QueryType = kind
		if strings.HasPrefix(strings.TrimSpace(text), "{") {
			made.QueryType = "range"
		}
	default:
		made = target{
			Datasource: made.Datasource, Query: text, QueryType: "traceql", MetricsQueryType: kind,
			Filters: []settings{}, Limit: usualTraces,
		}
	}
	return made
}

// fillings leave each variable for Grafana to fill in. One that can be all, or several, becomes a pattern.
func (w writer) fillings(spell func(index int, name string) string) board.Fillings {
	fillings := board.Fillings{}
	for i, variable := range w.definition.Variables {
		filling := board.Filling{Pattern: spell(i, variable.Name), Trusted: true}
		if variable.IsMulti() {
			filling.Pattern = "(?:" + filling.Pattern + ")" // not every datasource puts a|b in brackets
		} else if !variable.AllowsAll() {
			filling.Text = filling.Pattern
		}
		fillings[variable.Name] = filling
	}
	return fillings
}

func asVariable(_ int, name string) string { return "${" + name + "}" }

func (w writer) targets(of board.Panel, query board.Query) ([]target, error) {
	if query.Language.IsPipeline() {
		return w.pipelineTargets(query)
	}
	fillings := w.fillings(asVariable)
	if query.Language == board.LogQL {
		for _, variable := range w.definition.Variables {
			if variable.IsMulti() {
				fillings[variable.Name] = board.Filling{Pattern: fillings[variable.Name].Pattern + board.StaysRegex}
			}
		}
		fillings["__rate_interval"] = board.Filling{Text: "$__auto", Trusted: true}
	} else {
		fillings["__auto"] = board.Filling{Text: "$__interval", Trusted: true}
	}
	text, err := fillings.Fill(query.Language, query.Text())
	if err != nil {
		text = query.Text() // it works for as long as one value is chosen, as it does here
	}
	made := newTarget(query.Language.Telemetry(), text, query.Legend.Template(), of.IsInstant(query))
	if query.Language == board.PromQL && of.Visualization.Type == board.Table {
		made.Format = "table"
	}
	return []target{made}, nil
}

// pipelineTargets has the variables pass through the compiler as plain words, which it leaves as they are.
func (w writer) pipelineTargets(query board.Query) ([]target, error) {
	asWord := func(index int, _ string) string { return fmt.Sprintf("zq%dqz", index) }
	targets, err := w.compile(query, w.fillings(asWord))
	if err != nil {
		// Where only a number or a known word will do, the default has to stand for the variable.
		values, _ := w.definition.Choose(nil)
		targets, err = w.compile(query, values.Fillings(query.Language, query.Text()))
	}
	pairs := []string{fmt.Sprintf("[%ds]", someLength/time.Second), "[$__range]"}
	for i, variable := range w.definition.Variables {
		written := asVariable(i, variable.Name)
		if variable.IsMulti() {
			written = "(?:" + written + ")" // the compiler drops brackets around a word
		}
		pairs = append(pairs, asWord(i, variable.Name), written)
	}
	restore := strings.NewReplacer(pairs...)
	for i := range targets {
		targets[i].Expr, targets[i].Query = restore.Replace(targets[i].Expr), restore.Replace(targets[i].Query)
	}
	return targets, err
}

func (w writer) compile(query board.Query, fillings board.Fillings) (targets []target, err error) {
	text, err := fillings.Fill(query.Language, query.Text())
	if err != nil {
		return nil, err
	}
	pipeline, err := board.Pipeline(text)
	if err != nil {
		return nil, err
	}
	figures, err := w.write(pipeline, query.Language)
	for _, written := range figures.Queries {
		summary, legend := pipeline.Summary, ""
		if len(figures.Labels) > 0 {
			legend = "{{" + strings.Join(figures.Labels, "}} {{") + "}}"
		}
		if summary != nil && (len(summary.Measures) > 1 || legend == "") {
			legend = strings.TrimSpace(summary.Measures[len(targets)].As + " " + legend)
		}
		made := newTarget(query.Language.Telemetry(), written, legend, summary != nil && summary.Every == 0)
		if summary != nil && summary.Every > 0 {
			made.Step = fmt.Sprintf("%ds", max(summary.Every/time.Second, 1))
		}
		targets = append(targets, made)
	}
	return targets, err
}

// write gives one query for the records, or one for each measure of the summary.
func (w writer) write(pipeline filter.Pipeline, language board.Language) (filter.Figures, error) {
	switch {
	case pipeline.Summary != nil && language == board.LogJSON:
		return pipeline.LogQLFigures(w.schemas.Logs, cmp.Or(pipeline.Summary.Every, someLength))
	case pipeline.Summary != nil:
		return pipeline.TraceQLFigures(w.schemas.Traces)
	case language == board.LogJSON:
		written, err := pipeline.LogQL(w.schemas.Logs)
		return filter.Figures{Queries: []string{written.String()}}, err
	}
	written, err := pipeline.TraceQL(w.schemas.Traces)
	return filter.Figures{Queries: []string{written}}, err
}
