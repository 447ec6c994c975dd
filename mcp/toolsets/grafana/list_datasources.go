package grafana

import (
	"cmp"
	"context"
	"slices"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var listDatasources = tool.Read(tool.Spec{
	Name:    "grafana_list_datasources",
	Summary: "Grafana's own datasources",
	Needs:   tool.Needs(datasource.Grafana),
	Description: "Lists Grafana's own datasources by name, type and uid, and which instance of Spanglass reads the same data. " +
		"For what you can query, use list_datasources.",
	Example: listIn{},
}, runListDatasources)

type listDatasourcesOut struct {
	Datasources []sourceOut `json:"datasources"`
}

type sourceOut struct {
	UID       string `json:"uid,omitempty"`
	Name      string `json:"name,omitempty"`
	Type      string `json:"type,omitempty"`
	IsDefault bool   `json:"is_default,omitzero"`
	reader
}

func runListDatasources(ctx context.Context, call *tool.Call, _ listIn) (listDatasourcesOut, error) {
	all, err := call.Access().Grafana().Datasources(ctx)
	if err != nil {
		return listDatasourcesOut{}, err
	}
	if len(all) == 0 {
		call.Hint("Grafana has no datasources, or its service account may see none.")
	}
	sources, siblings := make([]sourceOut, len(all)), datasource.CountSiblings(all)
	for i, source := range all {
		sources[i] = describeSource(call, source, siblings)
	}
	slices.SortFunc(sources, func(a, b sourceOut) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) })
	return tool.Paged(call, sources, 0, len(sources), func(page []sourceOut) listDatasourcesOut {
		return listDatasourcesOut{Datasources: page}
	})
}

func describeSource(
	call *tool.Call, source grafana.Datasource, siblings datasource.Siblings,
) sourceOut {
	described := sourceOut{UID: source.UID, Name: source.Name, Type: source.Type, IsDefault: source.IsDefault}
	if instance, has := call.Access().Instances().Reading(call.Access().Instance(), source, siblings); has {
		described.reader = reader{Tool: queryTool(datasource.KindInGrafana(source.Type)), Instance: instance.Name}
	}
	return described
}
