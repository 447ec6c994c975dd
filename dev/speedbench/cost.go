package speedbench

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	leastLead       = 2
	mostTenantsCost = 1.2
	mostMiB         = 256
	// Ten times the reply, and a tenth for noise.
	mostGrowth = 11
)

// cost compares the CPU time of a call with the peer's.
func cost(ctx context.Context, s *site) error {
	own, err := s.open(ctx, 1, 1)
	if err != nil {
		return err
	}
	s.table("CPU time of a call, in ms", "Work", "Spanglass", "Its Postgres", "Peer", "Calls a CPU second, against the peer", "With Postgres")
	for _, w := range append(slices.Clone(s.work), overBudget(s.end)) {
		sides := []side{s.side(own, w.own, s.Calls)}
		if s.PeerURL != "" {
			sides = append(sides, s.peerSide(w.peers, s.Calls/4))
		}
		got, err := compare(ctx, sides...)
		if err != nil {
			return err
		}
		ours, comparison := got[0], "not run | | "
		if s.PeerURL != "" {
			theirs := got[1].ownMS
			lead := theirs / ours.ownMS
			comparison = fmt.Sprintf("%.2f | %.1f×%s | %.1f×", theirs, lead, s.verdict(lead >= leastLead), theirs/(ours.ownMS+ours.postgresMS))
		}
		s.row("%s | %.2f | %.2f | %s", w.name, ours.ownMS, ours.postgresMS, comparison)
	}
	return nil
}

// size shows how the cost of a call grows with the backend's reply. Each size has a server of its own.
func size(ctx context.Context, first *site) (err error) {
	scales := []int{1, 10, 100}
	sites, endpoints := []*site{first}, make([]endpoint, len(scales))
	for n, scale := range scales {
		if n > 0 {
			s, err := first.newSite(ctx, fmt.Sprint("size_", scale))
			if err != nil {
				return err
			}
			defer s.close()
			sites = append(sites, s)
		}
		if endpoints[n], err = sites[n].open(ctx, 1, scale); err != nil {
			return err
		}
	}
	first.table("A reply 1, 10 and 100 times as large", "Work", "CPU ms", "Allocated KiB", "Largest step, CPU", "Largest step, memory")
	for _, w := range first.work {
		var sides []side
		for n, scale := range scales {
			sides = append(sides, sites[n].side(endpoints[n], w.own.anyData(), max(first.Calls/scale, turns*clients)))
		}
		got, err := compare(ctx, sides...)
		if err != nil {
			return err
		}
		cpu := max(got[1].ownMS/got[0].ownMS, got[2].ownMS/got[1].ownMS)
		memory := max(got[1].allocatedKiB/got[0].allocatedKiB, got[2].allocatedKiB/got[1].allocatedKiB)
		first.row("%s | %.2f, %.2f, %.1f | %.0f, %.0f, %.0f | %.1f×%s | %.1f×%s", w.name, got[0].ownMS, got[1].ownMS, got[2].ownMS,
			got[0].allocatedKiB, got[1].allocatedKiB, got[2].allocatedKiB,
			cpu, first.verdict(cpu <= mostGrowth), memory, first.verdict(memory <= mostGrowth))
	}
	return nil
}

// tenants compares a server of one organisation with a server of many, all of which call in turn.
func tenants(ctx context.Context, many *site) error {
	one, err := many.newSite(ctx, "one_tenant")
	if err != nil {
		return err
	}
	defer one.close()
	alone, aloneErr := one.addOrgs(ctx, "org", 1, 1, roomy)
	crowd, err := many.addOrgs(ctx, "org", many.Orgs, 1, roomy)
	if err := errors.Join(aloneErr, err); err != nil {
		return err
	}
	many.table(fmt.Sprintf("One organisation, and %d that call in turn", many.Orgs), "Work", "CPU ms", "Against one", "Peak resident MiB",
		"Against one, when only a tenth go on calling")
	for _, w := range many.work {
		// A new start closes the connections to the last backend, which would take the place of those to this one.
		if err := errors.Join(one.serve(ctx), many.serve(ctx)); err != nil {
			return err
		}
		calls := max(2*many.Orgs, many.Calls)
		single := one.side(one.endpoint(alone...), w.own, calls)
		got, err := compare(ctx, single, many.side(many.endpoint(crowd...), w.own, calls))
		// These are few enough to keep their connections, which tells the cost of dialling from that of the crowd.
		warm, warmErr := compare(ctx, single, many.side(many.endpoint(crowd[:max(len(crowd)/10, 1)]...), w.own, calls))
		least, leastErr := peakMiB(one.pid)
		peak, peakErr := peakMiB(many.pid)
		if err := errors.Join(err, warmErr, leastErr, peakErr); err != nil {
			return err
		}
		ratio := got[1].ownMS / got[0].ownMS
		many.row("%s | %.2f, %.2f | %.2f×%s | %.0f, %.0f%s | %.2f×", w.name, got[0].ownMS, got[1].ownMS,
			ratio, many.verdict(ratio <= mostTenantsCost), least, peak, many.verdict(peak < mostMiB), warm[1].ownMS/warm[0].ownMS)
	}
	return nil
}
