package datasource

import (
	"context"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/tunnel/via"
)

const maxInstances = 200

var instanceForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Instance is a named group of datasources that describe one system, at most one of each kind.
type Instance struct {
	ID          uuid.UUID
	Name        string
	IsDefault   bool
	Datasources []Datasource
}

// Datasource returns the instance's datasource of a kind.
func (i Instance) Datasource(kind Kind) (Datasource, bool) {
	for _, source := range i.Datasources {
		if source.Kind == kind {
			return source, true
		}
	}
	return Datasource{}, false
}

// Instances are some of one organisation's: its default first, then the oldest.
type Instances []Instance

// Find returns the instance of a name, in any case, or the default for no name.
func (all Instances) Find(name string) (Instance, error) {
	name = strings.TrimSpace(name)
	for _, instance := range all {
		if strings.EqualFold(instance.Name, name) || (name == "" && instance.IsDefault) {
			return instance, nil
		}
	}
	return Instance{}, fault.New(fault.NotFound, "there is no instance %.80q", name).WithHint("The instances are %s.", all.Names())
}

// Names lists the instances for a message.
func (all Instances) Names() string {
	const most = 20
	var names []string
	for _, instance := range all[:min(len(all), most)] {
		names = append(names, instance.Name)
	}
	if len(all) > most {
		return suggest.Quote(names, ", ") + " and more"
	}
	return suggest.Quote(names, ", ")
}

func (all Instances) datasource(name string, kind Kind) (Datasource, error) {
	instance, err := all.Find(name)
	if err != nil {
		return Datasource{}, err
	}
	source, ok := instance.Datasource(kind)
	if !ok {
		return Datasource{}, fault.New(fault.NotFound, "instance %q has no %s datasource", instance.Name, kind)
	}
	return source, nil
}

// ReadInstances returns an organisation's instances within a transaction. Datasources of a kind that only a newer
// release knows are left out.
func ReadInstances(ctx context.Context, q *queries.Queries, org uuid.UUID) (Instances, error) {
	rows, err := q.ListInstances(ctx, org)
	if err != nil {
		return nil, err
	}
	sources, err := q.ListDatasources(ctx, org)
	if err != nil {
		return nil, err
	}
	instances := make(Instances, len(rows))
	for i, row := range rows {
		instances[i] = Instance{ID: row.ID, Name: memo.Shared(row.Name), IsDefault: row.IsDefault}
		for _, listed := range sources {
			if source := listed.Datasource; source.InstanceID == row.ID && Kind(source.Kind).Title() != "" {
				through := via.Of(source.TunnelID, listed.Tunnel)
				instances[i].Datasources = append(instances[i].Datasources, fromRow(source, instances[i].Name, through))
			}
		}
	}
	return instances, nil
}

// Instances returns an organisation's instances with their datasources.
func (s *Store) Instances(ctx context.Context, org uuid.UUID) (instances Instances, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) (err error) {
		instances, err = ReadInstances(ctx, q, org)
		return err
	})
	return instances, err
}

func (s *Store) change(ctx context.Context, who principal.Principal, work func(*queries.Queries, Instances) error) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		instances, err := ReadInstances(ctx, q, who.Org)
		if err != nil {
			return err
		}
		return work(q, instances)
	})
}

// CreateInstance makes an empty instance.
func (s *Store) CreateInstance(ctx context.Context, who principal.Principal, name string) (created Instance, err error) {
	err = s.change(ctx, who, func(q *queries.Queries, instances Instances) (err error) {
		created, err = createInstance(ctx, q, who, instances, name)
		return err
	})
	return created, err
}

func createInstance(ctx context.Context, q *queries.Queries, who principal.Principal, existing Instances, name string) (Instance, error) {
	if name = strings.TrimSpace(name); !instanceForm.MatchString(name) {
		return Instance{}, notInstanceName(name)
	}
	if twin, err := existing.Find(name); err == nil {
		return Instance{}, fault.New(fault.Conflict, "instance %q already exists", twin.Name)
	}
	if len(existing) >= maxInstances {
		return Instance{}, fault.Invalid("an organisation can have %d instances", maxInstances)
	}
	row, err := q.CreateInstance(ctx, queries.CreateInstanceParams{OrgID: who.Org, ID: db.NewID(), Name: name})
	if err != nil {
		return Instance{}, err
	}
	return Instance{ID: row.ID, Name: name}, audit.Change(ctx, q, who, "instance.create", audit.Details{"instance": name})
}

func notInstanceName(name string) error {
	return fault.Invalid("%.80q is not an instance name: use up to 63 letters, digits and _ . -", name)
}

// SetDefaultInstance chooses the instance that serves calls that name none.
func (s *Store) SetDefaultInstance(ctx context.Context, who principal.Principal, name string) error {
	return s.change(ctx, who, func(q *queries.Queries, instances Instances) error {
		instance, err := instances.Find(name)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the instance of that name", instance.ID.String()); err != nil {
			return err
		}
		if err := q.ClearDefaultInstance(ctx, who.Org); err != nil {
			return err
		}
		if err := q.SetDefaultInstance(ctx, who.Org, instance.ID); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "instance.default", audit.Details{"instance": instance.Name})
	})
}

// RemoveInstance deletes an instance that is empty and not the default.
func (s *Store) RemoveInstance(ctx context.Context, who principal.Principal, name string) error {
	return s.change(ctx, who, func(q *queries.Queries, instances Instances) error {
		instance, err := instances.Find(name)
		if err == nil {
			err = seen.Check(ctx, "the instance of that name", instance.ID.String())
		}
		switch {
		case err != nil:
			return err
		case instance.IsDefault:
			return fault.New(fault.Conflict, "instance %q is the default; make another the default first", instance.Name)
		case len(instance.Datasources) > 0:
			return fault.New(fault.Conflict, "instance %q still has datasources; remove them first", instance.Name)
		}
		if held, err := q.ListInstanceHoldings(ctx, who.Org, instance.ID); err != nil {
			return err
		} else if len(held) > 0 {
			return fault.New(fault.Conflict, "instance %q still has %s; delete them first", instance.Name, strings.Join(held, " and "))
		}
		if err := q.RemoveInstance(ctx, who.Org, instance.ID); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "instance.remove", audit.Details{"instance": instance.Name})
	})
}

// IDs returns those of the instances.
func (all Instances) IDs() []uuid.UUID {
	ids := make([]uuid.UUID, len(all))
	for i, instance := range all {
		ids[i] = instance.ID
	}
	return ids
}
