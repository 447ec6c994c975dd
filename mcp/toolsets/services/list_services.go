package services

import (
	"context"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var listServices = tool.Read(tool.Spec{
	Name:        "list_services",
	Summary:     "Services and their signals",
	Listed:      true,
	Needs:       tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo),
	Description: "Lists the services, each with the signals that it has: metrics, logs, traces. Other tools take a name as service_name.",
	Example:     listServicesIn{},
	Guide:       "list_services gives the names of the services.",
}, runListServices)

type listServicesIn struct {
	tool.Window
	tool.Page
}

type listServicesOut struct {
	Source   []insight.Signal `json:"source" jsonschema:"The signals that the instance has a datasource for"`
	Services []namedInSignals `json:"services"`
}

type namedInSignals struct {
	Name    string           `json:"name"`
	Signals []insight.Signal `json:"signals"`
}

func bySignals(found map[string][]insight.Signal) []namedInSignals {
	var all []namedInSignals
	for _, name := range slices.Sorted(maps.Keys(found)) {
		all = append(all, namedInSignals{name, found[name]})
	}
	return all
}

func runListServices(ctx context.Context, call *tool.Call, in listServicesIn) (listServicesOut, error) {
	reader := call.Insight()
	found, err := reader.ListServices(ctx, in.Range())
	if err != nil {
		return listServicesOut{}, err
	}
	if len(found) == 0 {
		call.Hint("No service has telemetry in this window. Try an earlier or longer one. If there is telemetry, " +
			"an admin can say which labels name the service on the console's Conventions page.")
	}
	return tool.Paged(call, bySignals(found), 0, len(found), func(page []namedInSignals) listServicesOut {
		return listServicesOut{Source: reader.Available(), Services: page}
	})
}
