package core

import (
	"context"

	"example.com/spanglass/mcp/tool"
)

var listDatasources = tool.Read(tool.Spec{
	Name:    "list_datasources",
	Summary: "Instances and their backends",
	Listed:  true,
	Description: "Lists the instances that you may use (groups of backends that describe one system, such as prod), " +
		"the kinds of backend in each, and your default. Other tools take one as instance.",
	Example: listDatasourcesIn{},
	Guide:   "If there may be several environments, list_datasources names the instances.",
}, runListDatasources)

type listDatasourcesIn struct{}

type listDatasourcesOut struct {
	Instances []instance `json:"instances"`
	Team      *team      `json:"team,omitempty" jsonschema:"Present if a team limits what you see"`
}

type team struct {
	Name string `json:"name"`
	Sees string `json:"sees"`
}

type instance struct {
	Name    string   `json:"name"`
	Kinds   []string `json:"kinds"`
	Default bool     `json:"default"`
}

func runListDatasources(_ context.Context, call *tool.Call, _ listDatasourcesIn) (listDatasourcesOut, error) {
	var out listDatasourcesOut
	if limits := call.Access().Restriction(); limits != nil {
		out.Team = &team{Name: limits.Team, Sees: limits.Summary()}
	}
	for i, usable := range call.Access().Instances() {
		listed := instance{Name: usable.Name, Default: i == 0}
		for _, source := range usable.Datasources {
			switch {
			case call.Access().MayUse(source.Kind):
				listed.Kinds = append(listed.Kinds, string(source.Kind))
			case call.Access().IsOpenToTeam(source.Kind):
				call.Hint("Datasources that need the scope %s are left out.", source.Kind.Scope())
			default:
				call.Hint("Datasources that are closed to your team are left out.")
			}
		}
		if listed.Default && len(usable.Datasources) == 0 {
			call.Hint("There are no datasources yet. An admin can add one in the console; or the operator, with spanglass datasource add.")
		}
		if listed.Default || len(listed.Kinds) > 0 {
			out.Instances = append(out.Instances, listed)
		}
	}
	return out, nil
}
