package org

import (
	"context"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
)

// purgeRows keeps each transaction of a removal to some tens of milliseconds.
const purgeRows = 5000

// CutOff begins the removal of an organisation, which Purge completes. It ends every way in, stops
// the watches, and deletes the accounts of members who belong to no other. It returns how many
// accounts that was. Only the operator may.
func (s *Store) CutOff(ctx context.Context, org uuid.UUID) (accounts int, err error) {
	err = s.db.ChangeOrg(ctx, org, func(q *queries.Queries) error {
		members, err := q.ListMembers(ctx, org)
		if err != nil {
			return err
		}
		if err := q.CutOrgOff(ctx, org, purgeRows); err != nil {
			return err
		}
		for _, member := range members {
			if err := q.EnterPerson(ctx, member.Person.ID); err != nil {
				return err
			}
			deleted, err := q.DeletePersonWithoutOrgs(ctx, member.Person.ID)
			if err != nil {
				return err
			}
			accounts += int(deleted)
		}
		return nil
	})
	return accounts, err
}

// Close is CutOff for an owner, whom mayClose vouches for. It leaves people's own accounts alone, as
// those are not an owner's to delete. The server's jobs complete the removal.
func (s *Store) Close(ctx context.Context, org uuid.UUID, mayClose func(*queries.Queries) error) error {
	return s.db.ChangeOrg(ctx, org, func(q *queries.Queries) error {
		if err := mayClose(q); err != nil {
			return err
		}
		return q.CutOrgOff(ctx, org, purgeRows)
	})
}

// Removing returns the organisations that have been cut off and not yet purged, oldest first.
func (s *Store) Removing(ctx context.Context) (orgs []Org, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		rows, err := q.ListRemovedOrgs(ctx)
		for _, row := range rows {
			orgs = append(orgs, FromRow(row))
		}
		return err
	})
	return orgs, err
}

// Purge deletes all that is left of an organisation that was cut off, and leaves any other alone.
// It works in batches, so it can be interrupted and run again, and several may run at once.
func (s *Store) Purge(ctx context.Context, org uuid.UUID) error {
	log := audit.NewEraser(org, time.Now())
	for done := false; !done; {
		err := s.db.InOrg(ctx, org, func(q *queries.Queries) (err error) {
			done, err = purgeBatch(ctx, q, org, log)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func purgeBatch(
	ctx context.Context, q *queries.Queries, org uuid.UUID, log *audit.Eraser,
) (done bool, err error) {
	if _, err := q.LockRemovedOrg(ctx, org); db.IsMissing(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if !log.Done() {
		_, err := log.Next(ctx, q)
		return false, err
	}
	deleted, err := q.PurgeOrg(ctx, purgeRows)
	if err != nil || deleted == purgeRows {
		return false, err
	}
	// Deleting this row holds up any batch of audit entries that names it, so its cascades must be
	// quick to find nothing. The statistics may still say that most of a table is this
	// organisation's.
	if err := q.AvoidTableScans(ctx); err != nil {
		return false, err
	}
	return true, q.DeleteOrg(ctx, org)
}
