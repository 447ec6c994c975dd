package requests

import (
	"context"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/timespec"
)

// This file gives an environment to a proxy's series, which seldom name one. They are of those that the service's
// other metrics name. If only some of those are chosen, nothing tells which requests to count.

// placeProxies finds the homes of each source's services, and puts a proxy's series in the query's environments where
// all of a service's are among them.
func placeProxies(r *insight.Reader, sources []*metricSource) {
	named, envs := make([]map[string][]string, len(sources)), map[string][]string{}
	for i, m := range sources {
		named[i] = m.envsByService()
		for service, own := range named[i] {
			// Series without the label, beside some that have it, are of one more environment.
			if !slices.Equal(own, []string{""}) {
				envs[service] = sortedSet(append(envs[service], own...))
			}
		}
	}
	for i, m := range sources {
		m.homes = map[string][]string{}
		for service, own := range named[i] {
			if slices.Equal(own, []string{""}) && envs[service] != nil {
				m.homes[service] = envs[service]
			}
		}
		if m.IsProxy() && len(m.homes) > 0 {
			m.place(r, named[i])
		}
	}
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (m *metricSource) envsByService() map[string][]string {
	envs := map[string][]string{}
	for _, one := range slices.Concat(m.seen, m.before.seen) {
		service := m.IdentityOf(one.owner)
		envs[service] = sortedSet(append(envs[service], one.env))
	}
	return envs
}

func (m *metricSource) place(r *insight.Reader, named map[string][]string) {
	known := m.envs()
	for _, homes := range m.homes {
		known = append(known, homes...)
	}
	known = slices.DeleteFunc(sortedSet(known), func(name string) bool { return name == "" })
	env, err := r.Silent().ResolveEnv(m.query.Env, known, insight.Metrics)
	if err != nil || env.All() {
		return
	}
	for _, own := range named {
		if len(own) > 1 && own[0] == "" && slices.ContainsFunc(own, env.Matches) {
			return // a query for the series without the label would get this service's too
		}
	}
	for _, seen := range [][]presence{m.seen, m.before.seen} {
		for i, one := range seen {
			if homes := m.homes[m.IdentityOf(one.owner)]; homes != nil && countMatches(env, homes) == len(homes) {
				seen[i].env, m.env, m.hasEnv, m.isPlaced = homes[0], env, true, true
			}
		}
	}
}

func countMatches(env insight.Env, names []string) (count int) {
	for _, name := range names {
		if env.Matches(name) {
			count++
		}
	}
	return count
}

func (m *metricSource) unnamedEnvs(service string) int {
	if !m.IsProxy() || !m.env.All() {
		return 0
	}
	return len(m.homes[service])
}

// soleHomes is Counting's Homes.
func (m *metricSource) soleHomes() map[string]string {
	sole := map[string]string{}
	for _, one := range m.seen {
		if homes := m.homes[m.IdentityOf(one.owner)]; m.IsProxy() && len(homes) == 1 {
			sole[one.owner] = homes[0]
		}
	}
	return sole
}

// unplacedWitness returns a proxy that cannot tell apart the environments of a service, and has failures of it that the
// metrics which can do not. The shares are of all environments.
func unplacedWitness(shares []share, service string) *metricSource {
	var claims []Claim
	for _, one := range shares {
		if claim, has := one.has[service]; has && one.homes[service] == nil {
			claims = append(claims, claim)
		}
	}
	chosen := Choose(claims)
	for _, one := range shares {
		claim := one.has[service]
		if !claim.isPlaceless() {
			continue
		}
		if WitnessAmong(append(slices.Clip(claims), claim), chosen) == len(claims) {
			return one.metricSource
		}
	}
	return nil
}

// markUnplaced finds the services whose errors in the chosen environments may be more than their portions have.
func markUnplaced(ctx context.Context, r *insight.Reader, shares []share, portions []portion) {
	isDoubtful := func(p portion) bool {
		return !p.from.env.All() && slices.ContainsFunc(shares, func(one share) bool {
			_, isCounted := one.has[p.id()]
			return one.IsProxy() && one.homes[p.id()] != nil && !isCounted
		})
	}
	if !slices.ContainsFunc(portions, isDoubtful) {
		return
	}
	everywhere, err := inAllEnvs(ctx, r, shares)
	if err != nil {
		r.Missed(insight.Gap{What: "the failures at proxies that name no environment", Err: err})
	}
	services := map[*metricSource][]string{}
	for i, p := range portions {
		if isDoubtful(p) {
			witness := unplacedWitness(everywhere, p.id())
			portions[i].unplaced, services[witness] = witness != nil || err != nil, append(services[witness], p.Service)
		}
	}
	for _, one := range everywhere {
		if names := services[one.metricSource]; names != nil {
			r.Warn("Errors of %s may be missing: %s has further failures, and does not say in which environment. "+
				"Leave env out to count them.", insight.SomeOf(sortedSet(names)), one.Counter)
		}
	}
}

// inAllEnvs compares the same metrics once more, in the window alone.
func inAllEnvs(ctx context.Context, r *insight.Reader, shares []share) ([]share, error) {
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	sources, parts := make([]*metricSource, len(shares)), []insight.Part{}
	for i, one := range shares {
		m := *one.metricSource
		m.env, m.hasEnv, m.rivals, m.query.Baseline = insight.Env{}, true, nil, timespec.Range{}
		if sources[i] = &m; len(m.seen) > 0 {
			parts = append(parts, insight.Part{Name: m.Counter, Required: true, Run: func(ctx context.Context) error {
				return m.readRivalry(ctx, r.Silent(), false)
			}})
		}
	}
	if err := r.SideBySide(ctx, parts...); err != nil {
		return nil, err
	}
	return divide(sources), nil
}

// warnOfOnlyProxies speaks of the services of which only a gateway names the environment.
func warnOfOnlyProxies(r *insight.Reader, shares []share) {
	for _, one := range shares {
		left := one.owners(func(service string) bool {
			_, isCounted := one.has[service]
			return !isCounted && one.Vantage() == conventions.AtService && one.homes[service] != nil &&
				slices.ContainsFunc(shares, func(other share) bool {
					return other.owns[service] && other.Vantage() == conventions.OnTheWay && !other.IsUnanswered()
				})
		})
		if left != nil {
			r.Warn("%s names no environment for %s, so a proxy counts them, which may see only some requests.",
				one.Counter, insight.SomeOf(left))
		}
	}
}
