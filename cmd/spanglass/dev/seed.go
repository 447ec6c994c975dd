package dev

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// Slug names the organisation that dev makes, and its token.
const Slug = "dev"

// Owner is the address of the person that dev makes.
const Owner = "dev@localhost"

// A backend that does not answer must not hold up the start.
const checkTimeout = 5 * time.Second

// Source is a datasource that the environment names.
type Source struct {
	Kind datasource.Kind
	// Variable is where URL came from.
	Variable    string
	URL, Secret string
}

// Credentials are what an agent connects with.
type Credentials struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// Seeded says what Seed left in place.
type Seeded struct {
	Credentials
	Operator principal.Principal
	// Report has a line for each datasource, with what its check found.
	Report []string
	// SignIn is the path of a one-time link into the console.
	SignIn string
}

// Seed makes sure of the organisation, the given datasources and a token. A later start keeps all three.
func (f *Folder) Seed(ctx context.Context, stores tenancy.Stores, mcpURL string, sources []Source) (Seeded, error) {
	own, err := stores.Orgs.BySlug(ctx, Slug)
	if fault.Is(err, fault.NotFound) {
		own, err = stores.Orgs.Create(ctx, Slug)
	}
	if err != nil {
		return Seeded{}, err
	}
	seeded := Seeded{Operator: principal.OperatorOf(own.ID)}
	for _, source := range sources {
		if err := seeded.register(ctx, stores.Sources, source); err != nil {
			return Seeded{}, fmt.Errorf("%s: %w", source.Variable, err)
		}
	}
	if err := seeded.checkAll(ctx, stores.Sources); err != nil {
		return Seeded{}, err
	}
	if seeded.SignIn, _, err = stores.People.Admit(ctx, own.ID, Owner, person.RoleOwner); fault.Is(err, fault.Conflict) {
		seeded.SignIn, err = stores.People.SignInLink(ctx, Owner)
	}
	if err != nil {
		return Seeded{}, err
	}
	seeded.Credentials, err = f.credentials(ctx, stores, seeded.Operator, mcpURL)
	return seeded, err
}

// register saves without a check, since the backend may well be started later.
func (s *Seeded) register(ctx context.Context, store *datasource.Store, source Source) error {
	change := datasource.Change{Kind: source.Kind, Settings: datasource.Settings{URL: &source.URL}, NoCheck: true}
	if source.Secret != "" {
		change.Secret = &source.Secret
	}
	stored, err := store.Get(ctx, s.Operator.Org, "", source.Kind)
	if err != nil {
		_, err = store.Add(ctx, s.Operator, change)
		return err
	}
	_, err = store.Update(ctx, s.Operator, change)
	if fault.Is(err, fault.InvalidArgument) && change.Secret == nil && stored.AuthMode == egress.Basic {
		// A user and password came with the old URL, and the new one has none.
		change.Mode = new(string(egress.None))
		if _, err = store.Update(ctx, s.Operator, change); err == nil {
			s.Report = append(s.Report, source.Variable+" has changed, so the user and password of the old URL are dropped.")
		}
	}
	// Stopping here would leave no running dev for the command that mends it to act on.
	if fault.Is(err, fault.InvalidArgument) {
		s.Report = append(s.Report, fmt.Sprintf("%s is NOT in use: %v. See: spanglass datasource update --help", source.Variable, err))
		return nil
	}
	return err
}

func (s *Seeded) checkAll(ctx context.Context, store *datasource.Store) error {
	instances, err := store.Instances(ctx, s.Operator.Org)
	if err != nil {
		return err
	}
	var all []datasource.Datasource
	for _, instance := range instances {
		all = append(all, instance.Datasources...)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	checks := fanout.Map(ctx, len(all), all, func(ctx context.Context, source datasource.Datasource) (string, error) {
		found, err := store.Check(ctx, s.Operator.Org, source.Instance, source.Kind)
		if err != nil && ctx.Err() != nil {
			err = fault.New(fault.Timeout, "no answer within %s", checkTimeout)
		}
		return found, err
	})
	for i, source := range all {
		found := checks[i].Value
		if checks[i].Err != nil {
			failure := fault.From(checks[i].Err)
			found = strings.TrimSpace("NOT WORKING: " + failure.Message + ". " + failure.Hint)
		}
		s.Report = append(s.Report, fmt.Sprintf("%s/%s at %s: %s", source.Instance, source.Kind, source.URL, found))
	}
	return nil
}

// credentials keeps the saved token while it works, so that an agent's configuration outlives a restart.
func (f *Folder) credentials(ctx context.Context, stores tenancy.Stores, operator principal.Principal, mcpURL string) (Credentials, error) {
	saved := Saved(f.Path)
	_, err := token.NewVerifier(stores.DB, time.Now).Verify(ctx, token.KeyOf(saved.Token))
	if _, rejected := token.AsRejection(err); rejected {
		if err = stores.Tokens.Revoke(ctx, operator, Slug); err == nil || fault.Is(err, fault.NotFound) {
			saved.Token, _, err = stores.Tokens.Create(ctx, operator, token.Spec{Name: Slug})
		}
	}
	if err != nil {
		return Credentials{}, err
	}
	saved.URL = mcpURL
	content, err := json.Marshal(saved, jsontext.Multiline(true))
	if err != nil {
		return Credentials{}, err
	}
	return saved, f.write(credentialsFile, content)
}

// Saved returns the credentials that the last dev on a data folder left there, or none.
func Saved(path string) (saved Credentials) {
	if content, err := read(path, credentialsFile); err != nil || json.Unmarshal([]byte(content), &saved) != nil {
		return Credentials{}
	}
	return saved
}
