// Package plans is the console's pages where a person reads what an agent means to change, and decides.
package plans

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/result"
	"example.com/spanglass/web/ui"
)

const pageSize = 50

type pages struct {
	plans  *plan.Store
	review tool.Review
}

// Mount adds the pages to a router that only an organisation's admins reach.
func Mount(admins chi.Router, plans *plan.Store, runner *tool.Runner) {
	p := pages{plans, runner.Review(plans)}
	admins.Get("/plans", ui.Handle(p.list(plan.Pending)))
	admins.Get("/plans/history", ui.Handle(p.list(plan.Past)))
	admins.Get("/plans/policy", ui.Handle(p.showPolicy))
	admins.Post("/plans/policy", ui.Handle(p.setPolicy))
	admins.Get("/plans/{id}", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.show(w, r, nil) }))
	admins.Post("/plans/{id}/approve", ui.Handle(p.approve))
	admins.Post("/plans/{id}/reject", ui.Handle(p.reject))
}

func (p pages) list(part plan.Part) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		who, _ := principal.FromContext(r.Context())
		found, next, err := p.review.List(r.Context(), who, part, r.URL.Query().Get("cursor"), pageSize)
		if err == nil {
			ui.Render(w, r, http.StatusOK, listPage(part, found, next))
		}
		return err
	}
}

// shown is one plan's page.
type shown struct {
	plan.Whole
	impact, outcome *result.Answer
	// unchecked, unless empty, is why its target could not be looked at.
	unchecked string
	// typed is a reason that could not be saved, and problem is why.
	typed   string
	problem error
}

// target is the page of what an applied plan changed, or "" if there is none.
func (s shown) target() (label, address string) {
	label = map[string]string{
		"create_dashboard": "Open the dashboard", "update_dashboard": "Open the dashboard",
		"delete_dashboard": "Open the dashboards", "create_dashboard_snapshot": "Open the snapshot",
		"add_drop_rule": "Open the drop rules", "delete_drop_rule": "Open the drop rules",
	}[s.Tool]
	if label == "" || s.Status != plan.Applied || s.outcome == nil {
		return "", ""
	}
	// The console may have moved to another host since.
	link, err := url.Parse(s.outcome.Link)
	if err != nil || link.Path == "" {
		return "", ""
	}
	return label, link.RequestURI()
}

func (p pages) show(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	id, err := plan.ParseID(chi.URLParam(r, "id"))
	if err != nil {
		return err
	}
	page := shown{typed: r.PostForm.Get("reason"), problem: problem}
	if page.Whole, page.unchecked, err = p.review.Get(r.Context(), who, id); err != nil {
		return err
	}
	if page.impact, err = result.Read(page.Shown); err != nil {
		return err
	}
	if page.Outcome != nil {
		if page.outcome, err = result.Read(page.Outcome); err != nil {
			return err
		}
	}
	ui.RenderOutcome(w, r, problem, planPage(page))
	return nil
}

func (p pages) approve(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	id, err := plan.ParseID(chi.URLParam(r, "id"))
	if err == nil {
		_, _, err = p.review.Get(r.Context(), who, id) // which ends a plan whose VM has changed
	}
	if err == nil {
		err = p.plans.Approve(r.Context(), who, id)
	}
	if err != nil {
		return p.show(w, r, err)
	}
	ui.Done(w, r, ui.Path(r.Context(), "/plans/"+id.String()), "The plan is approved. Tell the agent to apply it within 15 minutes.")
	return nil
}

func (p pages) reject(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	id, err := plan.ParseID(chi.URLParam(r, "id"))
	if err == nil {
		err = p.plans.Reject(r.Context(), who, id, r.PostForm.Get("reason"))
	}
	if err != nil {
		return p.show(w, r, err)
	}
	ui.Done(w, r, ui.Path(r.Context(), "/plans/"+id.String()), "The plan is rejected.")
	return nil
}

func (p pages) showPolicy(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	policy, err := p.plans.Policy(r.Context(), who)
	if err == nil {
		ui.Render(w, r, http.StatusOK, policyPage(policy))
	}
	return err
}

func (p pages) setPolicy(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	policy := plan.Policy{}
	for _, scope := range plan.Scopes() {
		policy[scope] = slices.Contains(r.PostForm["required"], string(scope))
	}
	if err := p.plans.SetPolicy(r.Context(), who, policy); err != nil {
		return err
	}
	ui.Done(w, r, ui.Path(r.Context(), "/plans/policy"), "The approval policy is saved.")
	return nil
}

// look is how a status is shown.
type look struct {
	tone           ui.Tone
	label, meaning string
}

func lookOf(status plan.Status) look {
	return map[plan.Status]look{
		plan.NeedsApproval: {ui.Warn, "Needs approval", "Nothing changes until you approve it and the agent then applies it."},
		plan.Ready:         {ui.Info, "Ready", "The policy asks for no approval, so the agent may apply it at any moment."},
		plan.Approved:      {ui.Info, "Approved", "The agent has not applied it yet."},
		plan.Rejected:      {ui.Plain, "Rejected", "It was never applied."},
		plan.Expired:       {ui.Plain, "Expired", "It was never applied. The agent has to make a new dry run."},
		plan.Stale:         {ui.Plain, "Out of date", "It can no longer be applied. The agent has to make a new dry run."},
		plan.Applying:      {ui.Info, "Applying", "It is being applied now."},
		plan.Applied:       {ui.Good, "Applied", ""},
		plan.Failed:        {ui.Bad, "Failed", "It is never run again."},
		plan.Unknown:       {ui.Bad, "Outcome unknown", "It may or may not have taken effect, and is never run again. Check the target."},
	}[status]
}

func meaningOf(scope principal.Scope) string {
	if scope == plan.RiskyDropRules {
		return "Add a drop rule that would drop error lines, or logs that an alert rule or a watch reads, " +
			"or for which that could not be found out"
	}
	return scope.Meaning()
}
