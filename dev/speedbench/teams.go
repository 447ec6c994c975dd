package speedbench

import (
	"context"
	"errors"
	"slices"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

const mostTeamCost = 1.15

// teams compares the CPU time of a call with that of the same call as a team. Each has a server of
// its own, since time is read by process. The calls repeat, so the restricted PromQL comes from a
// cache: BenchmarkRestrict in its package has the cost of a new query.
func teams(ctx context.Context, limited *site) error {
	whole, err := limited.newSite(ctx, "no_team")
	if err != nil {
		return err
	}
	defer whole.close()
	admin, adminErr := whole.open(ctx, 1, 1)
	member, err := limited.openAsTeam(ctx)
	if err := errors.Join(adminErr, err); err != nil {
		return err
	}
	limited.table("A call without a team, and as one", "Work", "CPU ms", "Allocated KiB", "Against none")
	for _, w := range slices.Concat(limited.work, []work{longQuery()}) {
		got, err := compare(ctx, whole.side(admin, w.own, limited.Calls), limited.side(member, w.own, limited.Calls))
		if err != nil {
			return err
		}
		ratio := got[1].ownMS / got[0].ownMS
		limited.row("%s | %.2f, %.2f | %.0f, %.0f | %.2f×%s", w.name, got[0].ownMS, got[1].ownMS,
			got[0].allocatedKiB, got[1].allocatedKiB, ratio, limited.verdict(ratio <= mostTeamCost))
	}
	return nil
}

// longQuery has much to restrict, and little to return.
func longQuery() work {
	const failed, all = `sum by (pod) (rate(http_requests_total{job="checkout",status=~"5.."}[5m]))`,
		`sum by (pod) (rate(http_requests_total{job="checkout"}[5m]))`
	query := "(" + failed + " / " + all + ") > 2 * (" + failed + " / " + all + ")"
	return work{name: "Instant query of four selectors", own: newCall("prometheus_query", "checkout-", `"query":%q`, query)}
}

// openAsTeam serves one organisation to a team that has two terms in each signal.
func (s *site) openAsTeam(ctx context.Context) (endpoint, error) {
	if _, err := s.addOrgs(ctx, "org", 1, 1, roomy); err != nil {
		return endpoint{}, err
	}
	org, err := s.stores.Orgs.BySlug(ctx, "org-00000")
	if err != nil {
		return endpoint{}, err
	}
	who, terms := principal.OperatorOf(org.ID), []string{"namespace=shop,shop-staging", "cluster=eu-1"}
	if _, err := s.stores.Teams.Create(ctx, who, "shop", team.Settings{Metrics: terms, Logs: terms}); err != nil {
		return endpoint{}, err
	}
	text, _, err := s.stores.Tokens.Create(ctx, who, token.Spec{Name: "member", Team: "shop"})
	if err != nil {
		return endpoint{}, err
	}
	err = s.serve(ctx)
	return s.endpoint(text), err
}
