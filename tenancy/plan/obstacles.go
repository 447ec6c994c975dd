package plan

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
)

// obstacles gives the reason for each plan that is stored as pending, but that its asker can no longer
// apply. These come with time or with someone's rights, so they are found as plans are read. only, unless
// nil, is the one plan to look at.
func obstacles(ctx context.Context, q *queries.Queries, org uuid.UUID, only *uuid.UUID) (map[uuid.UUID]string, error) {
	rows, err := q.ListPlanGrounds(ctx, org, only)
	reasons := map[uuid.UUID]string{}
	for _, row := range rows {
		if reason := obstacleOf(row); reason != "" {
			reasons[row.ID] = reason
		}
	}
	return reasons, err
}

func obstacleOf(row queries.ListPlanGroundsRow) string {
	var rule struct {
		ExpiresAt *time.Time `json:"expires_at"`
	}
	_ = json.Unmarshal(row.DropRule, &rule) // applying it says what is wrong
	switch kind := principal.Kind(row.ActorKind); {
	case kind == principal.Token && !row.TokenLive, kind == principal.Grant && row.GrantRole == "":
		return "the token or app that asked for it has been revoked, or has expired"
	case kind == principal.Grant && !slices.Contains(person.Role(row.GrantRole).Scopes(), principal.Scope(row.Scope)):
		return "the member whose app asked for it no longer has the scope " + row.Scope
	case rule.ExpiresAt != nil && !rule.ExpiresAt.After(time.Now()):
		return "the drop rule's own expiry has passed"
	}
	return ""
}
