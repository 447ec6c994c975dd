package datasource

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/tunnel/via"
)

// Change adds or updates the datasource of one kind in one instance.
type Change struct {
	// Instance is the organisation's default if empty. Add makes one that does not exist.
	Instance string
	Kind     Kind
	Settings
	// NoCheck saves without trying the connection.
	NoCheck bool
}

// Saved is the outcome of a Change.
type Saved struct {
	Datasource
	// Checked says what answered the connection check, if there was one.
	Checked string
}

// Version differs between datasources, and after each save, which seals the secrets anew.
func (d Datasource) Version() string { return seen.Of(d.ID, d.sealed) }

// Get finds the datasource of a kind in an instance, or in the default instance if none is named.
func (s *Store) Get(ctx context.Context, org uuid.UUID, instance string, kind Kind) (Datasource, error) {
	instances, err := s.Instances(ctx, org)
	if err != nil {
		return Datasource{}, err
	}
	return instances.datasource(instance, kind)
}

// Tunnels returns those that an admin can choose from.
func (s *Store) Tunnels(ctx context.Context, who principal.Principal) (all via.Tunnels, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		all, err = via.Read(ctx, q, who.Org)
		return err
	})
	return all, err
}

// tunnelsFor is Tunnels for a change that may name one. It fails before anything is sent through a namesake.
func (s *Store) tunnelsFor(ctx context.Context, who principal.Principal, asked Settings) (via.Tunnels, error) {
	all, err := s.Tunnels(ctx, who)
	if err != nil {
		return nil, err
	}
	return all, all.CheckChosen(ctx, asked.Tunnel)
}

// Add checks the connection and stores a new datasource.
func (s *Store) Add(ctx context.Context, who principal.Principal, change Change) (Saved, error) {
	if _, err := ParseKind(string(change.Kind)); err != nil {
		return Saved{}, err
	}
	tunnels, err := s.tunnelsFor(ctx, who, change.Settings)
	if err != nil {
		return Saved{}, err
	}
	settings, err := change.apply(change.Kind, target{}, tunnels)
	if err != nil {
		return Saved{}, err
	}
	return s.save(ctx, who, "datasource.add", change, settings, func(q *queries.Queries, instances Instances) (Instance, uuid.UUID, error) {
		instance, err := instances.Find(change.Instance)
		if err != nil {
			instance, err = createInstance(ctx, q, who, instances, change.Instance)
		}
		if _, taken := instance.Datasource(change.Kind); taken {
			err = fault.New(fault.Conflict, "instance %q already has its %s datasource", instance.Name, change.Kind).
				WithHint("Update that one, or add this one to another instance.")
		}
		return instance, db.NewID(), err
	})
}

// Update checks the connection and changes a stored datasource.
func (s *Store) Update(ctx context.Context, who principal.Principal, change Change) (Saved, error) {
	before, err := s.Get(ctx, who.Org, change.Instance, change.Kind)
	if err != nil {
		return Saved{}, err
	}
	if err := seen.Check(ctx, "the datasource", before.Version()); err != nil {
		return Saved{}, err
	}
	stored, err := s.unseal(before)
	if err != nil {
		return Saved{}, err
	}
	tunnels, err := s.tunnelsFor(ctx, who, change.Settings)
	if err != nil {
		return Saved{}, err
	}
	settings, err := change.apply(change.Kind, stored, tunnels)
	if err != nil {
		return Saved{}, err
	}
	return s.save(ctx, who, "datasource.update", change, settings, func(q *queries.Queries, instances Instances) (Instance, uuid.UUID, error) {
		instance, err := instances.Find(before.Instance)
		if now, _ := instance.Datasource(change.Kind); !slices.Equal(now.sealed, before.sealed) {
			err = fault.New(fault.Conflict, "the datasource was changed or removed meanwhile; try again")
		}
		if err == nil && !reflect.DeepEqual(settings, stored) {
			err = suspendCommands(ctx, q, who, before)
		}
		if err == nil {
			err = before.OvertakeCommands(ctx, q, func([]string) error { return before.Kind.Changed() })
		}
		return instance, before.ID, err
	})
}

// suspendCommands keeps an allow-list from following its datasource to other machines. Not only the URL can lead
// there: so can another tunnel, another credential, or a header that a proxy routes by.
func suspendCommands(ctx context.Context, q *queries.Queries, who principal.Principal, source Datasource) error {
	suspended, err := q.SuspendCommandList(ctx, who.Org, source.ID)
	if err != nil || suspended == 0 {
		return err
	}
	return audit.Change(ctx, q, who, "commands.suspend", source.details())
}

// place decides, inside the transaction, in which instance and under which id a datasource is saved.
type place func(*queries.Queries, Instances) (Instance, uuid.UUID, error)

// save checks the connection before the transaction, so that a slow backend holds no lock.
func (s *Store) save(ctx context.Context, who principal.Principal, action string, change Change, settings target, where place) (Saved, error) {
	if err := who.Require(principal.Admin); err != nil {
		return Saved{}, err
	}
	plain, err := json.Marshal(settings.auth)
	if err != nil {
		return Saved{}, fault.Invalid("a secret, header or certificate is not UTF-8 text")
	}
	var saved Saved
	if !change.NoCheck {
		if saved.Checked, err = s.check(ctx, who.Org, change.Kind, settings); err != nil {
			return Saved{}, err
		}
	}
	err = s.change(ctx, who, func(q *queries.Queries, instances Instances) error {
		instance, id, err := where(q, instances)
		if err != nil {
			return err
		}
		sealed, err := s.keys.Seal(who.Org, id, plain)
		if err != nil {
			return err
		}
		auth := settings.auth
		row, err := q.SaveDatasource(ctx, queries.SaveDatasourceParams{
			OrgID: who.Org, ID: id, InstanceID: instance.ID, Kind: string(change.Kind), URL: settings.url,
			SealedAuth: sealed, AuthMode: string(auth.Mode), HasCA: auth.CA != "", HasClientCert: auth.ClientCert != "",
			HeaderNames: append([]string{}, slices.Sorted(maps.Keys(auth.Headers))...), TunnelID: settings.tunnel.Stored(),
		})
		if err != nil {
			return err
		}
		saved.Datasource = fromRow(row, instance.Name, settings.tunnel)
		return audit.Change(ctx, q, who, action, saved.details())
	})
	return saved, err
}

// Remove deletes a datasource and its secrets. Its instance stays.
func (s *Store) Remove(ctx context.Context, who principal.Principal, instance string, kind Kind) error {
	return s.change(ctx, who, func(q *queries.Queries, instances Instances) error {
		source, err := instances.datasource(instance, kind)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the datasource", source.Version()); err != nil {
			return err
		}
		if err := q.RemoveDatasource(ctx, who.Org, source.ID); err != nil {
			return err
		}
		if err := source.overtakeNeeders(ctx, q); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "datasource.remove", source.details())
	})
}

func (d Datasource) details() audit.Details {
	details := audit.Details{"instance": d.Instance, "kind": string(d.Kind), "url": d.URL, "auth": string(d.AuthMode)}
	if !d.Tunnel.IsZero() {
		details["tunnel"] = d.Tunnel.Label()
	}
	return details
}
