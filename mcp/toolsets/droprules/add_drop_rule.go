package droprules

import (
	"context"
	"fmt"
	"time"

	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/droprule"
	"example.com/spanglass/tenancy/principal"
)

var addDropRule = tool.WriteLocal(tool.Spec{
	Name:        "add_drop_rule",
	Summary:     "Has collectors drop logs",
	Listed:      true,
	Needs:       tool.Needs(datasource.Loki),
	Scope:       principal.DropRulesWrite,
	AlsoScopes:  []principal.Scope{principal.TelemetryRead},
	Description: "Has collectors drop logs that match all filters. The dry run measures the window and the last hour.",
	Example:     addIn{Name: "no-debug", Filters: []tool.Object{tool.Object(`{"key":"severity_text","value":"DEBUG"}`)}},
}, draftAdd, applyAdd)

type addIn struct {
	Name    string        `json:"name" jsonschema:"A new name"`
	Filters []tool.Object `json:"filters" jsonschema:"Each has key (attributes[\"k\"], resource.attributes[\"k\"], severity_text, body), value, operator (equals, not_equals, contains)"`
	Expires string        `json:"expires,omitempty" jsonschema:"Like 7d, or a date (default never)"`
	tool.Window
	tool.Plan
}

type addOut struct {
	tool.Planned
	Condition    string   `json:"condition" jsonschema:"The OTTL that collectors fetch, with any secret masked"`
	Risks        []string `json:"risks,omitempty" jsonschema:"Of a dry run: why a person has to approve it, unless the organisation has turned that off"`
	RecentImpact *losses  `json:"recent_impact,omitempty" jsonschema:"Of a dry run over another window: the same for the last hour"`
	Impact       *impact  `json:"impact,omitempty" jsonschema:"Of a dry run: an estimate, from what Loki stored in the window"`
	Rule         *rule    `json:"rule,omitempty" jsonschema:"Once applied"`
}

// addition is a rule as it was written, with the versions of the watches that its dry run knew.
type addition struct {
	droprule.Spec
	Watches []string `json:"watches"`
}

func draftAdd(
	ctx context.Context, call *tool.Call, in addIn,
) (draft tool.Draft[addition, addOut], err error) {
	spec, err := droprule.ParseSpec(in.Name, in.Filters, in.Expires)
	if err != nil {
		return draft, err
	}
	rules, err := call.Access().DropRules().List(ctx)
	if err != nil {
		return draft, err
	}
	if err := rules.Admit(spec, time.Now()); err != nil {
		return draft, err
	}
	found, err := assess(ctx, call, spec.Filters, in.Range())
	if err != nil {
		return draft, err
	}
	for _, other := range rules {
		if !other.Expired(time.Now()) && other.HasFilters(spec.Filters) {
			call.Warn("The rule %s already has these filters.", suggest.Quote([]string{other.Name}, ""))
			break
		}
	}
	shown := spec.Masked(call.Access().Masker().Begin(ctx))
	return tool.Draft[addition, addOut]{
		Change: addition{spec, found.watches},
		Shown: addOut{
			Condition: shown.Condition(), Risks: found.risks,
			Impact: &impact{found.chosen.found, found.readers}, RecentImpact: found.recentLosses(),
		},
		Summary: fmt.Sprintf("Add drop rule %q", shown.Name), Risks: found.risks, After: asText(shown),
	}, warnUnlessFetched(ctx, call)
}

func applyAdd(ctx context.Context, call *tool.Call, tx access.Tx, change addition) (addOut, error) {
	watches, err := tx.Watches(ctx)
	if err != nil {
		return addOut{}, err
	}
	for _, one := range watches {
		if err := one.Unweighed(change.Watches); err != nil {
			return addOut{}, err
		}
	}
	added, err := tx.AddDropRule(ctx, change.Spec)
	if err != nil {
		return addOut{}, err
	}
	call.Link(call.ConsoleURL(consolePage + call.Access().Instance().Name))
	call.Hint("Nothing is dropped until a collector fetches the rule. get_drop_rules says when one has.")
	return addOut{Condition: added.Condition(), Rule: new(ruleOf(added))}, nil
}
