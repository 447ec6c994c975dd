package board

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/suggest"
)

// The bounds of a definition. Every query is one call of a tool each time that the dashboard is drawn.
const (
	MaxBytes   = 128 << 10
	MaxPanels  = 60
	MaxQueries = 80

	maxPanelBytes   = 24 << 10
	maxPanelQueries = 8
	maxNameBytes    = 200
	maxHeight       = 24
	maxY            = 10_000
)

// Parse reads a definition as a caller wrote it, and gives names to its defaults. Its errors hold the path of the
// fault, which starts with dashboard.
func Parse(raw []byte) (Definition, error) {
	if len(raw) > 2*MaxBytes { // it may be indented
		return Definition{}, tooLarge("dashboard", len(raw), MaxBytes)
	}
	var d Definition
	if err := json.Unmarshal(raw, &d, mending()); err != nil {
		return Definition{}, explain(err)
	}
	if _, isWrapped := d.Others["dashboard"]; isWrapped && d.Name == "" {
		return Definition{}, fault.Invalid("dashboard holds another dashboard").
			WithHint("Pass the inner object, which has name and panels.")
	}
	if d.Incomplete {
		return Definition{}, fault.Invalid("dashboard is marked incomplete: it is one page of a longer one").
			WithHint("Join the panels of all the pages, and leave the mark out.")
	}
	if err := d.normalise(); err != nil {
		return Definition{}, err
	}
	return d, checkSize("dashboard", d, MaxBytes)
}

// Read decodes a definition that Parse once accepted.
func Read(stored []byte) (d Definition, err error) {
	err = json.Unmarshal(stored, &d)
	return d, err
}

func explain(err error) error {
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok || mismatch.GoType == nil {
		return fault.Invalid("dashboard is not valid JSON: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	path := "dashboard"
	for token := range mismatch.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path += "[" + token + "]"
		} else {
			path += "." + token
		}
	}
	wanted := map[reflect.Kind]string{reflect.String: "text", reflect.Int: "a whole number", reflect.Slice: "a list"}
	wanted[reflect.Bool] = "true or false"
	kind := mismatch.GoType.Kind()
	if kind == reflect.Pointer { // the text that stood for it could not be mended
		kind = mismatch.GoType.Elem().Kind()
	}
	return fault.Invalid("%.200s must be %s", path, cmp.Or(wanted[kind], "an object"))
}

func tooLarge(path string, size, most int) error {
	return fault.Invalid("%s is %d bytes long; the most is %d", path, size, most)
}

func checkSize(path string, part any, most int) error {
	encoded, err := json.Marshal(part)
	if len(encoded) > most {
		return tooLarge(path, len(encoded), most)
	}
	return err
}

// CleanName returns a name on one line, or an error if it is empty or long.
func CleanName(path, typed string) (string, error) {
	name := strings.Join(strings.Fields(mask.Clean(typed)), " ")
	if name == "" {
		return "", fault.Invalid("%s is required", path)
	}
	if len(name) > maxNameBytes {
		return "", tooLarge(path, len(name), maxNameBytes)
	}
	return name, nil
}

// oneOf reads a choice in any case, with or without its underscore. An empty one stays empty.
func oneOf[Choice ~string](path string, typed *Choice, choices ...Choice) error {
	fold := func(choice Choice) string {
		return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(string(choice)))
	}
	var names []string
	for _, choice := range choices {
		if fold(choice) == fold(*typed) {
			*typed = choice
			return nil
		}
		names = append(names, string(choice))
	}
	if *typed == "" {
		return nil
	}
	return fault.Invalid("%s is %.40q; it must be one of %s", path, *typed, strings.Join(names, ", "))
}

func (d *Definition) normalise() (err error) {
	if d.Name, err = CleanName("dashboard.name", d.Name); err != nil {
		if _, isGrafana := d.Others["title"]; isGrafana {
			return fault.From(err).WithHint("This is not Grafana's format: write name for title, and queries for targets.")
		}
		return err
	}
	if len(d.Panels) > MaxPanels || d.QueryCount() > MaxQueries {
		return fault.Invalid("dashboard has %d panels and %d queries; the most is %d and %d",
			len(d.Panels), d.QueryCount(), MaxPanels, MaxQueries).WithHint("Split it in two.")
	}
	head := *d
	head.Panels = nil
	if err := cmp.Or(d.normaliseVariables(), checkSize("dashboard without its panels", head, maxPanelBytes/2)); err != nil {
		return err
	}
	if _, err := d.readChanges(); err != nil {
		return err
	}
	if err := d.normalisePeriod(); err != nil {
		return err
	}
	for i := range d.Panels {
		if err := d.Panels[i].normalise(fmt.Sprintf("dashboard.panels[%d]", i)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Panel) normalise(path string) (err error) {
	drawing := &p.Visualization.Type
	err = oneOf(path+".visualization.type", drawing, Timeseries, "line", Bar, Stat, Table, Logs, Section, Markdown)
	if err != nil {
		return err
	}
	if *drawing == "" || *drawing == "line" {
		*drawing = Timeseries
	}
	if p.Name != "" || *drawing != Markdown {
		if p.Name, err = CleanName(path+".name", p.Name); err != nil {
			return err
		}
	}
	switch at := p.Layout; {
	case min(at.X, at.Y, at.W, at.H) < 0 || at.X >= Columns || at.W > Columns-at.X || at.H > maxHeight || at.Y > maxY:
		return fault.Invalid("%s.layout is off the grid, which is %d wide; h is %d at most", path, Columns, maxHeight).
			WithHint("x + w must not exceed %d. Without a layout, a panel follows the one before it.", Columns)
	case drawing.IsText() && len(p.Queries) > 0:
		return fault.Invalid("%s is a %s, which has no queries", path, *drawing)
	case !drawing.IsText() && (len(p.Queries) == 0 || len(p.Queries) > maxPanelQueries):
		return fault.Invalid("%s.queries must hold from 1 to %d queries", path, maxPanelQueries).
			WithHint(`As in "queries": [{"expr": "sum(up)"}].`)
	}
	for i := range p.Queries {
		if err := p.Queries[i].normalise(fmt.Sprintf("%s.queries[%d]", path, i), i, *drawing); err != nil {
			return err
		}
	}
	return checkSize(path, p, maxPanelBytes)
}

func (q *Query) normalise(path string, index int, drawing Drawing) (err error) {
	if q.Name, err = CleanName(path+".name", cmp.Or(q.Name, string(rune('A'+index)))); err != nil { //nolint:gosec // a panel has few queries
		return err
	}
	err = cmp.Or(
		oneOf(path+".query_type", &q.Language, PromQL, LogQL, LogJSON, TraceQL, TraceJSON),
		oneOf(path+".telemetry", &q.Telemetry, "metrics", "logs", "traces"),
		oneOf(path+".type", &q.Type, "range", "instant"),
		oneOf(path+".legend.type", &q.Legend.Type, "auto", "custom"),
	)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(q.Text())
	if text == "" || (q.Expr.Kind() != '"' && q.Expr.Kind() != '[') {
		return fault.Invalid("%s.expr is required: the query as text, or a pipeline as a list", path)
	}
	isList := strings.HasPrefix(text, "[")
	if q.Language == "" {
		q.Language = languageOf(q.Telemetry, drawing, isList)
	}
	switch {
	case q.Telemetry != "" && q.Telemetry != q.Language.Telemetry():
		return fault.Invalid("%s: query_type %s does not read %s", path, q.Language, q.Telemetry)
	case isList != q.Language.IsPipeline():
		return fault.Invalid("%s.expr does not suit query_type %s", path, q.Language).
			WithHint("log_json and trace_json take a list of stages, and the others text.")
	case isList:
		if q.Expr = jsontext.Value(text); q.Expr.Format() != nil {
			return fault.Invalid("%s.expr is not a valid JSON list", path)
		}
	}
	return nil
}

// languageOf is PromQL unless the rest of the query rules that out.
func languageOf(telemetry string, drawing Drawing, isList bool) Language {
	isLogs := telemetry == "logs" || (telemetry == "" && drawing == Logs)
	switch {
	case isLogs && isList:
		return LogJSON
	case isLogs:
		return LogQL
	case telemetry == "traces" && isList:
		return TraceJSON
	case telemetry == "traces":
		return TraceQL
	}
	return PromQL
}

// Ignored names in a sentence the keys that are kept but mean nothing here. It is "" if there are none.
func (d Definition) Ignored() string {
	const most = 12
	found := map[string]bool{}
	add := func(path string, others Others) {
		for key := range others {
			found[path+key] = true
		}
	}
	add("", d.Others)
	for _, variable := range d.Variables {
		add("variables[].", variable.Others)
	}
	for _, panel := range d.Panels {
		add("panels[].", panel.Others)
		add("panels[].layout.", panel.Layout.Others)
		add("panels[].visualization.", panel.Visualization.Others)
		for _, query := range panel.Queries {
			add("panels[].queries[].", query.Others)
			add("panels[].queries[].legend.", query.Legend.Others)
		}
	}
	keys := slices.Sorted(maps.Keys(found))
	if len(keys) == 0 {
		return ""
	}
	names := suggest.Quote(keys[:min(len(keys), most)], ", ")
	if len(keys) > most {
		names += fmt.Sprintf(" and %d more", len(keys)-most)
	}
	return "These keys are kept as they came, but have no effect: " + names + "."
}
