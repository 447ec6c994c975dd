package teams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/spanglass/connectors/kubernetes"
	"example.com/spanglass/connectors/prometheus"
	"example.com/spanglass/connectors/pyroscope"
	"example.com/spanglass/insight"
	"example.com/spanglass/insight/conventions"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/restriction"
	"example.com/spanglass/internal/suggest"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/team"
)

const (
	// patience is how long the page waits for the backends.
	patience = 10 * time.Second
	// lookBack is short, since a team's names in traces come from searches and not from an index.
	lookBack = time.Hour
)

// A preview is what a team would see of one signal.
type preview struct {
	title string
	kind  datasource.Kind
	// closed says that the team does not name the signal, and absent that the instance lacks it.
	closed, absent bool
	services       []string
	problem        error
	// warnings are of terms that match nothing.
	warnings []string
}

// preview lists the services through the team's own access, so that it shows what a token would get.
func (p pages) preview(ctx context.Context, admin access.Access, one team.Team) ([]preview, error) {
	limited, err := p.tenants.OpenIn(ctx, admin.Principal().As(one.Actor()), admin.Instance().Name)
	if err != nil {
		return nil, err
	}
	previews := []preview{
		{title: "Metrics", kind: datasource.Prometheus}, {title: "Logs", kind: datasource.Loki},
		{title: "Traces", kind: datasource.Tempo}, {title: "Profiles", kind: datasource.Pyroscope},
		{title: "Kubernetes", kind: datasource.Kubernetes},
	}
	now := p.runner.Now()
	window := timespec.Range{Start: now.Add(-lookBack), End: now}
	deadline := time.Now().Add(patience)
	read := func(as access.Access, work func(context.Context, *insight.Reader) error) error {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		return p.runner.WithInsight(ctx, as, work)
	}
	var parts []func(context.Context) error
	for i := range previews {
		shown := &previews[i]
		shown.closed, shown.absent = !limited.IsOpenToTeam(shown.kind), !admin.CanRead(shown.kind)
		if shown.closed || shown.absent {
			continue
		}
		parts = append(parts, func(context.Context) error {
			shown.problem = read(limited, func(ctx context.Context, r *insight.Reader) (err error) {
				shown.services, err = services(ctx, r, shown.kind, window)
				return err
			})
			return nil
		}, func(context.Context) error {
			// Only the admin's own access can tell a label that is missing from a value that is.
			_ = read(admin, func(ctx context.Context, r *insight.Reader) error {
				shown.warnings = warningsOf(ctx, r, shown.kind, limited.TermsOf(shown.kind), window)
				return nil
			})
			return nil
		})
	}
	return previews, fanout.All(ctx, parts...)
}

func services(ctx context.Context, r *insight.Reader, kind datasource.Kind, window timespec.Range) ([]string, error) {
	for _, signal := range insight.Signals() {
		if signal.Kind() == kind {
			return r.ServiceNames(ctx, signal, window)
		}
	}
	if kind == datasource.Pyroscope {
		return r.Pyroscope().LabelValues(ctx, pyroscope.ServiceLabel, window)
	}
	workloads, err := r.Kubernetes().View(r.Warn).Workloads(ctx, kubernetes.Scope{})
	var names []string
	for _, workload := range workloads {
		names = append(names, workload.Namespace+"/"+workload.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func warningsOf(
	ctx context.Context, r *insight.Reader, kind datasource.Kind, terms restriction.Terms, window timespec.Range,
) (warnings []string) {
	if kind == datasource.Kubernetes {
		return nil // all that matters has a namespace
	}
	for _, term := range terms {
		seen, err := valuesOf(ctx, r, kind, term.Label, window)
		unseen := slices.DeleteFunc(slices.Clone(term.Values), func(value string) bool {
			return slices.Contains(seen, r.Masker().Text(value))
		})
		switch {
		case err != nil:
			warnings = append(warnings, fmt.Sprintf("Spanglass could not check that anything has %s.", term.Label))
		case len(seen) == 0:
			warnings = append(warnings, fmt.Sprintf("Nothing here has the %s %s, so the team sees nothing.",
				labelNoun(kind), term.Label))
		case len(unseen) > 0:
			warnings = append(warnings, fmt.Sprintf("Nothing was seen whose %s is %s.",
				term.Label, suggest.Quote(unseen, " or ")))
		}
	}
	return warnings
}

func labelNoun(kind datasource.Kind) string {
	switch kind {
	case datasource.Loki:
		return "stream label"
	case datasource.Tempo:
		return "resource attribute"
	default:
		return "label"
	}
}

func valuesOf(
	ctx context.Context, r *insight.Reader, kind datasource.Kind, label string, window timespec.Range,
) ([]string, error) {
	switch kind {
	case datasource.Prometheus:
		found, err := r.Prometheus().LabelValues(ctx, label, prometheus.Selection{Window: window})
		return found.Items, err
	case datasource.Loki:
		values, _, err := r.Loki().LabelValues(ctx, label, "", window)
		return values, err
	case datasource.Tempo:
		return r.AttributeValues(ctx, conventions.Attribute{{Scope: "resource", Name: label}}, window)
	default:
		return r.Pyroscope().LabelValues(ctx, label, window)
	}
}
