package profiles

import (
	"context"

	"example.com/spanglass/internal/analysis/calltree"
	"example.com/spanglass/mcp/tool"
)

var getTopFunctions = tool.Read(tool.Spec{
	Name:    "get_top_functions",
	Summary: "A profile's costliest functions",
	Needs:   needsPyroscope,
	Description: "Ranks the functions of a service's profile by the CPU, memory or time spent in their own code. " +
		"For the calls that lead there use get_flamegraph.",
	Example: topFunctionsIn{selection: selection{ServiceName: "checkout", ProfileType: "alloc"}},
}, runGetTopFunctions)

type topFunctionsIn struct {
	selection
	Limit int `json:"limit,omitempty" default:"20" max:"500" jsonschema:"Most functions"`
}

type topFunctionsOut struct {
	measured
	Total     int64      `json:"total" jsonschema:"Of the whole profile"`
	Functions []function `json:"functions"`
}

type function struct {
	Name         string  `json:"name"`
	Self         int64   `json:"self" jsonschema:"Spent in its own code"`
	SelfPercent  float64 `json:"self_percent"`
	Total        int64   `json:"total" jsonschema:"With all that it calls; recursion counts once"`
	TotalPercent float64 `json:"total_percent"`
	Caller       string  `json:"caller,omitempty" jsonschema:"The one under which most of self was spent"`
}

func runGetTopFunctions(ctx context.Context, call *tool.Call, in topFunctionsIn) (topFunctionsOut, error) {
	found, err := in.read(ctx, call)
	if err != nil {
		return topFunctionsOut{}, err
	}
	ranked, total := found.tree.Functions(), found.tree.Value
	call.Matched(len(ranked))
	return tool.Fit(call, min(len(ranked), in.Limit), func(n int, sheet *tool.Sheet) topFunctionsOut {
		if n < len(ranked) {
			var rest int64
			for _, hidden := range ranked[n:] {
				rest += hidden.Self
			}
			sheet.Truncate("The other %d functions spent %g%% in their own code.", len(ranked)-n, percent(rest, total))
		}
		return topFunctionsOut{found.measured(), total, describe(ranked[:n], total)}
	})
}

func describe(ranked []calltree.Function, total int64) []function {
	functions := make([]function, len(ranked))
	for i, one := range ranked {
		functions[i] = function{
			Name: one.Name, Self: one.Self, SelfPercent: percent(one.Self, total),
			Total: one.Total, TotalPercent: percent(one.Total, total), Caller: one.Caller,
		}
	}
	return functions
}
