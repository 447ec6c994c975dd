package access

import (
	"context"
	"slices"
	"time"

	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
)

// Investigations is the caller's view of the alerts that were sent to the instance, and what was found.
type Investigations struct{ access Access }

// Investigations returns that view.
func (a Access) Investigations() Investigations { return Investigations{a} }

// Receive takes a group of alerts. Without names, the default destinations hear of it.
func (v Investigations) Receive(
	ctx context.Context, group investigation.Group, destinations []string, now time.Time,
) (investigation.Receipt, error) {
	a := v.access
	if err := a.permitTeams(principal.AlertsWrite); err != nil {
		return investigation.Receipt{}, err
	}
	to := investigation.Arrival{Org: a.who.Org, Instance: a.instance.ID, Now: now, Pass: a.Masker().Begin(ctx)}
	return a.stores.Investigations.Receive(ctx, a.who, to, a.instance.Name, group, destinations)
}

// List returns a page of investigations, masked. It works Everywhere.
func (v Investigations) List(ctx context.Context, filter investigation.Filter) ([]investigation.Investigation, error) {
	a := v.access
	if err := a.permitTeamsAcross(principal.TelemetryRead); err != nil {
		return nil, err
	}
	found, err := a.stores.Investigations.List(ctx, a.who, a.reached(), a.Masker(), filter)
	for i := range found {
		v.withhold(&found[i])
	}
	return found, err
}

// Get returns the investigation of an id, masked. It works Everywhere. One of another instance
// or team is as good as none.
func (v Investigations) Get(ctx context.Context, id string) (investigation.Investigation, error) {
	a := v.access
	if err := a.permitTeamsAcross(principal.TelemetryRead); err != nil {
		return investigation.Investigation{}, err
	}
	found, err := a.stores.Investigations.Get(ctx, outbox.RefTo(a.who.Org, id), a.Masker())
	if err == nil && (!slices.Contains(a.reached(), found.Instance) || !a.who.Sees(found.Team)) {
		return investigation.Investigation{}, investigation.NotFound()
	}
	v.withhold(&found)
	return found, err
}

// withhold takes out all that may tell of machines, unless the caller may read those.
func (v Investigations) withhold(found *investigation.Investigation) {
	if found.Withheld = found.HasInfra && !v.access.who.Has(principal.InfraRead); !found.Withheld {
		return
	}
	found.Result, found.Error = nil, ""
	if found.Suspect != nil {
		found.Suspect.Summary, found.Suspect.Change = "", nil
	}
}
