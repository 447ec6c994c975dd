package tool

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/plan"
)

// Plan is embedded in the input of a write tool.
type Plan struct {
	DryRun bool   `json:"dry_run,omitempty" default:"true" jsonschema:"false applies plan_id"`
	PlanID string `json:"plan_id,omitempty" jsonschema:"From the dry run"`
}

func (p Plan) asked() Plan { return p }

// Planned is embedded in the output of a write tool. The Runner fills it.
type Planned struct {
	PlanID    string      `json:"plan_id"`
	Status    plan.Status `json:"status" jsonschema:"ready or needs_approval after a dry run; applied"`
	Summary   string      `json:"summary"`
	ExpiresAt *time.Time  `json:"expires_at,omitempty"`
	// Difference is the start of a unified diff.
	Difference []string `json:"difference,omitempty"`
}

func (p *Planned) planned() *Planned { return p }

// Draft is what a dry run found.
type Draft[Change, Out any] struct {
	// Change is stored as JSON, and is all that applying gets. It must be enough to tell that the target has changed.
	Change Change
	// Shown is the dry run's data: the impact. A person who approves sees it too, with the call's notes.
	Shown Out
	// Summary is one line, such as: Delete dashboard "Checkout". It goes in the audit log and among change events.
	Summary string
	// Risks are sentences on what could be lost. The policy may have a person approve a plan that
	// has any.
	Risks []string
	// Before and After are the target as lines of text, from which the difference is made. Either may be empty.
	Before, After string
}

type (
	writeIn         interface{ asked() Plan }
	writeOut[T any] interface {
		*T
		planned() *Planned
	}
)

// WriteLocal declares a tool that changes Spanglass's own database. draft must change nothing. apply runs in the
// transaction that spends the plan, in turn with the organisation's other changes, so it may check and then write.
// It uses only tx, waits on nothing else, and returns a conflict if the target has changed since the dry run.
func WriteLocal[In writeIn, Change, Out any, P writeOut[Out]](
	spec Spec,
	draft func(context.Context, *Call, In) (Draft[Change, Out], error),
	apply func(ctx context.Context, call *Call, tx access.Tx, change Change) (Out, error),
) *Tool {
	return write[In, Change, Out, P](spec, draft, func(ctx context.Context, call *Call, asked Plan) (any, error) {
		return call.applyLocal(ctx, asked, func(tx access.Tx, found plan.Whole) (any, error) {
			change, err := decodeChange[Change](found)
			if err != nil {
				return nil, err
			}
			out, err := apply(ctx, call, tx, change)
			*P(&out).planned() = applied(found)
			return out, err
		})
	})
}

// WriteRemote declares a tool that changes another system. check returns a conflict if the target has changed since
// the dry run; its other errors leave the plan unspent. It also runs as an admin who looks at the plan. apply runs at
// most once, and goes on if the caller hangs up. After an error that is retryable, or not a fault, the plan's outcome
// counts as unknown.
func WriteRemote[In writeIn, Change, Out any, P writeOut[Out]](
	spec Spec,
	draft func(context.Context, *Call, In) (Draft[Change, Out], error),
	check func(context.Context, *Call, Change) error,
	apply func(context.Context, *Call, Change) (Out, error),
) *Tool {
	verify := func(ctx context.Context, call *Call, found plan.Whole) error {
		change, err := decodeChange[Change](found)
		if err != nil {
			return err
		}
		return check(ctx, call, change)
	}
	declared := write[In, Change, Out, P](spec, draft, func(ctx context.Context, call *Call, asked Plan) (any, error) {
		return call.applyRemote(ctx, asked, func(ctx context.Context, found plan.Whole) (any, error) {
			change, err := decodeChange[Change](found)
			if err != nil {
				return nil, err
			}
			out, err := apply(ctx, call, change)
			*P(&out).planned() = applied(found)
			return out, err
		})
	})
	declared.check = verify
	return declared
}

func write[In writeIn, Change, Out any, P writeOut[Out]](
	spec Spec,
	draft func(context.Context, *Call, In) (Draft[Change, Out], error),
	apply func(context.Context, *Call, Plan) (any, error),
) *Tool {
	if spec.Scope == "" {
		panic(fmt.Sprintf("tool %s: a write needs its own scope", spec.Name))
	}
	spec.InInstance = true
	return declare[In, Out](spec, func(ctx context.Context, call *Call, input any) (any, error) {
		in := *input.(*In)
		if !in.asked().DryRun {
			return apply(ctx, call, in.asked())
		}
		drafted, err := draft(ctx, call, in)
		if err != nil {
			return nil, err
		}
		change, err := json.Marshal(drafted.Change, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		whole := plan.Whole{
			Plan:       plan.Plan{Summary: drafted.Summary, Risks: drafted.Risks},
			Difference: difference(drafted.Before, drafted.After), Change: change,
		}
		*P(&drafted.Shown).planned(), err = call.propose(ctx, in.asked(), whole, drafted.Shown)
		return drafted.Shown, err
	})
}

func decodeChange[Change any](found plan.Whole) (change Change, err error) {
	err = json.Unmarshal(found.Change, &change)
	return change, err
}

func applied(found plan.Whole) Planned {
	return Planned{PlanID: found.ID.String(), Status: plan.Applied, Summary: found.Summary}
}
