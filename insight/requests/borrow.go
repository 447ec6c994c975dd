package requests

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/spanglass/insight"
	"example.com/spanglass/internal/analysis/traffic"
	"example.com/spanglass/internal/fault"
)

// This file takes the errors or the latency that a service's metric lacks from the next source that has them.

// lender is a source that may have what a portion lacks.
type lender struct {
	name string
	// covers reports whether it counts a portion's requests too.
	covers func(p portion) bool
	// helps reports whether it may have what a portion lacks.
	helps func(p portion) bool
	read  func(ctx context.Context, r *insight.Reader, services map[string]bool) ([]Row, error)
}

// lacksErrors puts up with some unjudged requests, since another source's estimate would be no closer.
func (p portion) lacksErrors() bool { return p.lacksErrorsOf(1 - mostlyKept) }

func (p portion) lacksLatency() bool {
	return p.from.query.needsLatency() && p.Requests > 0 && len(p.Latency) == 0 && !p.from.IsUnanswered()
}

// borrow asks the other metrics in their order, and then the traces. It asks each only if it could help.
func borrow(ctx context.Context, r *insight.Reader, q Query, portions []portion, shares []share) []portion {
	if q.Detail == Outgoing {
		return portions
	}
	ctx, cancel := insight.InTimeToAnswer(ctx)
	defer cancel()
	for _, from := range lenders(r, q, shares) {
		needy := map[string]bool{}
		for _, p := range portions {
			if from.covers(p) && from.helps(p) {
				needy[p.id()] = true
			}
		}
		if len(needy) == 0 {
			continue
		}
		notes := &insight.HeldNotes{}
		rows, err := from.read(ctx, r.WithNotes(notes), needy)
		if err != nil {
			r.Missed(insight.Gap{What: "the errors and latencies in " + from.name, Err: err})
			continue
		}
		var lent bool
		if q.Detail == ByService {
			lent = from.lendFigures(r, portions, rows)
		} else {
			portions, lent = from.lendOperations(r, portions, rows)
		}
		if lent {
			notes.Release(r)
		}
	}
	return portions
}

func lenders(r *insight.Reader, q Query, shares []share) (all []lender) {
	for _, one := range shares {
		all = append(all, lender{name: one.Counter, covers: one.couldLend, helps: one.hasMoreThan, read: one.readOnly})
	}
	if r.Has(insight.Traces) {
		all = append(all, lender{
			name: "traces", covers: func(p portion) bool { return !p.from.IsUnanswered() },
			helps: func(p portion) bool { return p.lacksErrors() || p.lacksLatency() },
			read: func(ctx context.Context, r *insight.Reader, services map[string]bool) ([]Row, error) {
				narrowed := q
				if narrowed.Services = slices.Sorted(maps.Keys(services)); len(services) > mostNamed {
					narrowed.Services = nil
				}
				table, err := readTraces(ctx, r, narrowed)
				if fault.Is(err, fault.Unsupported) {
					return nil, nil // they name no environment
				}
				return table.Rows, err
			},
		})
	}
	return all
}

func (s share) couldLend(p portion) bool {
	claim, has := s.has[p.id()]
	if s.IsUnanswered() || p.from.IsUnanswered() {
		return false
	}
	return has && !claim.Gone && !claim.Stale && !claim.Coarse && !s.owns[p.id()] && s.Overlaps(p.from.RequestMetric)
}

func (s share) hasMoreThan(p portion) bool {
	return (p.lacksErrors() && !s.has[p.id()].Unjudged) || (p.lacksLatency() && s.timed())
}

// readOnly is read with a query for those services alone, if they are few.
func (s share) readOnly(ctx context.Context, r *insight.Reader, services map[string]bool) ([]Row, error) {
	narrowed := *s.metricSource
	if names := s.owners(func(service string) bool { return services[service] }); len(names) <= mostNamed {
		narrowed.query.Services = names
	}
	return narrowed.read(ctx, r, services)
}

// lendFigures gives a service the lender's error rate or durations, for all its requests that the lender covers.
func (l lender) lendFigures(r *insight.Reader, portions []portion, rows []Row) (lent bool) {
	covered := map[string][]*portion{}
	for i, p := range portions {
		if l.covers(p) {
			covered[p.id()] = append(covered[p.id()], &portions[i])
		}
	}
	var estimated []string
	for _, row := range rows {
		own := covered[row.id()]
		givesErrors := row.Requests > 0 && !row.LacksErrors() && slices.ContainsFunc(own, (*portion).lacksErrors)
		givesLatency := row.Latency.Total() > 0 && slices.ContainsFunc(own, (*portion).lacksLatency)
		if !givesErrors && !givesLatency {
			continue
		}
		requests := 0.0
		for _, p := range own {
			requests += p.Requests
			p.Source = cmp.Or(p.Source, p.from.Counter)
			if givesErrors {
				takeErrors(&p.Figures, row.Figures)
				takeErrors(&p.Before, row.Before)
				p.Source, p.unjudged = p.Source+", errors from "+l.name, 0
			}
			if givesLatency {
				p.Latency, p.Before.Latency = scaled(row.Latency, p.Requests), scaled(row.Before.Latency, p.Before.Requests)
				p.Source += ", latency from " + l.name
			}
		}
		if min(requests, row.Requests) < mostlyKept*max(requests, row.Requests) {
			estimated = append(estimated, own[0].Service)
		}
		lent = true
	}
	if estimated != nil {
		r.Warn("The errors or latency of %s are estimates: they are scaled from %s, where the number of requests differs.",
			insight.SomeOf(estimated), l.name)
	}
	return lent
}

// takeErrors gives some requests the shares of failures that others have.
func takeErrors(own *traffic.Figures, other traffic.Figures) {
	if other.Requests == 0 {
		return
	}
	factor := own.Requests / other.Requests
	for count, theirs := range map[*traffic.Count]traffic.Count{
		&own.Errors: other.Errors, &own.HTTP4xx: other.HTTP4xx, &own.HTTP5xx: other.HTTP5xx, &own.GRPCErrors: other.GRPCErrors,
	} {
		*count = traffic.Count{Value: theirs.Value * factor, Known: theirs.Known}
	}
	// A comparison must not take the scaled figures for more evidence than they are.
	if seen := cmp.Or(other.Sampled, other.Requests); seen < mostlyKept*own.Requests {
		own.Sampled = seen
	}
}

// scaled returns the same distribution for another number of requests.
func scaled(latency traffic.Latency, requests float64) traffic.Latency {
	total := latency.Total()
	if total == 0 {
		return nil
	}
	latency = slices.Clone(latency)
	for i := range latency {
		latency[i].Count *= requests / total
	}
	return latency
}

// lendOperations puts the lender's operations in the place of a service's own if those have no errors, since
// two sources seldom name an operation alike. Where they do, it also lends the latency.
func (l lender) lendOperations(r *insight.Reader, portions []portion, rows []Row) (_ []portion, lent bool) {
	judged, timed := map[string][]Row{}, map[Key]Row{}
	for _, row := range rows {
		if row.Errors.Known && row.Operation != "" {
			judged[row.id()] = append(judged[row.id()], row)
		}
		row.Service = row.id()
		timed[row.Key] = row
	}
	replaced := map[string]portion{}
	for i, p := range portions {
		key := p.Key
		key.Service = p.id()
		switch row := timed[key]; {
		case !l.covers(p):
		case p.lacksErrors() && judged[p.id()] != nil:
			replaced[p.id()], lent = p, true
		case p.lacksLatency() && row.Latency.Total() > 0:
			portions[i].Latency, portions[i].Before.Latency = scaled(row.Latency, p.Requests), scaled(row.Before.Latency, p.Before.Requests)
			lent = true
		}
	}
	portions = slices.DeleteFunc(portions, func(p portion) bool { return replaced[p.id()].from != nil && l.covers(p) })
	for _, service := range slices.Sorted(maps.Keys(replaced)) {
		for _, row := range judged[service] {
			row.Service, row.identity, row.Source = replaced[service].Service, service, l.name
			portions = append(portions, portion{row, replaced[service].from})
		}
	}
	if len(replaced) > 0 {
		r.Warn("The operations of %s come from %s, since their own metric does not say how requests ended.",
			insight.SomeOf(slices.Sorted(maps.Keys(replaced))), l.name)
	}
	return portions, lent
}
