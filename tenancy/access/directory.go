package access

import (
	"context"
	"reflect"

	"github.com/google/uuid"

	"example.com/spanglass/internal/query/promql"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/org"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

const cachedTenants = 20_000

// Directory opens an Access for each caller. It keeps organisations' settings and connections in
// memory, so that a warm call does not wait on Postgres.
type Directory struct {
	rewrites *promql.Rewrites
	stores   tenancy.Stores
	tenants  *db.Cache[tenant]
	maskers  *org.Maskers
}

// NewDirectory returns a directory that follows the database's announcements.
func NewDirectory(stores tenancy.Stores) *Directory {
	directory := &Directory{rewrites: promql.NewRewrites(), stores: stores, maskers: org.NewMaskers()}
	directory.tenants = db.NewCache(stores.DB, db.OrgChanged, cachedTenants, directory.load)
	return directory
}

// Open returns a principal's access to its organisation, in no instance yet.
func (d *Directory) Open(ctx context.Context, who principal.Principal) (Access, error) {
	own, err := d.tenants.Get(ctx, who.Org.String())
	if err != nil {
		return Access{}, err
	}
	return Access{stores: &d.stores, tenant: own, who: who, restriction: own.restrictionOf(who), rewrites: d.rewrites}, nil
}

// OpenIn is Open and then In.
func (d *Directory) OpenIn(
	ctx context.Context, who principal.Principal, instance string,
) (Access, error) {
	opened, err := d.Open(ctx, who)
	if err != nil {
		return Access{}, err
	}
	return opened.In(instance)
}

func (d *Directory) load(ctx context.Context, key string, previous *tenant) (*tenant, error) {
	fresh, err := d.read(ctx, uuid.MustParse(key))
	if err != nil {
		return nil, err
	}
	if previous != nil && reflect.DeepEqual(previous.settings, fresh) {
		return previous, nil // with its open connections
	}
	return newTenant(fresh), nil
}

func (d *Directory) read(ctx context.Context, id uuid.UUID) (fresh settings, err error) {
	err = d.stores.DB.InOrg(ctx, id, func(q *queries.Queries) error {
		row, err := q.GetOrg(ctx, id)
		if err != nil {
			return err
		}
		fresh.org = org.FromRow(row)
		if fresh.masker, err = d.maskers.Read(ctx, q, id); err != nil {
			return err
		}
		if fresh.overrides, err = convention.Read(ctx, q, id); err != nil {
			return err
		}
		if fresh.teams, err = team.Read(ctx, q, id); err != nil {
			return err
		}
		fresh.instances, err = datasource.ReadInstances(ctx, q, id)
		return err
	})
	return fresh, err
}
