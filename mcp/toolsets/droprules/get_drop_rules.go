package droprules

import (
	"context"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/principal"
)

var getDropRules = tool.Read(tool.Spec{
	Name:        "get_drop_rules",
	Summary:     "Rules that drop logs",
	Scope:       principal.TelemetryRead,
	ListedWith:  principal.DropRulesWrite,
	InInstance:  true,
	Description: "Lists the rules that drop logs, and when a collector last fetched each. They may explain missing logs.",
	Example:     getIn{},
}, runGetDropRules)

type getIn struct{ tool.Page }

type getOut struct {
	Rules []rule `json:"rules" jsonschema:"Oldest first"`
}

func runGetDropRules(ctx context.Context, call *tool.Call, _ getIn) (getOut, error) {
	stored, err := call.Access().DropRules().List(ctx)
	if err != nil {
		return getOut{}, err
	}
	call.Link(call.ConsoleURL(consolePage + call.Access().Instance().Name))
	if len(stored) == 0 {
		call.Hint("This instance has no drop rules. get_log_volume shows what is logged the most.")
		return getOut{}, nil
	}
	if err := warnUnlessFetched(ctx, call); err != nil {
		return getOut{}, err
	}
	rules := make([]rule, len(stored))
	for i, one := range stored {
		rules[i] = ruleOf(one)
	}
	return tool.Paged(call, rules, 0, len(rules), func(page []rule) getOut { return getOut{Rules: page} })
}
