package datasource

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/plan/stale"
)

// OvertakeCommands ends the pending plans to run a command through a datasource, if obstacle refuses their words.
func (d Datasource) OvertakeCommands(ctx context.Context, q *queries.Queries, obstacle func(words []string) error) error {
	if !slices.Contains(Platforms(), d.Kind) {
		return nil
	}
	type command struct {
		Source uuid.UUID `json:"source"`
		Words  []string  `json:"words"`
	}
	return stale.Overtake(ctx, q, d.org, d.instanceID, []string{"execute_vm_command"}, func(planned command) error {
		if planned.Source != d.ID {
			return nil
		}
		return obstacle(planned.Words)
	})
}

// Changed is the refusal of a plan that was made before a datasource of this kind was last saved.
func (k Kind) Changed() *fault.Error {
	return fault.New(fault.Conflict, "since the dry run, the %s datasource has been changed", k.Title())
}

// overtakeNeeders ends the pending plans that cannot be applied without a datasource that is being removed.
func (d Datasource) overtakeNeeders(ctx context.Context, q *queries.Queries) error {
	gone := fault.New(fault.Conflict, "since the dry run, the %s datasource has been removed", d.Kind.Title())
	if d.Kind == Loki {
		return stale.Overtake(ctx, q, d.org, d.instanceID, []string{"add_drop_rule"}, func(struct{}) error { return gone })
	}
	return d.OvertakeCommands(ctx, q, func([]string) error { return gone })
}
