package person

import (
	"context"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
)

// NoteExport records that an owner is taking a copy of the organisation's settings, and refuses anybody else.
func (s *Store) NoteExport(ctx context.Context, who principal.Principal) error {
	return s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		if err := RequireOwner(ctx, q, who, "export the organisation"); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "org.export", audit.Details{})
	})
}

// DeleteOrg ends every way into the organisation of an owner. The server's jobs then delete its data.
func (s *Store) DeleteOrg(ctx context.Context, who principal.Principal) error {
	err := org.NewStore(s.db).Close(ctx, who.Org, func(q *queries.Queries) error {
		return RequireOwner(ctx, q, who, "delete the organisation")
	})
	if db.IsMissing(err) {
		return nil // another request has just done it
	}
	return err
}
