package tool_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/plan"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// replicas are two on one database.
type replicas struct{ first, second *testenv.Server }

// writer is an organisation with an agent that holds every scope.
type writer struct {
	*testenv.Org
	server *testenv.Server
	agent  *testenv.Agent
	admin  principal.Principal
}

func (r replicas) writer(t *testing.T) writer {
	t.Helper()
	t.Parallel()
	org := r.first.NewOrg(t)
	return writer{org, r.first, org.Agent(t, token.Spec{Scopes: principal.AllScopes()}), org.Member(t, person.RoleAdmin).Principal()}
}

func idOf(applying args) uuid.UUID { return uuid.MustParse(applying["plan_id"].(string)) }

func with(base args, name string, value any) args {
	changed := maps.Clone(base)
	changed[name] = value
	return changed
}

// approved makes a plan to poke a target, and has it approved.
func (w writer) approved(t *testing.T, at *target) args {
	t.Helper()
	applying := w.agent.DryRun(t, "poke", args{"target": at.url})
	must(t, w.server.Plans.Approve(t.Context(), w.admin, idOf(applying)))
	return applying
}

// age lets time pass for one plan.
func (w writer) age(t *testing.T, applying args, by time.Duration) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), w.server.SuperuserURL)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "UPDATE plans SET created_at = created_at - $1::interval, expires_at = expires_at - $1::interval WHERE id = $2",
		by, idOf(applying))
	must(t, err)
}

func (w writer) wantBoards(t *testing.T, want ...string) {
	t.Helper()
	present, _, err := w.server.Dashboards.List(t.Context(), w.Place(t, "default"))
	if got := namesOf(present); err != nil || !slices.Equal(got, want) {
		t.Errorf("the dashboards are %q, want %q (%v)", got, want, err)
	}
}

// wantChanges checks the audit entries about plans, oldest first.
func (w writer) wantChanges(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range slices.Backward(w.Audit(t)) {
		if strings.HasPrefix(entry.Action, "plan.") {
			got = append(got, entry.Action)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the audit log has %q, want %q", got, want)
	}
}

func (w writer) wantStatus(t *testing.T, applying args, want plan.Status) {
	t.Helper()
	if found, err := w.server.Plans.Get(t.Context(), w.admin, idOf(applying)); err != nil || found.Status != want {
		t.Errorf("the plan is %s, want %s (%v)", found.Status, want, err)
	}
}

func TestWrites(t *testing.T) {
	t.Parallel()
	first := start(t)
	r := replicas{first, first.Replica(t, withTools)}
	t.Run("a replica killed in a remote apply never repeats it", r.killedRemote)
	t.Run("a slow apply outlives its caller, and is not taken for a dead one", r.slow)
	t.Run("a replica killed in a local apply leaves nothing", r.killedLocal)
	t.Run("a dry run changes nothing, and its plan applies once", r.once)
	t.Run("only the request that was shown is applied", r.refusals)
	t.Run("sixteen applies over two replicas make one change", r.race)
	t.Run("a failed remote apply is never run again", r.failures)
	t.Run("a person's approval is needed, and restarts the plan's life", r.approval)
	t.Run("the policy binds pending plans", r.policy)
	t.Run("plans are bounded, paged and expired", r.housekeeping)
}

func (r replicas) once(t *testing.T) {
	w := r.writer(t)
	w.Dashboard(t, "", "old")
	result := w.agent.Call(t, "add_board", args{"board": "new", "extra": jsontext.Value(`{"a":1,"b":[2]}`)})
	shown := testenv.Data[countOut](t, result)
	result.WantNotes(t, "Nothing has changed", "It adds new")
	if shown.Status != plan.Ready || !slices.Equal(shown.Difference, []string{"+ new"}) || time.Until(*shown.ExpiresAt) > plan.Life {
		t.Errorf("the dry run shows %s", result.Text)
	}
	w.agent.Call(t, "add_board", args{"board": "new", "plan_id": shown.PlanID}).WantNotes(t, "plan_id was not applied")
	w.wantBoards(t, "old")
	w.wantChanges(t)

	// The same arguments, as another client would spell them.
	applying := args{"extra": `{ "b": [2], "a": 1 }`, "board": "new", "dry_run": "false", "plan_id": shown.PlanID, "instance": "default"}
	done := w.agent.On(r.second).Call(t, "add_board", applying)
	if got := testenv.Data[countOut](t, done); got.Status != plan.Applied || got.Count != 2 {
		t.Errorf("applying gave %s", done.Text)
	}
	w.age(t, applying, time.Hour)
	again := w.agent.Call(t, "add_board", applying).WantOK(t)
	again.WantNotes(t, "not applied again")
	if string(again.Data) != string(done.Data) {
		t.Errorf("the repeat gave %s, not %s", again.Data, done.Data)
	}
	w.wantBoards(t, "new", "old")
	w.wantChanges(t, "plan.apply")
}

func (r replicas) refusals(t *testing.T) {
	w := r.writer(t)
	_, err := r.first.Sources.CreateInstance(t.Context(), w.Operator, "staging")
	must(t, err)
	applying := w.agent.DryRun(t, "add_board", args{"board": "new"})
	refused := func(agent *testenv.Agent, sent args, kind fault.Kind, phrase string) {
		t.Helper()
		agent.Call(t, "add_board", sent).WantError(t, kind, phrase)
	}
	refused(w.agent, with(applying, "plan_id", nil), fault.InvalidArgument, "needs a plan_id")
	refused(w.agent, with(applying, "plan_id", "soon"), fault.InvalidArgument, "no plan")
	refused(w.agent, with(applying, "board", "other"), fault.Conflict, "other arguments")
	refused(w.agent, with(applying, "extra", args{"a": 1}), fault.Conflict, "other arguments")
	refused(w.agent, with(applying, "instance", "staging"), fault.Conflict, "another instance")
	refused(w.Agent(t, token.Spec{Scopes: principal.AllScopes()}), applying, fault.Conflict, "another credential")
	refused(w.Agent(t, token.Spec{}), applying, fault.Forbidden, "dashboards:write")
	refused(r.first.NewOrg(t).Agent(t, token.Spec{Scopes: principal.AllScopes()}), applying, fault.InvalidArgument, "no plan")
	w.agent.Call(t, "poke", args{"target": "x", "dry_run": false, "plan_id": applying["plan_id"]}).WantError(t, fault.Conflict, "by add_board")
	w.agent.Call(t, "call_tool", args{"name": "add_board", "arguments": applying}).WantError(t, fault.Forbidden, "directly")
	w.Agent(t, token.Spec{Scopes: []principal.Scope{principal.InfraExec}}).Call(t, "poke", args{"target": "x"}).WantError(t, fault.Forbidden, "infra:read")

	must(t, r.first.Sources.SetDefaultInstance(t.Context(), w.Operator, "staging"))
	refused(w.agent, applying, fault.Conflict, "another instance")
	applying["instance"] = "default"
	w.Dashboard(t, "default", "New")
	refused(w.agent, applying, fault.Conflict, "already has a dashboard")
	w.wantStatus(t, applying, plan.Stale)
	refused(w.agent, applying, fault.Conflict, "can no longer be applied")
	late := w.agent.DryRun(t, "add_board", args{"board": "Late"})
	w.age(t, late, plan.Life)
	refused(w.agent, late, fault.Conflict, "expired")
	w.wantBoards(t, "New")

	moved := newTarget(t, replying(http.StatusOK))
	poking := w.approved(t, moved)
	moved.moved.Store(true)
	w.agent.Call(t, "poke", poking).WantError(t, fault.Conflict, "refused")
	w.wantStatus(t, poking, plan.Stale)
	w.wantChanges(t, "plan.approve")
	if moved.pokes.Load() != 0 {
		t.Error("a target that had changed was poked")
	}
}

func (r replicas) race(t *testing.T) {
	w := r.writer(t)
	slow := newTarget(t, func(*http.Request) int { time.Sleep(100 * time.Millisecond); return http.StatusOK })
	for _, write := range []struct {
		name     string
		applying args
	}{{"poke", w.approved(t, slow)}, {"add_board", w.agent.DryRun(t, "add_board", args{"board": "new"})}} {
		var replies []<-chan testenv.Response
		for n := range 16 {
			replies = append(replies, w.agent.On([]*testenv.Server{r.first, r.second}[n%2]).Begin(t.Context(), write.name, write.applying))
		}
		for _, reply := range replies {
			if got := testenv.Data[countOut](t, testenv.ReadResult(t, testenv.Await(t, reply))); got.Count != 1 || got.Status != plan.Applied {
				t.Errorf("one apply of %s got %+v", write.name, got)
			}
		}
	}
	w.wantBoards(t, "new")
	if slow.pokes.Load() != 1 {
		t.Errorf("the target was poked %d times", slow.pokes.Load())
	}
	w.wantChanges(t, "plan.approve", "plan.start", "plan.apply", "plan.apply")
}

// killDuring kills a replica once its apply has reached the target.
func (r replicas) killDuring(t *testing.T, w writer, at *target, name string, applying args) {
	t.Helper()
	mortal, process := mortalReplica(t, r.first)
	reply := w.agent.On(mortal).Begin(t.Context(), name, applying)
	testenv.Await(t, at.poked)
	process.Signal(syscall.SIGKILL)
	if got := testenv.Await(t, reply); got.Status != 0 {
		t.Fatalf("the killed replica answered %s", got.Body)
	}
}

func (r replicas) killedRemote(t *testing.T) {
	w := r.writer(t)
	stuck := newTarget(t, func(r *http.Request) int { <-r.Context().Done(); return http.StatusOK })
	applying := w.approved(t, stuck)
	r.killDuring(t, w, stuck, "poke", applying)
	w.agent.Call(t, "poke", applying).WantError(t, fault.Conflict, "outcome is unknown", "never run again")
	w.wantStatus(t, applying, plan.Unknown)
	if stuck.pokes.Load() != 1 {
		t.Errorf("the target was poked %d times", stuck.pokes.Load())
	}
	w.wantChanges(t, "plan.approve", "plan.start")
}

func (r replicas) killedLocal(t *testing.T) {
	w := r.writer(t)
	var stuckOnce *target
	stuckOnce = newTarget(t, func(r *http.Request) int {
		if stuckOnce.pokes.Load() == 1 {
			<-r.Context().Done()
		}
		return http.StatusOK
	})
	applying := w.agent.DryRun(t, "add_board", args{"board": "new", "target": stuckOnce.url})
	r.killDuring(t, w, stuckOnce, "add_board", applying)
	w.wantBoards(t)
	w.wantChanges(t)
	w.agent.Call(t, "add_board", applying).WantOK(t)
	w.wantBoards(t, "new")
	w.wantChanges(t, "plan.apply")
}

func (r replicas) slow(t *testing.T) {
	w := r.writer(t)
	slow := newTarget(t, func(*http.Request) int { time.Sleep(plan.Lease + time.Second); return http.StatusOK })
	applying := w.approved(t, slow)
	impatient, hangUp := context.WithCancel(t.Context())
	w.agent.Begin(impatient, "poke", applying)
	testenv.Await(t, slow.poked)
	hangUp()
	w.agent.On(r.second).Call(t, "poke", applying).WantOK(t).WantNotes(t, "not applied again")
}

func (r replicas) failures(t *testing.T) {
	w := r.writer(t)
	for status, want := range map[int]struct {
		kind   fault.Kind
		phrase string
		status plan.Status
	}{
		http.StatusConflict:       {fault.Conflict, "refused", plan.Failed},
		http.StatusGatewayTimeout: {fault.Timeout, "outcome is unknown", plan.Unknown},
	} {
		failing := newTarget(t, replying(status))
		applying := w.approved(t, failing)
		for range 2 {
			result := w.agent.Call(t, "poke", applying)
			result.WantError(t, want.kind, want.phrase)
			if result.Error.Retryable || failing.pokes.Load() != 1 {
				t.Errorf("after %d pokes: %s", failing.pokes.Load(), result.Text)
			}
		}
		w.wantStatus(t, applying, want.status)
	}
}

func (r replicas) approval(t *testing.T) {
	w, plans := r.writer(t), r.first.Plans
	at := newTarget(t, replying(http.StatusOK))
	applying, rejected, late := w.agent.DryRun(t, "poke", args{"target": at.url}), w.approved(t, at), w.agent.DryRun(t, "poke", args{"target": at.url})
	w.agent.Call(t, "poke", applying).WantError(t, fault.Forbidden, "/o/"+w.Slug+"/plans/"+idOf(applying).String())
	for _, kind := range []principal.Kind{principal.Token, principal.Grant, principal.Operator} {
		bearer := principal.Principal{Org: w.ID, Kind: kind, Scopes: principal.AllScopes()}
		if !fault.Is(plans.Approve(t.Context(), bearer, idOf(applying)), fault.Forbidden) ||
			!fault.Is(plans.SetPolicy(t.Context(), bearer, plan.Policy{}), fault.Forbidden) {
			t.Errorf("a %s approved a plan, or changed the policy", kind)
		}
	}
	if !fault.Is(plans.Approve(t.Context(), w.Member(t, person.RoleMember).Principal(), idOf(applying)), fault.Forbidden) {
		t.Error("a member who is no admin approved a plan")
	}
	must(t, plans.Reject(t.Context(), w.admin, idOf(rejected), "not during the sale"))
	w.agent.Call(t, "poke", rejected).WantError(t, fault.Forbidden, w.admin.Name, "not during the sale")
	w.age(t, late, plan.Life)
	for _, over := range []args{rejected, late} {
		if err := plans.Approve(t.Context(), w.admin, idOf(over)); !fault.Is(err, fault.Conflict) {
			t.Errorf("approving a plan that is over gave %v", err)
		}
	}
	w.age(t, applying, 10*time.Minute)
	must(t, plans.Approve(t.Context(), w.admin, idOf(applying)))
	w.age(t, applying, 10*time.Minute)
	w.agent.Call(t, "poke", applying).WantOK(t)
	if at.pokes.Load() != 1 {
		t.Errorf("the target was poked %d times", at.pokes.Load())
	}
}

func (r replicas) policy(t *testing.T) {
	w := r.writer(t)
	adding := w.agent.DryRun(t, "add_board", args{"board": "new"})
	poking := w.agent.DryRun(t, "poke", args{"target": newTarget(t, replying(http.StatusOK)).url})
	must(t, r.first.Plans.SetPolicy(t.Context(), w.admin, plan.Policy{principal.DashboardsWrite: true}))
	w.agent.On(r.second).Call(t, "add_board", adding).WantError(t, fault.Forbidden, "approve")
	w.agent.On(r.second).Call(t, "poke", poking).WantOK(t)
	w.wantBoards(t)
}

func (r replicas) housekeeping(t *testing.T) {
	w, plans := r.writer(t), r.first.Plans
	kept := w.agent.DryRun(t, "add_board", args{"board": "kept"})
	w.agent.Call(t, "add_board", kept).WantOK(t)
	stale := w.agent.DryRun(t, "add_board", args{"board": "stale"})
	for range plan.MostOpen + 1 {
		w.Plan(t, "default", plan.Whole{})
	}
	w.age(t, kept, 48*time.Hour)
	w.age(t, stale, 48*time.Hour)
	count := func(part plan.Part) (total int) {
		for cursor := ""; ; {
			page, next, err := plans.List(t.Context(), w.admin, part, cursor, 30)
			must(t, err)
			total, cursor = total+len(page), next
			if next == "" {
				return total
			}
		}
	}
	if pending, past := count(plan.Pending), count(plan.Past); pending != plan.MostOpen || past != 2 {
		t.Errorf("%d plans are pending and %d past", pending, past)
	}
	for left, keep := range slices.Backward([]time.Duration{time.Hour, 72 * time.Hour}) {
		must(t, plans.Expire(t.Context(), w.ID, time.Now().Add(-keep)))
		if past := count(plan.Past); past != left {
			t.Errorf("keeping %v left %d past plans, want %d", keep, past, left)
		}
	}
}
