package profiles

import (
	"context"
	"slices"

	"example.com/spanglass/connectors/pyroscope"
	"example.com/spanglass/insight"
	"example.com/spanglass/mcp/tool"
)

// mostTypes bounds the requests, of which each type costs one. All the usual profilers together have about 30.
const mostTypes = 60

var getProfileServices = tool.Read(tool.Spec{
	Name:        "get_profile_services",
	Summary:     "Services that have profiles",
	Needs:       needsPyroscope,
	Description: "Lists the services that have continuous profiles, and which types of profile each has.",
	Example:     servicesIn{},
}, runGetProfileServices)

type servicesIn struct {
	tool.Window
	Limit int `json:"limit,omitempty" default:"100" max:"1000" jsonschema:"Most services"`
	tool.Page
}

type servicesOut struct {
	Total    int       `json:"total"`
	Services []service `json:"services"`
}

type service struct {
	Name         string   `json:"name"`
	ProfileTypes []string `json:"profile_types" jsonschema:"Each can be passed as profile_type"`
}

func runGetProfileServices(ctx context.Context, call *tool.Call, in servicesIn) (servicesOut, error) {
	warnOfLookback(call, in.Range())
	names, err := call.Access().Pyroscope().LabelValues(ctx, pyroscope.ServiceLabel, in.Range())
	if err != nil {
		return servicesOut{}, err
	}
	if len(names) == 0 {
		call.Hint("No service has profiles in this window. Try an earlier or longer one.")
		return servicesOut{}, nil
	}
	ids, err := call.Access().Pyroscope().LabelValues(ctx, pyroscope.TypeLabel, in.Range())
	if err != nil {
		return servicesOut{}, err
	}
	if len(ids) > mostTypes {
		call.Warn("Only %d of the %d types of profile were looked up.", mostTypes, len(ids))
		ids = ids[:mostTypes]
	}
	having, parts := make([][]string, len(ids)), make([]insight.Part, len(ids))
	for i, id := range ids {
		parts[i] = insight.Part{Name: "which services have " + someOf(id), Run: func(ctx context.Context) (err error) {
			ofType := pyroscope.Matcher{Label: pyroscope.TypeLabel, Operator: "=", Value: id}
			having[i], err = call.Access().Pyroscope().LabelValues(ctx, pyroscope.ServiceLabel, in.Range(), ofType)
			return err
		}}
	}
	if err := call.Insight().SideBySide(ctx, parts...); err != nil {
		return servicesOut{}, err
	}
	services := make([]service, len(names))
	for at, name := range names {
		var own []string
		for i, id := range ids {
			if _, has := slices.BinarySearch(having[i], name); has {
				own = append(own, id)
			}
		}
		services[at] = service{Name: name, ProfileTypes: typeNames(asTypes(own))}
	}
	return tool.Paged(call, services, 0, in.Limit, func(page []service) servicesOut {
		return servicesOut{Total: len(services), Services: page}
	})
}
