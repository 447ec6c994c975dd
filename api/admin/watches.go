package admin

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/outbox"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
)

// Watch describes a watch. It is exported for huma, which describes only exported embedded types.
type Watch struct {
	ID           uuid.UUID        `json:"id"`
	Name         string           `json:"name"`
	Instance     string           `json:"instance"`
	Team         string           `json:"team,omitempty"`
	Signal       string           `json:"signal"`
	Where        []jsontext.Value `json:"where" nullable:"false"`
	Measure      string           `json:"measure"`
	Among        []jsontext.Value `json:"among" nullable:"false"`
	Comparison   string           `json:"comparison"`
	Threshold    float64          `json:"threshold"`
	Window       string           `json:"window"`
	Hold         string           `json:"hold"`
	Severity     string           `json:"severity"`
	Investigate  bool             `json:"investigate"`
	HasWebhook   bool             `json:"has_webhook"`
	Tunnel       string           `json:"tunnel,omitempty" doc:"The tunnel that its webhook is posted through, or (removed)"`
	Destinations []string         `json:"destinations" nullable:"false"`
	CreatedAt    time.Time        `json:"created_at"`

	State       watch.State `json:"state" doc:"ok, pending, firing or error"`
	Error       string      `json:"error,omitempty" doc:"Why the state is error"`
	Firing      bool        `json:"firing" doc:"Whether it has fired and not resolved. An error leaves this as it was"`
	Value       *float64    `json:"value"`
	EvaluatedAt *time.Time  `json:"evaluated_at"`
}

func (w Watch) key() string { return w.ID.String() }

// watchOf leaves out the notes of the evaluation: they quote telemetry, which the scope admin cannot read.
func watchOf(stored watch.Watch) Watch {
	shown := Watch{
		ID: stored.ID, Name: stored.Name, Instance: stored.Instance, Signal: stored.Signal, Where: stored.Where,
		Measure: stored.Measure, Among: stored.Among, Comparison: stored.Comparison, Threshold: stored.Threshold,
		Window: timespec.FormatDuration(stored.Window()), Hold: timespec.FormatDuration(stored.Hold()),
		Severity: stored.Severity, Investigate: stored.Investigate, HasWebhook: stored.HasWebhook(), CreatedAt: stored.CreatedAt,
		Tunnel:       stored.Tunnel.Label(),
		Destinations: stored.Destinations, Team: stored.TeamName(),
		Firing: stored.Phase == watch.Firing, Value: stored.Value, EvaluatedAt: stored.EvaluatedAt,
	}
	shown.State, shown.Error = stored.State(time.Now())
	return shown
}

type savedWatch struct {
	Watch
	Secret string `json:"webhook_secret,omitempty" doc:"A signing secret that was just made, which is never shown again"`
}

type newWatch struct {
	watch.Settings
	Instance string `json:"instance,omitempty" doc:"By default the organisation's"`
}

type watchEvent struct {
	ID            uuid.UUID       `json:"id" doc:"After msg_, this is the webhook-id of its message"`
	At            time.Time       `json:"at"`
	State         watch.State     `json:"state" doc:"The new state, or test"`
	Summary       string          `json:"summary"`
	Value         *float64        `json:"value"`
	Delivery      outbox.Delivery `json:"delivery" doc:"none, waiting, delivered or failed"`
	Attempts      int             `json:"attempts"`
	DeliveryError string          `json:"delivery_error,omitempty"`
}

// AtWatch is the part of a request that names a watch.
type AtWatch struct {
	InOrg
	ID string `path:"watch" doc:"The watch's id"`
}

func (s *service) addWatches() {
	answer(s, route{"GET /watches", "list-watches", "List the watches, with their states", 0}, s.listWatches)
	answer(s, route{"POST /watches", "create-watch", "Make a watch", http.StatusCreated},
		func(ctx context.Context, who principal.Principal, in *struct {
			InOrg
			Body newWatch
		}) (savedWatch, error) {
			saved, err := s.Watches.Create(ctx, who, in.Body.Instance, in.Body.Settings)
			return savedWatch{watchOf(saved.Watch), saved.Secret}, err
		})
	answer(s, route{"GET /watches/{watch}", "get-watch", "Read a watch and its state", 0}, s.getWatch)
	answer(s, route{"PATCH /watches/{watch}", "update-watch", "Change a watch", 0},
		func(ctx context.Context, who principal.Principal, in *struct {
			AtWatch
			Body watch.Settings
		}) (savedWatch, error) {
			saved, err := s.Watches.Update(ctx, who, in.ID, in.Body)
			return savedWatch{watchOf(saved.Watch), saved.Secret}, err
		})
	perform(s, route{"DELETE /watches/{watch}", "delete-watch", "Delete a watch, with its history", 0},
		func(ctx context.Context, who principal.Principal, in *AtWatch) error {
			_, err := s.Watches.Delete(ctx, who, in.ID)
			return err
		})
	answer(s, route{"GET /watches/{watch}/events", "list-watch-events", "List its latest 50 changes of state, newest first", 0}, s.watchEvents)
	perform(s, route{"POST /watches/{watch}/test", "test-watch", "Queue a test message for its webhook", http.StatusAccepted},
		func(ctx context.Context, who principal.Principal, in *AtWatch) error {
			return s.Watches.SendTest(ctx, who, in.ID)
		})
}

func (s *service) listWatches(ctx context.Context, who principal.Principal, in *listInInstance) (list[Watch], error) {
	caller, err := s.inOrAll(ctx, who, in.Instance)
	if err != nil {
		return list[Watch]{}, err
	}
	watches, err := caller.Watches().List(ctx)
	if err != nil {
		return list[Watch]{}, err
	}
	return pageOf(watches, watchOf, in.Paging)
}

func (s *service) getWatch(ctx context.Context, who principal.Principal, in *AtWatch) (Watch, error) {
	caller, err := s.inOrAll(ctx, who, "")
	if err != nil {
		return Watch{}, err
	}
	found, err := caller.Watches().Get(ctx, in.ID)
	return watchOf(found), err
}

func (s *service) watchEvents(ctx context.Context, who principal.Principal, in *AtWatch) (page list[watchEvent], err error) {
	caller, err := s.inOrAll(ctx, who, "")
	if err != nil {
		return page, err
	}
	events, err := caller.Watches().Events(ctx, in.ID)
	for _, event := range events {
		page.Items = append(page.Items, watchEvent{
			ID: event.ID, At: event.At, State: event.State, Summary: event.Summary, Value: event.Value,
			Delivery: cmp.Or(event.Delivery, "none"), Attempts: event.Attempts, DeliveryError: event.DeliveryError,
		})
	}
	return page, err
}
