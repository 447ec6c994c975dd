package watch

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/tunnel/via"
)

// maxWatches is an organisation's most. Each takes a call or two a minute from its allowance.
const maxWatches = 100

// Saved is a watch that was just stored.
type Saved struct {
	Watch
	// Secret is set if a signing secret was made. It cannot be had again.
	Secret string
}

// Create stores a watch in the named instance, and has it evaluated at once.
func (s *Store) Create(ctx context.Context, who principal.Principal, instance string, settings Settings) (saved Saved, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Saved{}, err
	}
	if settings.Threshold == nil {
		return Saved{}, fault.Invalid("threshold is required").WithHint("To fire on any matching record, use 0.")
	}
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		count, err := q.CountWatches(ctx, who.Org)
		if err != nil {
			return err
		}
		if count >= maxWatches {
			return fault.New(fault.Conflict, "the organisation has %d watches, which is the most", count).WithHint("Delete one first.")
		}
		blank := Watch{Ref: Ref{Org: who.Org, ID: db.NewID()}, Instance: instance, Rule: defaultRule(), destinationIDs: []uuid.UUID{}}
		saved, err = s.save(ctx, q, who, blank, settings)
		return err
	})
	return saved, err
}

// Update changes a watch, and has it evaluated at once. One that fires goes on firing until that says otherwise.
func (s *Store) Update(ctx context.Context, who principal.Principal, id string, settings Settings) (saved Saved, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Saved{}, err
	}
	err = s.holding(ctx, outbox.RefTo(who.Org, id), func(q *queries.Queries, current Watch) error {
		if err := seen.Check(ctx, "the watch", current.Version()); err != nil {
			return err
		}
		saved, err = s.save(ctx, q, who, current, settings)
		return err
	})
	return saved, err
}

// save creates a watch that has no revision yet, and otherwise updates.
func (s *Store) save(ctx context.Context, q *queries.Queries, who principal.Principal, before Watch, settings Settings) (Saved, error) {
	instances, err := datasource.ReadInstances(ctx, q, who.Org)
	if err != nil {
		return Saved{}, err
	}
	instance, err := instances.Find(before.Instance)
	if err != nil {
		return Saved{}, err
	}
	pass, err := s.maskers.Begin(ctx, q, who.Org)
	if err != nil {
		return Saved{}, err
	}
	if settings, err = settings.restored(pass, before); err != nil {
		return Saved{}, err
	}
	w, err := settings.applyTo(before)
	if err != nil {
		return Saved{}, err
	}
	isNew := before.revision == 0
	if _, has := instance.Datasource(w.Kind()); !has && (isNew || w.Signal != before.Signal) {
		return Saved{}, fault.Invalid("instance %q has no %s datasource, which a watch on %s reads", instance.Name, w.Kind(), w.Signal)
	}
	if w.Team, err = teamOf(ctx, q, before, settings.Team); err != nil {
		return Saved{}, err
	}
	if isNew {
		if err := w.checkChosen(ctx, instance.ID); err != nil {
			return Saved{}, err
		}
	}
	if isNew || w.Signal != before.Signal {
		if err := w.checkOpenToTeam(ctx, q); err != nil {
			return Saved{}, err
		}
	}
	if settings.Destinations != nil {
		if w.destinationIDs, err = destinationIDs(ctx, q, w.Org, settings.Destinations); err != nil {
			return Saved{}, err
		}
	}
	rule, err := json.Marshal(w.Rule)
	if err != nil {
		return Saved{}, err
	}
	var saved Saved
	if w.sealed, saved.Secret, err = s.reseal(before, settings); err != nil {
		return Saved{}, err
	}
	action := "watch.create"
	if isNew {
		err = q.CreateWatch(ctx, queries.CreateWatchParams{
			OrgID: w.Org, ID: w.ID, InstanceID: instance.ID, Name: w.Name, Rule: rule, SealedWebhook: w.sealed,
			DestinationIDS: w.destinationIDs, TeamID: w.Principal().TeamID(),
		})
	} else {
		action = "watch.update"
		err = q.UpdateWatch(ctx, queries.UpdateWatchParams{
			OrgID: w.Org, ID: w.ID, Name: w.Name, Rule: rule, SealedWebhook: w.sealed, DestinationIDS: w.destinationIDs,
		})
	}
	if db.IsDuplicate(err) {
		err = fault.New(fault.Conflict, "there is already a watch named %q", w.Name).WithHint("Choose another name.")
	}
	if err != nil {
		return Saved{}, err
	}
	if err := saveTunnel(ctx, q, w, settings); err != nil {
		return Saved{}, err
	}
	if !isNew {
		if err := s.carryOver(ctx, q, before, w); err != nil {
			return Saved{}, err
		}
	}
	if err := reschedule(ctx, q, w, settings); err != nil {
		return Saved{}, err
	}
	if saved.Watch, err = get(ctx, q, w.Ref); err != nil {
		return Saved{}, err
	}
	saved.Watch = saved.masked(pass)
	if err := saved.overtakePlans(ctx, q); err != nil {
		return Saved{}, err
	}
	said := details(saved.Watch)
	if w.Team != nil {
		said["team"] = w.Team.Name
	}
	if settings.changesWebhook() {
		said["webhook"] = map[bool]string{true: "set", false: "none"}[w.HasWebhook()]
	}
	if !saved.Tunnel.IsZero() {
		said["tunnel"] = saved.Tunnel.Label()
	}
	if len(saved.Destinations)+len(before.Destinations) > 0 {
		said["destinations"] = strings.Join(saved.Destinations, ", ")
	}
	return saved, audit.Change(ctx, q, who, action, said)
}

// checkChosen keeps a new watch from a namesake of the instance or the team that its page offered.
func (w Watch) checkChosen(ctx context.Context, instance uuid.UUID) error {
	if err := seen.CheckChosen(ctx, "the instance of that name", instance); err != nil || w.Team == nil {
		return err
	}
	return seen.CheckChosen(ctx, "the team of that name", w.Team.ID)
}

// SignsWith reports whether a secret that was made for a watch is still the one in force.
func (s *Store) SignsWith(w Watch, secret string) bool {
	endpoint, err := w.Open(s.keys, w.sealed)
	return err == nil && endpoint.Secret == secret
}

func (s Settings) changesWebhook() bool { return s.WebhookURL != nil || s.WebhookSecret != nil }

// saveTunnel takes a watch that has its new webhook, and still its old tunnel.
func saveTunnel(ctx context.Context, q *queries.Queries, w Watch, settings Settings) error {
	keepsURL := w.HasWebhook() && settings.WebhookURL == nil
	chosen, err := via.ChooseForWebhook(ctx, q, w.Org, settings.Tunnel, w.Tunnel, keepsURL)
	switch {
	case err != nil:
		return err
	case w.HasWebhook():
		return q.SetWatchTunnel(ctx, w.Org, w.ID, chosen.Stored())
	case !chosen.IsZero() && chosen != w.Tunnel:
		return fault.Invalid("there is a tunnel, but no webhook_url").WithHint("A watch reads through its datasource's own tunnel.")
	}
	return q.SetWatchTunnel(ctx, w.Org, w.ID, nil)
}

// reseal returns the webhook to store, and a secret if it made one.
func (s *Store) reseal(w Watch, settings Settings) (sealed []byte, made string, err error) {
	if !settings.changesWebhook() {
		return w.sealed, "", nil
	}
	// One that was sealed with a lost key can still be replaced.
	stored, err := w.Open(s.keys, w.sealed)
	if err != nil && settings.WebhookURL == nil {
		return nil, "", err
	}
	endpoint, made, err := settings.endpoint(stored)
	if err != nil || endpoint.URL == "" {
		return nil, "", err
	}
	sealed, err = w.Seal(s.keys, endpoint)
	return sealed, made, err
}

// reschedule sends what was waiting to a corrected webhook at once.
func reschedule(ctx context.Context, q *queries.Queries, w Watch, settings Settings) error {
	err := q.ScheduleWatchNow(ctx, w.Org, w.ID)
	if err != nil || !settings.changesWebhook() {
		return err
	}
	if w.HasWebhook() {
		err = q.HastenWatchDeliveries(ctx, w.Org, w.ID)
	} else {
		err = q.AbandonWatchDeliveries(ctx, w.Org, w.ID, "the webhook was removed")
	}
	if err != nil {
		return err
	}
	return q.ScheduleWatchDelivery(ctx, w.Org, w.ID)
}

// Delete removes a watch with its history, and whatever it has not posted yet. It returns the watch as it was.
func (s *Store) Delete(ctx context.Context, who principal.Principal, id string) (deleted Watch, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return Watch{}, err
	}
	err = s.holding(ctx, outbox.RefTo(who.Org, id), func(q *queries.Queries, current Watch) error {
		if err := seen.Check(ctx, "the watch", current.Version()); err != nil {
			return err
		}
		if deleted, err = s.show(ctx, q, current); err != nil {
			return err
		}
		if err := q.DeleteWatch(ctx, current.Org, current.ID); err != nil {
			return err
		}
		if err := investigation.Forget(ctx, q, current.arrival(time.Now()), current.groupKey()); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "watch.delete", details(deleted))
	})
	return deleted, err
}

func details(w Watch) audit.Details {
	return audit.Details{"instance": w.Instance, "name": w.Name, "condition": w.Condition(), "severity": w.Severity}
}
