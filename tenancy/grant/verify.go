package grant

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

const cachedGrants = 50_000

// Verifier turns the grant that a genuine access token names into its principal, from memory when it can.
type Verifier struct {
	cache *db.Cache[standing]
}

type standing struct {
	principal principal.Principal
	rejection error
	freshness freshness
}

// NewVerifier returns a verifier that follows the database's announcements, of grants and of their members' roles.
func NewVerifier(database *db.DB) *Verifier {
	load := func(ctx context.Context, key string, _ *standing) (*standing, error) {
		orgText, idText, _ := strings.Cut(key, "/")
		org, id := uuid.MustParse(orgText), uuid.MustParse(idText)
		var row queries.GetGrantRow
		err := database.InOrg(ctx, org, func(q *queries.Queries) (err error) {
			row, err = q.GetGrant(ctx, org, id)
			return err
		})
		if db.IsMissing(err) {
			return &standing{rejection: &token.Rejection{Reason: "the grant has been revoked; connect the app again"}}, nil
		}
		return &standing{
			principal: stored(row).principal(), rejection: stored(row).unusable(),
			freshness: stored(row).freshness(),
		}, err
	}
	return &Verifier{cache: db.NewCache(database, db.GrantChanged, cachedGrants, load)}
}

// Verify returns the principal of a live grant.
func (v *Verifier) Verify(ctx context.Context, org, id uuid.UUID) (principal.Principal, error) {
	found, err := v.cache.Get(ctx, cacheKey(org, id))
	switch {
	case err != nil:
		return principal.Principal{}, err
	case found.rejection != nil:
		return principal.Principal{}, found.rejection
	case found.freshness.isStaleAt(time.Now()):
		return principal.Principal{}, found.freshness.rejection(found.principal)
	}
	return found.principal, nil
}

// cacheKey spells a grant as the trigger's announcement does.
func cacheKey(org, id uuid.UUID) string { return org.String() + "/" + id.String() }
