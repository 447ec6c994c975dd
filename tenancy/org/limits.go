package org

import (
	"cmp"
	"context"
	"fmt"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/limit"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

// SetLimits changes the limits of the actor's organisation. The operator sets their ceiling. An admin sets those
// in force, up to the ceiling; one that is set to the ceiling follows it from then on.
func (s *Store) SetLimits(ctx context.Context, who principal.Principal, limits limit.Limits) error {
	_, err := s.ChangeLimits(ctx, who, func(Org) limit.Limits { return limits })
	return err
}

// RestoreLimits undoes whatever the organisation's admins have lowered.
func (s *Store) RestoreLimits(ctx context.Context, who principal.Principal) (Org, error) {
	return s.ChangeLimits(ctx, who, func(before Org) limit.Limits { return before.Ceiling })
}

// ChangeLimits is SetLimits for limits that depend on the present ones, which cannot change meanwhile.
func (s *Store) ChangeLimits(ctx context.Context, who principal.Principal, choose func(Org) limit.Limits) (after Org, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Org{}, err
	}
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		row, err := q.GetOrg(ctx, who.Org)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the limits", seen.Of(FromRow(row).Limits)); err != nil {
			return err
		}
		limits := choose(FromRow(row))
		if err := saveLimits(ctx, q, who, limits, ceilingOf(row)); err != nil {
			return err
		}
		if row, err = q.GetOrg(ctx, who.Org); err != nil {
			return err
		}
		after = FromRow(row)
		return audit.Change(ctx, q, who, "org.limits", audit.Details{
			"calls_per_minute": fmt.Sprint(limits.CallsPerMinute), "burst": fmt.Sprint(limits.Burst),
			"concurrency": fmt.Sprint(limits.Concurrency),
		})
	})
	return after, err
}

func saveLimits(ctx context.Context, q *queries.Queries, who principal.Principal, limits, ceiling limit.Limits) error {
	if err := limits.Validate(); err != nil {
		return err
	}
	if who.Kind == principal.Operator {
		return q.SetOrgLimits(ctx, queries.SetOrgLimitsParams{
			ID: who.Org, CallsPerMinute: limits.CallsPerMinute, Burst: limits.Burst, Concurrency: limits.Concurrency,
		})
	}
	err := cmp.Or(
		atMost("calls per minute", limits.CallsPerMinute, ceiling.CallsPerMinute),
		atMost("burst", limits.Burst, ceiling.Burst),
		atMost("concurrency", limits.Concurrency, ceiling.Concurrency),
	)
	if err != nil {
		return err
	}
	return q.LowerOrgLimits(ctx, queries.LowerOrgLimitsParams{
		ID: who.Org, CallsPerMinute: limits.CallsPerMinute, Burst: limits.Burst, Concurrency: limits.Concurrency,
	})
}

func atMost(name string, asked, ceiling int32) error {
	if asked <= ceiling {
		return nil
	}
	return fault.New(fault.Forbidden, "%s cannot be %d: this organisation may have at most %d", name, asked, ceiling).
		WithHint("Only the operator of this server can raise that.")
}

func ceilingOf(row queries.Org) limit.Limits {
	return limit.Limits{CallsPerMinute: row.CallsPerMinute, Burst: row.Burst, Concurrency: row.Concurrency}
}

func limitsOf(row queries.Org) limit.Limits {
	inForce := func(ceiling int32, lowered *int32) int32 { return min(ceiling, *cmp.Or(lowered, &ceiling)) }
	return limit.Limits{
		CallsPerMinute: inForce(row.CallsPerMinute, row.LoweredCallsPerMinute),
		Burst:          inForce(row.Burst, row.LoweredBurst),
		Concurrency:    inForce(row.Concurrency, row.LoweredConcurrency),
	}
}
