package convention

import (
	"context"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

// Store reads and changes overrides.
type Store struct {
	db *db.DB
}

// NewStore returns a store.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Read returns an organisation's overrides by the id of their instance, within a transaction.
func Read(ctx context.Context, q *queries.Queries, org uuid.UUID) (map[uuid.UUID]Overrides, error) {
	rows, err := q.ListConventionOverrides(ctx, org)
	var all map[uuid.UUID]Overrides
	if len(rows) > 0 {
		all = make(map[uuid.UUID]Overrides, len(rows))
	}
	for _, row := range rows {
		all[row.InstanceID] = Overrides{
			LogServiceLabel: row.LogServiceLabel, LogEnvLabel: row.LogEnvLabel, LogLevelField: row.LogLevelField,
			TraceEnvAttribute: row.TraceEnvAttribute, RequestMetric: row.RequestMetric,
			MetricServiceLabel: row.MetricServiceLabel, MetricEnvLabel: row.MetricEnvLabel, MetricStatusLabel: row.MetricStatusLabel,
		}
	}
	return all, err
}

// Version differs between instances, and after each change.
func (o Overrides) Version(instance uuid.UUID) string { return seen.Of(instance, o) }

// Get returns the overrides of the named instance.
func (s *Store) Get(ctx context.Context, org uuid.UUID, instance string) (overrides Overrides, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		found, err := findInstance(ctx, q, org, instance)
		if err != nil {
			return err
		}
		all, err := Read(ctx, q, org)
		overrides = all[found.ID]
		return err
	})
	return overrides, err
}

// Set replaces all the overrides of the named instance, and returns them as they are stored.
func (s *Store) Set(ctx context.Context, who principal.Principal, instance string, typed Overrides) (Overrides, error) {
	if err := who.Require(principal.Admin); err != nil {
		return Overrides{}, err
	}
	o, err := typed.normalised()
	if err != nil {
		return Overrides{}, err
	}
	return o, s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		found, err := findInstance(ctx, q, who.Org, instance)
		if err != nil {
			return err
		}
		stored, err := Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the conventions", stored[found.ID].Version(found.ID)); err != nil {
			return err
		}
		err = q.SetConventionOverrides(ctx, queries.SetConventionOverridesParams{
			OrgID: who.Org, InstanceID: found.ID,
			LogServiceLabel: o.LogServiceLabel, LogEnvLabel: o.LogEnvLabel, LogLevelField: o.LogLevelField,
			TraceEnvAttribute: o.TraceEnvAttribute, RequestMetric: o.RequestMetric,
			MetricServiceLabel: o.MetricServiceLabel, MetricEnvLabel: o.MetricEnvLabel, MetricStatusLabel: o.MetricStatusLabel,
		})
		if err != nil {
			return err
		}
		details := audit.Details{"instance": found.Name}
		for _, field := range o.Fields() {
			if *field.Value != "" {
				details[field.Name] = *field.Value
			}
		}
		return audit.Change(ctx, q, who, "conventions.set", details)
	})
}

func findInstance(ctx context.Context, q *queries.Queries, org uuid.UUID, name string) (datasource.Instance, error) {
	instances, err := datasource.ReadInstances(ctx, q, org)
	if err != nil {
		return datasource.Instance{}, err
	}
	return instances.Find(name)
}
