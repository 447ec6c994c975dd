package dashboards

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"time"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/insight/panels"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/dashboards"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/web/ui"
)

const (
	// patience is how long a page waits for its queries. It then shows the panels that it has.
	patience = 30 * time.Second
	// silence is how long it waits for a backend that has answered nothing, unless the address has waitParam.
	silence, waitParam = 8 * time.Second, "wait"
	// changesParam is on or off.
	changesParam = "changes"
	// variablePrefix is before a variable's name in an address.
	variablePrefix = "var-"
)

// look is a dashboard as the address asks for it.
type look struct {
	visit
	stored     dashboard.Dashboard
	definition board.Definition
	period     period
	reading    panels.Reading
	warnings   []string
}

func (l look) isBuiltIn() bool { return l.stored.ID == overview.ID }

func (l look) isLatest() bool {
	return l.stored.Version == l.stored.Latest && l.stored.DeletedAt == nil
}

func (v visit) call(ctx context.Context, request tool.Request) tool.Result {
	request.Principal, request.Paced = v.Principal(), true
	return v.runner.Run(ctx, request)
}

func (v visit) caller() dashboards.Caller {
	return dashboards.Caller{Run: v.call, Instance: v.Instance().Name}
}

// open finds the dashboard, and what the viewer chose. A period that cannot be read has a problem of its own.
func (v visit) open(ctx context.Context) (look, error) {
	// The overview is written for a window, and has no saved one.
	l := look{visit: v, period: periodOf(v.r.Form, board.Definition{}, v.runner.Now())}
	err := l.load(ctx)
	if err != nil {
		return l, err
	}
	l.period = periodOf(v.r.Form, l.definition, l.period.now)
	l.reading = panels.Reading{Source: v.caller().Source(), Window: l.period.window, Masker: v.Masker()}
	l.reading.ShowsChanges = cmp.Or(v.r.Form.Get(changesParam), onOrOff(!l.definition.Changes().Hidden)) == "on"
	given := board.Values{}
	for _, variable := range l.definition.Variables {
		given[variable.Name] = v.r.Form[variablePrefix+variable.Name]
	}
	l.reading.Values, err = l.definition.Choose(given)
	return l, err
}

func onOrOff(isOn bool) string {
	if isOn {
		return "on"
	}
	return "off"
}

func (l *look) load(ctx context.Context) error {
	if overview.Is(l.id()) {
		// Writing it asks the backends, so that is a call like any other.
		definition, warnings, err := l.caller().Overview(ctx, l.period.window)
		l.stored, l.definition, l.warnings = overview.Listing(), definition, warnings
		return err
	}
	version, err := l.number("version")
	if err != nil {
		return err
	}
	if l.stored, err = l.Dashboards().Get(ctx, l.id(), version); err != nil {
		return err
	}
	l.definition, err = board.Open(l.stored)
	return err
}

// chosen is the query of an address that shows the same version and variables, over a period.
func (l look) chosen(over url.Values) url.Values {
	if !l.isLatest() {
		over.Set("version", strconv.Itoa(l.stored.Version))
	}
	if l.reading.ShowsChanges == l.definition.Changes().Hidden {
		over.Set(changesParam, onOrOff(l.reading.ShowsChanges))
	}
	return withValues(over, l.reading.Values)
}

func withValues(query url.Values, values board.Values) url.Values {
	for name, chosen := range values {
		query[variablePrefix+name] = chosen
	}
	return query
}

func (l look) page(path string, over url.Values) string {
	return l.address("/"+l.stored.ID+path, l.chosen(over))
}

// drawn is what the backends gave for a page.
type drawn struct {
	controls []control
	sections []section
	changes  *panels.Changes
	// isHurried says that a backend was given up before the page's time was over.
	isHurried bool
}

func (v visit) draw(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l, err := v.open(ctx)
	if err != nil {
		return err
	}
	if !v.r.Form.Has(waitParam) {
		l.reading.Silence = silence
	}
	var page drawn
	var outcomes []panels.Panel
	parts := []func(context.Context) error{func(ctx context.Context) error {
		for i, found := range l.reading.Choices(ctx, l.definition) {
			variable := l.definition.Variables[i]
			page.controls = append(page.controls, controlOf(variable, l.reading.Values[variable.Name], found))
		}
		return nil
	}, func(ctx context.Context) error {
		outcomes = l.reading.Run(ctx, l.definition, panels.MaxQueryBytes)
		return nil
	}, func(ctx context.Context) error {
		page.changes = l.reading.Changes(ctx, l.definition)
		return nil
	}}
	if l.period.problem != nil {
		parts = parts[:1]
	}
	if err := fanout.All(ctx, parts...); err != nil {
		return err
	}
	if l.period.problem == nil {
		page.sections = v.layOut(l.definition, outcomes, page.changes)
	}
	page.isHurried = slices.ContainsFunc(slices.Concat(outcomes...), func(one panels.Outcome) bool { return one.IsSilenced })
	ui.RenderOutcome(v.w, v.r, l.period.problem, dashboardPage(l, page))
	return nil
}

// waiting is the address of this page with no backend given up early.
func (l look) waiting() string {
	query := l.r.URL.Query()
	query.Set(waitParam, "1")
	return l.address("/"+l.stored.ID, query)
}
