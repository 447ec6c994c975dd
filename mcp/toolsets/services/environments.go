package services

import (
	"context"

	"example.com/spanglass/insight"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/datasource"
)

var serviceEnvironments = tool.Read(tool.Spec{
	Name:    "get_service_environments",
	Summary: "Environments, such as production",
	Needs:   tool.Needs(datasource.Prometheus, datasource.Loki, datasource.Tempo),
	Description: "Lists the environments, such as production, of one service or of all, each with the signals that " +
		"name it. Other tools take one as env.",
	Example: serviceEnvironmentsIn{ServiceName: "payments"},
}, runServiceEnvironments)

type serviceEnvironmentsIn struct {
	tool.Window
	ServiceName string `json:"service_name,omitempty" jsonschema:"Exact name (default all)"`
}

type serviceEnvironmentsOut struct {
	Source       map[string]string `json:"source" jsonschema:"By signal, the label or attribute that names the environment"`
	Environments []namedInSignals  `json:"environments"`
}

func runServiceEnvironments(ctx context.Context, call *tool.Call, in serviceEnvironmentsIn) (serviceEnvironmentsOut, error) {
	reader := call.Insight()
	found, err := reader.Environments(ctx, in.ServiceName, in.Range())
	if err != nil {
		return serviceEnvironmentsOut{}, err
	}
	out := serviceEnvironmentsOut{Source: map[string]string{}, Environments: bySignals(found.Signals)}
	for signal, name := range found.NamedIn {
		out.Source[string(signal)] = name
	}
	if len(out.Environments) == 0 && reader.ExplainService(ctx, in.ServiceName, insight.AnySignal, in.Range()) {
		call.Hint("The telemetry names no environment, so leave env out of other calls. " +
			"OpenTelemetry names it in the resource attribute deployment.environment.name.")
	}
	return out, nil
}
