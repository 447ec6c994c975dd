package tenancy

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
)

// SweepShared deletes the signing keys and registrations that can no longer be used.
func (s Stores) SweepShared(ctx context.Context, now time.Time) error {
	return errors.Join(s.SigningKeys.Sweep(ctx, now), s.Clients.Sweep(ctx, now), s.Tunnels.SweepReplicas(ctx))
}

// SweepOrg deletes what an organisation has kept long enough, and returns how many audit entries that was.
// It also folds the usage rollups, and warns of tokens that are about to expire.
func (s Stores) SweepOrg(ctx context.Context, org uuid.UUID, now time.Time, auditRetention time.Duration) (entries int64, err error) {
	before := now.Add(-auditRetention)
	entries, err = s.Audit.Expire(ctx, org, before)
	return entries, errors.Join(err, s.Audit.Fold(ctx, org), s.Plans.Expire(ctx, org, before),
		s.Grants.Sweep(ctx, org, now), s.Dashboards.Sweep(ctx, org, now), s.Changes.Expire(ctx, org, now),
		s.Investigations.Expire(ctx, org, before), s.Destinations.Expire(ctx, org, before), s.Tunnels.Sweep(ctx, org),
		s.Mail.WarnOfTokens(ctx, org, now))
}
