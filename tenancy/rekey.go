package tenancy

import (
	"context"
	"errors"
	"fmt"

	"example.com/spanglass/tenancy/db/queries"
)

// Rekey encrypts again, with the first master key, every secret that another key holds, and returns how many there
// were. Only when none is left does the database forget the other keys. It is safe to run again, and while serving.
func (s Stores) Rekey(ctx context.Context) (total int, err error) {
	orgs, err := s.Orgs.List(ctx)
	if err != nil {
		return 0, err
	}
	var failures []error
	for _, org := range orgs {
		var count int
		err := s.DB.ChangeOrg(ctx, org.ID, func(q *queries.Queries) (err error) {
			if count, err = s.Sources.Reseal(ctx, q, org.ID); err != nil {
				return err
			}
			webhooks, err := s.Watches.Reseal(ctx, q, org.ID)
			if err != nil {
				return err
			}
			destinations, err := s.Destinations.Reseal(ctx, q, org.ID)
			if err != nil {
				return err
			}
			providers, err := s.SSO.Reseal(ctx, q, org.ID)
			count += webhooks + destinations + providers
			return err
		})
		switch {
		case ctx.Err() != nil:
			return total, ctx.Err()
		case err != nil:
			failures = append(failures, fmt.Errorf("organisation %s: %w", org.Slug, err))
		default:
			total += count
		}
	}
	replaced, err := s.SigningKeys.Rekey(ctx)
	if replaced {
		total++
	}
	if err := errors.Join(append(failures, err)...); err != nil {
		return total, err
	}
	return total, s.Keys.ForgetOthers(ctx, s.DB)
}
