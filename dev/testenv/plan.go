package testenv

import (
	"maps"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

// DryRun makes a plan, and returns the arguments that apply it.
func (a *Agent) DryRun(t testing.TB, name string, arguments Args) Args {
	t.Helper()
	applying := maps.Clone(arguments)
	applying["dry_run"], applying["plan_id"] = false, Data[tool.Planned](t, a.Call(t, name, arguments)).PlanID
	return applying
}

// Plan stores a plan that needs approval. It has nothing to apply, and no target that could change.
func (o *Org) Plan(t testing.TB, instance string, draft plan.Whole) uuid.UUID {
	t.Helper()
	request := plan.Request{Who: o.Operator, Tool: "made_up_write", Scope: principal.InfraExec, Arguments: []byte{0}}
	must(t, o.server.DB.InOrg(t.Context(), o.ID, func(q *queries.Queries) error {
		instances, err := datasource.ReadInstances(t.Context(), q, o.ID)
		if err != nil {
			return err
		}
		found, err := instances.Find(instance)
		request.Instance = found.ID
		return err
	}))
	draft.Shown, draft.Change = jsontext.Value(`{"data":{}}`), jsontext.Value("null")
	made, err := o.server.Plans.Create(t.Context(), request, draft)
	must(t, err)
	return made.ID
}
