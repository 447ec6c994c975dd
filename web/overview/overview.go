// Package overview is an organisation's first page: the steps of the first run, and after them how things stand.
package overview

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/web/chart"
	"example.com/spanglass/web/connect"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const mostRows = 6

type page struct {
	tenancy.Stores
	tenants *access.Directory
	public  *url.URL
}

// Mount adds the page to a router that any member reaches.
func Mount(members chi.Router, stores tenancy.Stores, tenants *access.Directory, public *url.URL) {
	members.Get("/", ui.Handle(page{stores, tenants, public}.show))
}

func (p page) show(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	instances, err := p.Sources.Instances(r.Context(), who.Org)
	if err != nil {
		return err
	}
	var all []datasource.Datasource
	for _, instance := range instances {
		all = append(all, instance.Datasources...)
	}
	if !who.Has(principal.Admin) {
		return p.showMember(w, r, all)
	}
	calls, err := connect.RecentCalls(r.Context(), p.Audit, "")
	if err != nil {
		return err
	}
	if len(all) == 0 || !connect.IsUnderWay(calls) {
		ui.Render(w, r, http.StatusOK, firstRunPage(p.public, all))
		return nil
	}
	usage, err := p.Audit.Usage(r.Context(), who, audit.UsageFilter{})
	if err == nil {
		ui.Render(w, r, http.StatusOK, adminPage(p.public, all, usage, calls.Entries[:min(len(calls.Entries), mostRows)]))
	}
	return err
}

func (p page) showMember(w http.ResponseWriter, r *http.Request, all []datasource.Datasource) error {
	who, _ := principal.FromContext(r.Context())
	caller, err := p.tenants.Open(r.Context(), who)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(source datasource.Datasource) bool { return !caller.IsOpenToTeam(source.Kind) })
	ui.Render(w, r, http.StatusOK, memberPage(p.public, all, acting(r)))
	return nil
}

// acting returns the team that the viewer acts as, or nil if they have none.
func acting(r *http.Request) *team.Team {
	member, _ := session.Membership(r.Context())
	found, err := member.Teams.Find(member.Principal().TeamName())
	if err != nil {
		return nil
	}
	return &found
}

func callsPlot(usage audit.Usage) chart.Plot {
	answered, failed, refused := chart.Series{Name: "Succeeded"}, chart.Series{Name: "Errors", Tone: ui.Bad}, chart.Series{Name: "Refusals", Tone: ui.Warn}
	for _, step := range usage.Steps {
		answered.Values = append(answered.Values, float64(step.Calls-step.Errors-step.Refusals))
		failed.Values = append(failed.Values, float64(step.Errors))
		refused.Values = append(refused.Values, float64(step.Refusals))
	}
	return chart.Plot{
		Label: "Calls in the last 24 hours", Start: usage.Steps[0].At, Step: time.Duration(usage.StepSeconds) * time.Second,
		Series: []chart.Series{answered, failed, refused},
	}
}

// beyondRows speaks for the datasources whose rows the page's script shows only if they fail.
func beyondRows(all []datasource.Datasource) string {
	if len(all) <= mostRows {
		return ""
	}
	return "The first " + ui.Number(mostRows) + " of " + ui.Number(len(all)) + ", and any other that fails."
}

func latency(milliseconds *int32) string {
	if milliseconds == nil {
		return "–"
	}
	return ui.Number(int(*milliseconds)) + " ms"
}

func toneOf(call audit.Entry) ui.Tone {
	switch {
	case call.Outcome == audit.OK:
		return ui.Good
	case call.IsRefusal():
		return ui.Warn
	}
	return ui.Bad
}
