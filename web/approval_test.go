package web_test

import (
	"strings"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/dev/testenv/browser"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func (s scene) approval(t *testing.T) {
	org := s.server.NewOrg(t)
	org.Add(t, "", datasource.Prometheus, datasource.Settings{URL: new(suite.Get(t).Prometheus)})
	tab := s.open(t, org, person.RoleAdmin, "/plans/policy")
	browser.Eval[bool](tab, `document.querySelector('[value="dashboards:write"]').checked = true`)
	tab.Submit("Save policy")
	tab.Review("plans-policy")

	agent := org.Agent(t, token.Spec{Scopes: principal.AllScopes()})
	dashboard := func(name string) testenv.Args {
		return testenv.Args{"dashboard": testenv.Args{"name": name, "panels": []testenv.Args{
			{"name": "Depth", "queries": []testenv.Args{{"expr": "max(queue_depth)"}}},
			{"name": "Empty", "queries": []testenv.Args{{"expr": "no_such_metric"}}},
		}}}
	}
	wanted, unwanted := agent.DryRun(t, "create_dashboard", dashboard("Queues")), agent.DryRun(t, "create_dashboard", dashboard(markup))
	refusal := agent.Call(t, "create_dashboard", wanted)
	refusal.WantError(t, fault.Forbidden, s.server.URL)
	_, path, _ := strings.Cut(refusal.Error.Message, s.server.URL)
	link := s.server.URL + path

	tab.Submit("Pending")
	tab.Want("Queues", "Needs approval")
	tab.Review("plans-pending")
	tab.Go(link)
	tab.Want("max(queue_depth)", "no data", agent.Name)
	tab.Review("plan")
	tab.Submit("Approve")
	if done := testenv.Data[tool.Planned](t, agent.Call(t, "create_dashboard", wanted)); done.Status != plan.Applied {
		t.Errorf("after the approval, applying gave %+v", done)
	}

	tab.Go(s.server.URL + home(org) + "/plans/" + unwanted["plan_id"].(string))
	if browser.Eval[bool](tab, `!!document.querySelector("#planted")`) {
		t.Error("a dashboard's name became an element of the page")
	}
	tab.Fill("Reason to give the agent (optional)", "odd name")
	tab.Submit("Reject")
	agent.Call(t, "create_dashboard", unwanted).WantError(t, fault.Forbidden, "odd name")
	tab.Go(s.server.URL + home(org) + "/plans/history")
	tab.Want("Applied", "Rejected")
	tab.Go(link)
	tab.Review("plan-applied")
}
