package plan

import (
	"context"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

// RiskyDropRules stands in a Policy for the plans of drop_rules:write that have a risk. No
// credential holds it.
const RiskyDropRules principal.Scope = "drop_rules:risky"

// Policy says for each of Scopes whether a person must approve its plans.
type Policy map[principal.Scope]bool

// Scopes are those that write tools need, and RiskyDropRules.
func Scopes() []principal.Scope {
	return []principal.Scope{
		principal.DashboardsWrite, principal.DropRulesWrite, RiskyDropRules, principal.InfraExec,
	}
}

// Requires reports whether a person must approve a write of this scope that has these risks.
func (p Policy) Requires(scope principal.Scope, risks []string) bool {
	return p[scope] || (scope == principal.DropRulesWrite && len(risks) > 0 && p[RiskyDropRules])
}

// Version differs after each change.
func (p Policy) Version() string { return seen.Of(p) }

// readPolicy starts from the defaults, so they hold for every organisation that has not chosen.
func readPolicy(ctx context.Context, q *queries.Queries, org uuid.UUID) (Policy, error) {
	policy := Policy{}
	for _, scope := range Scopes() {
		policy[scope] = scope == principal.InfraExec || scope == RiskyDropRules
	}
	rows, err := q.ListApprovalPolicies(ctx, org)
	for _, row := range rows {
		policy[principal.Scope(row.Scope)] = row.Required
	}
	return policy, err
}

// AdmitUnplanned refuses a write that has no plan, if its plan would have needed approval. It runs in
// the write's own transaction of db.ChangeOrg. A person at the console needs nobody's approval,
// nor does the operator.
func AdmitUnplanned(
	ctx context.Context, q *queries.Queries, who principal.Principal, scope principal.Scope,
	risks []string,
) error {
	if who.Kind == principal.Member || who.Kind == principal.Operator {
		return nil
	}
	policy, err := readPolicy(ctx, q, who.Org)
	if err != nil || !policy.Requires(scope, risks) {
		return err
	}
	const required = "this organisation requires a person's approval for %s"
	if scope == principal.DashboardsWrite {
		return fault.New(fault.Forbidden, required, "changes to dashboards").
			WithHint("Make the change with a tool, whose plan an admin can approve, or in the console.")
	}
	what := "each change that takes " + string(scope)
	if !policy[scope] {
		what = "a risky drop rule. " + strings.Join(risks, " ")
	}
	return fault.New(fault.Forbidden, required, what).
		WithHint("Make the change with its tool, whose plan an admin can approve in the console.")
}

// Policy returns the organisation's to an admin.
func (s *Store) Policy(ctx context.Context, who principal.Principal) (policy Policy, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return nil, err
	}
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		policy, err = readPolicy(ctx, q, who.Org)
		return err
	})
	return policy, err
}

// SetPolicy replaces the policy. It binds the plans that are already pending too.
func (s *Store) SetPolicy(ctx context.Context, who principal.Principal, policy Policy) error {
	if err := who.RequireAdminInPerson("change the approval policy"); err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		before, err := readPolicy(ctx, q, who.Org)
		if err != nil {
			return err
		}
		if err := seen.Check(ctx, "the approval policy", before.Version()); err != nil {
			return err
		}
		said := audit.Details{}
		for _, scope := range Scopes() {
			if err := q.SetApprovalPolicy(ctx, who.Org, string(scope), policy[scope]); err != nil {
				return err
			}
			said[string(scope)] = strconv.FormatBool(policy[scope])
		}
		return audit.Change(ctx, q, who, "approval_policy.set", said)
	})
}
