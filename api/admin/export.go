package admin

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

// export is an organisation's settings, in the shapes of the REST API, which hold no secret.
type export struct {
	Org            string             `json:"org"`
	ExportedAt     time.Time          `json:"exported_at"`
	Limits         orgLimits          `json:"limits"`
	SSO            *exportedSSO       `json:"sso"`
	Members        []member           `json:"members"`
	Invitations    []Invitation       `json:"invitations"`
	Teams          []listedTeam       `json:"teams"`
	Tokens         []Token            `json:"tokens"`
	Tunnels        []Tunnel           `json:"tunnels"`
	Destinations   []Destination      `json:"destinations"`
	Watches        []Watch            `json:"watches"`
	DropRules      []dropRule         `json:"drop_rules"`
	MaskPatterns   []string           `json:"mask_patterns"`
	ApprovalPolicy plan.Policy        `json:"approval_policy"`
	VMCommands     []exportedCommands `json:"vm_commands"`
	Instances      []exportedInstance `json:"instances"`
}

type exportedSSO struct {
	Issuer      string   `json:"issuer"`
	ClientID    string   `json:"client_id"`
	GroupsClaim string   `json:"groups_claim"`
	Groups      []string `json:"groups"`
	Required    bool     `json:"required"`
	Fresh       string   `json:"fresh"`
}

type exportedCommands struct {
	Instance  string          `json:"instance"`
	Kind      datasource.Kind `json:"kind"`
	Allowed   []string        `json:"allowed"`
	Suspended bool            `json:"suspended"`
}

type exportedSource struct {
	source
	datasource.Disclosed
	// Incomplete says why Disclosed is missing. One lost key must not cost the owner the whole export.
	Incomplete string `json:"incomplete,omitempty"`
}

type exportedInstance struct {
	Name        string               `json:"name"`
	Default     bool                 `json:"default"`
	Datasources []exportedSource     `json:"datasources"`
	Conventions convention.Overrides `json:"conventions"`
	Dashboards  []storedDashboard    `json:"dashboards"`
}

// Exporter returns what writes an owner's export. It has no route here, as no token is an owner.
func Exporter(stores tenancy.Stores, tenants *access.Directory) func(context.Context, principal.Principal) ([]byte, error) {
	s := &service{Stores: stores, config: Config{Tenants: tenants}}
	return func(ctx context.Context, who principal.Principal) ([]byte, error) {
		if err := s.People.NoteExport(ctx, who); err != nil {
			return nil, err
		}
		all := export{ExportedAt: time.Now().UTC().Truncate(time.Second)}
		for _, part := range []func(context.Context, principal.Principal, *export) error{
			s.exportAccess, s.exportRules, s.exportAlerting, s.exportInstances,
		} {
			if err := part(ctx, who, &all); err != nil {
				return nil, err
			}
		}
		return json.Marshal(all, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	}
}

func shownAs[Stored, Shown any](stored []Stored, show func(Stored) Shown) []Shown {
	shown := make([]Shown, len(stored))
	for i, one := range stored {
		shown[i] = show(one)
	}
	return shown
}

func (s *service) exportAccess(ctx context.Context, who principal.Principal, all *export) error {
	members, membersErr := s.People.Members(ctx, who)
	invitations, invitationsErr := s.People.Invitations(ctx, who)
	teams, teamsErr := s.Teams.List(ctx, who)
	tokens, tokensErr := s.Tokens.List(ctx, who.Org)
	tunnels, tunnelsErr := s.Tunnels.List(ctx, who)
	provider, providerErr := s.SSO.Get(ctx, who)
	all.Members, all.Invitations = shownAs(members, memberOf), shownAs(invitations, invitationOf)
	all.Teams, all.Tokens, all.Tunnels = shownAs(teams, teamOf), shownAs(tokens, tokenOf), shownAs(tunnels, tunnelOf)
	if provider.Exists() {
		all.SSO = &exportedSSO{
			Issuer: provider.Issuer, ClientID: provider.ClientID, GroupsClaim: provider.GroupsClaim,
			Groups: provider.Groups, Required: provider.Required, Fresh: timespec.FormatDuration(provider.Fresh),
		}
	}
	return errors.Join(membersErr, invitationsErr, teamsErr, tokensErr, tunnelsErr, providerErr)
}

func (s *service) exportRules(ctx context.Context, who principal.Principal, all *export) error {
	org, err := s.Orgs.ByID(ctx, who.Org)
	all.Org = org.Slug
	if all.Limits, err = limitsOf(org, err); err != nil {
		return err
	}
	if all.MaskPatterns, err = s.Orgs.MaskPatterns(ctx, who.Org); err != nil {
		return err
	}
	if all.ApprovalPolicy, err = s.Plans.Policy(ctx, who); err != nil {
		return err
	}
	lists, err := s.Commands.Lists(ctx, who.Org)
	for _, one := range lists {
		all.VMCommands = append(all.VMCommands, exportedCommands{one.Source.Instance, one.Source.Kind, one.Entries, one.Suspended})
	}
	return err
}

func (s *service) exportAlerting(ctx context.Context, who principal.Principal, all *export) error {
	caller, err := s.inOrAll(ctx, who, "")
	if err != nil {
		return err
	}
	destinations, destinationsErr := s.Destinations.List(ctx, who)
	watches, watchesErr := caller.Watches().List(ctx)
	rules, rulesErr := caller.DropRules().List(ctx)
	all.Destinations = shownAs(destinations, destinationOf)
	all.Watches, all.DropRules = shownAs(watches, watchOf), shownAs(rules, dropRuleOf)
	return errors.Join(destinationsErr, watchesErr, rulesErr)
}

func (s *service) exportInstances(ctx context.Context, who principal.Principal, all *export) error {
	places, err := s.places(ctx, who, "")
	if err != nil {
		return err
	}
	instances, err := s.Sources.Instances(ctx, who.Org)
	if err != nil {
		return err
	}
	for _, at := range places {
		stored, err := instances.Find(at.Instance().Name)
		if err != nil {
			return err
		}
		one := exportedInstance{Name: stored.Name, Default: stored.IsDefault, Datasources: shownAs(stored.Datasources, s.exportSource)}
		if one.Conventions, err = s.Conventions.Get(ctx, who.Org, stored.Name); err != nil {
			return err
		}
		if one.Dashboards, err = wholeDashboards(ctx, at); err != nil {
			return err
		}
		all.Instances = append(all.Instances, one)
	}
	return nil
}

func (s *service) exportSource(stored datasource.Datasource) exportedSource {
	disclosed, err := s.Sources.Disclose(stored)
	shown := exportedSource{source: sourceOf(stored), Disclosed: disclosed}
	if err != nil {
		shown.Incomplete = "its encrypted settings could not be read: " + fault.From(err).Message
	}
	return shown
}

// wholeDashboards returns the latest version of each, with its definition.
func wholeDashboards(ctx context.Context, at access.Access) (all []storedDashboard, err error) {
	present, _, err := at.Dashboards().List(ctx)
	if err != nil {
		return nil, err
	}
	for _, listed := range present {
		stored, err := at.Dashboards().Get(ctx, listed.ID, listed.Version)
		if err != nil {
			return nil, err
		}
		shown, err := shownDashboard(at, stored)
		if err != nil {
			return nil, err
		}
		all = append(all, shown)
	}
	return all, nil
}
