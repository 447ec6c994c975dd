package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/mcp/toolsets/investigate"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/notice"
	"example.com/spanglass/tenancy/principal"
)

const (
	// turnLease is how long the alerts of a replica that has died must wait. A living one renews it.
	turnLease = 15 * time.Second
	// turnLength is how long a turn begins new investigations, before its messages go out.
	turnLength = 15 * time.Second
	// longestWait is when an investigation would come too late to be of the alert's time.
	longestWait = 30 * time.Minute
)

// turn is the investigation of an instance's waiting alerts, one at a time, so that a storm does not
// add to the load on its backends.
type turn struct {
	investigation.Turn
	now, deadline time.Time
	answers       map[asked]tool.Result
	concluded     []investigation.Conclusion
	// pause is set when the organisation's limits have refused a call.
	pause time.Duration
}

// asked is a question, and the team that asks it. Each team has its own answer.
type asked struct {
	investigate.Question
	// team is zero for none.
	team principal.Team
}

// investigate takes one turn. What it has found is stored even if the replica is stopping.
func (r *watcher) investigate(ctx context.Context, claimed investigation.Turn) error {
	t := &turn{Turn: claimed, answers: map[asked]tool.Result{}}
	working, stop := context.WithCancel(ctx)
	defer stop()
	err := fanout.All(working,
		func(ctx context.Context) error { defer stop(); return r.work(ctx, t) },
		func(ctx context.Context) error { defer stop(); return r.keepLease(ctx, claimed) })
	if working.Err() != nil && errors.Is(err, context.Canceled) {
		err = nil
	}
	if err != nil {
		t.pause = turnLease
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	return errors.Join(err, r.Stores.Investigations.Conclude(finishing, claimed, r.Now(), t.concluded, t.pause))
}

// keepLease returns when ctx ends, or another replica has taken over.
func (r *watcher) keepLease(ctx context.Context, claimed investigation.Turn) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(turnLease / 3):
		}
		if lost, _ := r.Stores.Investigations.Renew(ctx, claimed, turnLease); lost { // a failure leaves two more tries
			return nil
		}
	}
}

// work also takes the alerts that arrive meanwhile, so that they share the turn's messages.
func (r *watcher) work(ctx context.Context, t *turn) error {
	release, err := r.turns.Take(ctx, t.Org)
	if err != nil {
		return err
	}
	defer release()
	t.now, t.deadline = r.Now(), time.Now().Add(turnLength)
	for seen := map[uuid.UUID]bool{}; ; {
		waiting, err := r.Stores.Investigations.Waiting(ctx, t.Turn)
		waiting = slices.DeleteFunc(waiting, func(one investigation.Waiting) bool { return seen[one.ID] })
		if err != nil || len(waiting) == 0 {
			return err
		}
		for _, one := range waiting {
			seen[one.ID] = true
			if err := r.conclude(ctx, t, one); err != nil {
				return err
			}
		}
	}
}

// conclude leaves an alert for the next turn if this one has no answer for it, and may ask for none.
func (r *watcher) conclude(ctx context.Context, t *turn, one investigation.Waiting) error {
	made := investigation.Conclusion{Finding: notice.Finding{Verdict: notice.NotAsked}}
	question := asked{Question: investigate.QuestionOf(one.Alert, t.now)}
	if one.Team != nil {
		question.team = *one.Team
	}
	_, isAnswered := t.answers[question]
	switch {
	case !one.Wanted:
	case t.now.Sub(one.ReceivedAt) > longestWait:
		made.Verdict, made.Error = notice.Failed, "It waited over 30 minutes for its turn."
	case !isAnswered && (t.pause > 0 || time.Now().After(t.deadline)):
		return nil
	default:
		who := principal.Unattended(principal.Alert, one.Alert.Name, t.Org, t.ID).As(one.Team)
		caller, err := r.Tenants.OpenIn(ctx, who, "")
		if err == nil && !isAnswered {
			err = r.ask(ctx, t, who, question)
		}
		result, isAnswered := t.answers[question]
		if err != nil || !isAnswered {
			return err
		}
		made = investigate.Conclude(result, one.Alert)
		made.Error = caller.Masker().Text(made.Error)
		made.HasInfra = slices.ContainsFunc(caller.Instance().Datasources, func(source datasource.Datasource) bool {
			return source.Kind.Scope() == principal.InfraRead
		})
	}
	made.ID, made.Team = one.ID, one.Team
	t.concluded = append(t.concluded, made)
	return nil
}

func (r *watcher) ask(ctx context.Context, t *turn, who principal.Principal, question asked) error {
	request, err := question.Request(who)
	if err != nil {
		return err
	}
	switch result := r.Tools.Run(ctx, request); {
	case ctx.Err() != nil:
		return ctx.Err()
	case result.Err != nil && result.Err.Kind == fault.RateLimited:
		t.pause = min(max(result.Err.RetryAfter, time.Second), time.Minute)
	default:
		t.answers[question] = result
	}
	return nil
}
