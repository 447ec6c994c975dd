package admin

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
)

type plansRequest struct {
	InOrg
	Only string `query:"only" enum:"pending,past" doc:"Only the plans that can still be applied, or only the others"`
	Paging
}

type planRequest struct {
	InOrg
	ID string `path:"id"`
}

type wholePlan struct {
	plan.Plan
	Difference string         `json:"difference" doc:"A unified diff without its heading"`
	Shown      jsontext.Value `json:"shown" doc:"The result of the dry run"`
	Outcome    jsontext.Value `json:"outcome,omitempty" doc:"The result of applying it"`
	Unchecked  string         `json:"unchecked,omitempty" doc:"Why the VM of a pending plan could not be checked just now"`
}

type approvalPolicy struct {
	Required plan.Policy `json:"required" doc:"By scope, whether a person must approve its plans. drop_rules:risky is for the drop rules that have a risk"`
}

// addPlans offers only reads. Deciding and the policy belong to a person at the console.
func (s *service) addPlans() {
	answer(s, route{"GET /plans", "list-plans", "List the plans of writes, newest first", 0}, s.listPlans)
	answer(s, route{"GET /plans/{id}", "get-plan", "Show a plan with its difference, impact and outcome", 0}, s.getPlan)
	answer(s, route{"GET /approval-policy", "get-approval-policy", "Show which scopes' plans a person must approve", 0},
		func(ctx context.Context, who principal.Principal, _ *InOrg) (approvalPolicy, error) {
			policy, err := s.Plans.Policy(ctx, who)
			return approvalPolicy{policy}, err
		})
}

func (s *service) listPlans(ctx context.Context, who principal.Principal, in *plansRequest) (list[plan.Plan], error) {
	plans, next, err := s.config.Runner.Review(s.Plans).List(ctx, who, plan.Part(in.Only), in.Cursor, min(in.Limit, plan.MaxPage))
	found := list[plan.Plan]{Items: plans}
	if next != "" {
		found.Next = &next
	}
	return found, err
}

func (s *service) getPlan(ctx context.Context, who principal.Principal, in *planRequest) (wholePlan, error) {
	id, err := plan.ParseID(in.ID)
	if err != nil {
		return wholePlan{}, err
	}
	found, unchecked, err := s.config.Runner.Review(s.Plans).Get(ctx, who, id)
	return wholePlan{
		Plan: found.Plan, Difference: found.Difference, Shown: found.Shown, Outcome: found.Outcome, Unchecked: unchecked,
	}, err
}
