package datasource

import (
	"cmp"
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/connectors/grafana"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/tunnel/via"
)

const (
	checksAtOnce = 6
	// importCheckTime leaves time to save and answer before the server ends the request.
	importCheckTime = time.Minute
)

// Import registers a Grafana, and through its proxy the datasources that it has.
type Import struct {
	// Instance gets Grafana and the first datasource of each kind. It is the default one if empty, and is made if new.
	Instance string
	// Settings are Grafana's. Without a URL, or with that of the instance's Grafana, they are laid over the stored ones.
	Settings
	// NoCheck also registers the datasources that do not answer. Grafana itself must.
	NoCheck bool
	// Secrets are those of Amazon's or Azure's Prometheus, by its name in Grafana: AWS keys, or a client secret.
	Secrets map[string]string
}

// Outcome is what an import did with one datasource.
type Outcome string

// The outcomes.
const (
	Added Outcome = "added"
	// Updated is for one that an earlier import added with other credentials.
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	// Skipped is for a type that no kind reads.
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// Imported reports on Grafana itself, or on one of its datasources.
type Imported struct {
	// Name and Type are as Grafana has them.
	Name, Type string
	// Kind is empty if it was skipped, and Instance unless it is registered.
	Kind     Kind
	Instance string
	Outcome  Outcome
	// Detail says what answered, or what is wrong.
	Detail string

	settings target
	cloud    *grafana.CloudLogin
	// replaces are where an earlier import may have put it: behind Grafana, or behind the tunnel that Grafana had.
	replaces []site
	// isDirect says that the settings have its own URL, and not Grafana's.
	isDirect bool
	// further names the instance for a datasource that does not get the first place of its kind.
	further string
	isFirst bool
}

// ImportFromGrafana reports on Grafana first, then on each of its datasources. One that fails does not stop the
// others. A datasource is known by its URL and tunnel, so a second run moves nothing and adds only what is new.
func (s *Store) ImportFromGrafana(ctx context.Context, who principal.Principal, asked Import) ([]Imported, error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	if name := strings.TrimSpace(asked.Instance); name != "" && !instanceForm.MatchString(name) {
		return nil, notInstanceName(name)
	}
	settings, before, err := s.grafanaSettings(ctx, who, asked)
	if err != nil {
		return nil, err
	}
	var listed []grafana.Datasource
	itself := Imported{Name: Grafana.Title(), Type: string(Grafana), Kind: Grafana, settings: settings, further: string(Grafana), isFirst: true}
	itself.follow(before)
	err = s.trying(ctx, who.Org, Grafana, settings, func(ctx context.Context, backend Backend) (err error) {
		if itself.Detail, err = backend.Check(ctx); err == nil {
			listed, err = backend.(*grafana.Client).Datasources(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := checkSecretNames(asked.Secrets, listed); err != nil {
		return nil, err
	}
	if err := s.register(ctx, who, asked.Instance, &itself); err != nil {
		return nil, err
	}
	// The rest go where Grafana is, unless the admin chose: that is not the default if another Grafana was there.
	home := cmp.Or(strings.TrimSpace(asked.Instance), itself.Instance)
	report := candidates(listed, settings, home)
	instances, err := s.Instances(ctx, who.Org)
	if err != nil {
		return nil, err
	}
	for i := range report {
		report[i].follow(before)
		report[i].goDirect(asked.Secrets, instances)
	}
	if !asked.NoCheck {
		s.checkAll(ctx, who.Org, report)
	}
	for i := range report {
		if report[i].Outcome != "" {
			continue
		}
		if err := s.register(ctx, who, home, &report[i]); err != nil {
			if fault.From(err).Kind == fault.Internal {
				return nil, err
			}
			report[i].fail(err)
		}
	}
	return append([]Imported{itself}, report...), nil
}

// grafanaSettings starts from the instance's Grafana if no other is named, and otherwise from nothing.
// before is the tunnel that this Grafana has had so far.
func (s *Store) grafanaSettings(
	ctx context.Context, who principal.Principal, asked Import,
) (settings target, before via.Tunnel, err error) {
	tunnels, err := s.tunnelsFor(ctx, who, asked.Settings)
	if err != nil {
		return target{}, before, err
	}
	known, err := s.Get(ctx, who.Org, asked.Instance, Grafana)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return target{}, before, err
	}
	isKnown := err == nil && asked.names(known, tunnels)
	if strings.TrimSpace(value(asked.URL, "")) == "" {
		if err != nil {
			return target{}, before, fault.Invalid("give Grafana's URL and a service-account token: %v", err)
		}
		asked.URL = &known.URL
	}
	if !isKnown {
		settings, err = asked.apply(Grafana, target{}, tunnels)
		return settings, settings.tunnel, err
	}
	stored, err := s.unseal(known)
	if err == nil {
		settings, err = asked.apply(Grafana, stored, tunnels)
	}
	return settings, known.Tunnel, err
}

// names reports whether an import is about a known Grafana. With its URL and another tunnel it is about
// another, as two networks often use the same names; unless the known one has no tunnel that could be meant.
func (asked Import) names(known Datasource, tunnels via.Tunnels) bool {
	if strings.TrimSpace(value(asked.URL, "")) == "" {
		return true
	}
	named, _, _ := normalURL(Grafana, *asked.URL)
	chosen, _ := tunnels.Choose(asked.Tunnel, known.Tunnel)
	return named == known.URL && (chosen == known.Tunnel || known.Tunnel.Name == "")
}

// follow has a datasource move with its Grafana, from the tunnel that this had.
func (i *Imported) follow(before via.Tunnel) { i.replaces = []site{{i.settings.url, before}} }

func (i *Imported) fail(err error) {
	failure := fault.From(err)
	i.Outcome, i.Detail = Failed, failure.Message
	if failure.Hint != "" {
		i.Detail += ". " + failure.Hint
	}
}

func (s *Store) checkAll(ctx context.Context, org uuid.UUID, report []Imported) {
	ctx, cancel := context.WithTimeout(ctx, importCheckTime)
	defer cancel()
	var unchecked []*Imported
	for i := range report {
		if report[i].Outcome == "" {
			unchecked = append(unchecked, &report[i])
		}
	}
	checks := fanout.Map(ctx, checksAtOnce, unchecked, func(ctx context.Context, one *Imported) (string, error) {
		return s.check(ctx, org, one.Kind, one.settings)
	})
	for i, check := range checks {
		unchecked[i].Detail = check.Value
		if check.Err == nil {
			continue
		}
		unchecked[i].fail(check.Err)
		if one := unchecked[i]; one.cloud != nil && !one.isDirect {
			one.Detail = fault.From(check.Err).Message + ". " + one.wayIn()
		}
	}
}

// register saves one datasource, unless it is there with the same credentials.
func (s *Store) register(ctx context.Context, who principal.Principal, home string, one *Imported) error {
	instances, err := s.Instances(ctx, who.Org)
	if err != nil {
		return err
	}
	outcome, action := Added, "datasource.add"
	sites := append([]site{one.settings.site}, one.replaces...)
	if instance, exists := instances.at(one.Kind, sites...); exists {
		source, _ := instance.Datasource(one.Kind)
		if stored, err := s.unseal(source); err == nil && stored.site == one.settings.site && sameAuth(stored, one.settings) {
			one.Instance, one.Outcome = instance.Name, Unchanged
			return nil
		}
		outcome, action = Updated, "datasource.update"
	}
	change := Change{Kind: one.Kind, NoCheck: true}
	saved, err := s.save(ctx, who, action, change, one.settings, func(q *queries.Queries, instances Instances) (Instance, uuid.UUID, error) {
		// Looked for again under the lock, so that two imports at once add nothing twice.
		if instance, exists := instances.at(one.Kind, sites...); exists {
			source, _ := instance.Datasource(one.Kind)
			return instance, source.ID, nil
		}
		name := one.placeIn(instances, home)
		instance, err := instances.Find(name)
		if err != nil {
			instance, err = createInstance(ctx, q, who, instances, name)
		}
		return instance, db.NewID(), err
	})
	if err == nil {
		one.Instance, one.Outcome = saved.Instance, outcome
	}
	return err
}

// sameAuth takes an empty list or map for none, as storing does.
func sameAuth(a, b target) bool {
	for _, one := range []*target{&a, &b} {
		if len(one.auth.Headers) == 0 {
			one.auth.Headers = nil
		}
		if len(one.auth.Scopes) == 0 {
			one.auth.Scopes = nil
		}
	}
	return reflect.DeepEqual(a.auth, b.auth)
}
