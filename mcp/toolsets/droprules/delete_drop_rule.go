package droprules

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/principal"
)

var deleteDropRule = tool.WriteLocal(tool.Spec{
	Name:        "delete_drop_rule",
	Summary:     "Keeps dropped logs again",
	Listed:      true,
	Scope:       principal.DropRulesWrite,
	AlsoScopes:  []principal.Scope{principal.TelemetryRead},
	Description: "Deletes a drop rule, so that its logs are kept again.",
	Example:     deleteIn{Name: "no-debug"},
}, draftDelete, applyDelete)

type deleteIn struct {
	Name string `json:"name" jsonschema:"Name or id"`
	tool.Plan
}

type deleteOut struct {
	tool.Planned
	Rule *rule `json:"rule,omitempty" jsonschema:"Of a dry run: the rule that would go"`
}

// deletion names its rule by id, so that a plan never deletes a later rule of the same name.
type deletion struct {
	ID uuid.UUID `json:"id"`
}

func draftDelete(ctx context.Context, call *tool.Call, in deleteIn) (draft tool.Draft[deletion, deleteOut], err error) {
	rules, err := call.Access().DropRules().List(ctx)
	if err != nil {
		return draft, err
	}
	found, err := rules.Find(in.Name)
	if err != nil {
		return draft, err
	}
	return tool.Draft[deletion, deleteOut]{
		Change: deletion{found.ID}, Shown: deleteOut{Rule: new(ruleOf(found))},
		Summary: fmt.Sprintf("Delete drop rule %q", found.Name), Before: asText(found.Spec),
	}, nil
}

func applyDelete(ctx context.Context, call *tool.Call, tx access.Tx, change deletion) (deleteOut, error) {
	if err := tx.RemoveDropRule(ctx, change.ID); err != nil {
		return deleteOut{}, err
	}
	call.Link(call.ConsoleURL(consolePage + call.Access().Instance().Name))
	call.Hint("A collector goes on dropping these logs until its next fetch. What it has dropped is gone.")
	return deleteOut{}, nil
}
