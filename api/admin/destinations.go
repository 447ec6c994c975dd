package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/principal"
)

// Destination describes a destination. It is exported for huma, which describes only exported embedded types.
type Destination struct {
	ID        uuid.UUID        `json:"id"`
	Name      string           `json:"name"`
	Kind      destination.Kind `json:"kind"`
	Default   bool             `json:"default" doc:"Whether it hears of the alerts that name no destination"`
	Tunnel    string           `json:"tunnel,omitempty" doc:"The tunnel that it is posted through, or (removed)"`
	CreatedAt time.Time        `json:"created_at"`
}

func (d Destination) key() string { return strings.ToLower(d.Name) }

func destinationOf(stored destination.Destination) Destination {
	return Destination{
		ID: stored.ID, Name: stored.Name, Kind: stored.Kind, Default: stored.Default,
		Tunnel: stored.Tunnel.Label(), CreatedAt: stored.CreatedAt,
	}
}

type savedDestination struct {
	Destination
	Secret string `json:"secret,omitempty" doc:"A signing secret that was just made, which is never shown again"`
}

// AtDestination is the part of a request that names a destination.
type AtDestination struct {
	InOrg
	Destination string `path:"destination" doc:"The destination's name or id"`
}

// destinationSettings has a name of its own in the API's description.
type destinationSettings destination.Settings

func (s *service) addDestinations() {
	answer(s, route{"GET /destinations", "list-destinations", "List the Slack channels and webhooks that hear of alerts", 0},
		func(ctx context.Context, who principal.Principal, in *listRequest) (list[Destination], error) {
			all, err := s.Destinations.List(ctx, who)
			if err != nil {
				return list[Destination]{}, err
			}
			return pageOf(all, destinationOf, in.Paging)
		})
	answer(s, route{"POST /destinations", "create-destination", "Add a destination", http.StatusCreated},
		func(ctx context.Context, who principal.Principal, in *struct {
			InOrg
			Body destinationSettings
		}) (savedDestination, error) {
			saved, err := s.Destinations.Create(ctx, who, destination.Settings(in.Body))
			return savedDestination{destinationOf(saved.Destination), saved.Secret}, err
		})
	answer(s, route{"GET /destinations/{destination}", "get-destination", "Read a destination", 0}, s.getDestination)
	answer(s, route{"PATCH /destinations/{destination}", "update-destination", "Change a destination", 0},
		func(ctx context.Context, who principal.Principal, in *struct {
			AtDestination
			Body destinationSettings
		}) (savedDestination, error) {
			saved, err := s.Destinations.Update(ctx, who, in.Destination, destination.Settings(in.Body))
			return savedDestination{destinationOf(saved.Destination), saved.Secret}, err
		})
	perform(s, route{"DELETE /destinations/{destination}", "delete-destination", "Remove a destination", 0},
		func(ctx context.Context, who principal.Principal, in *AtDestination) error {
			_, err := s.Destinations.Delete(ctx, who, in.Destination)
			return err
		})
	answer(s, route{"GET /destinations/{destination}/messages", "list-destination-messages", "List its latest 50 messages, newest first", 0},
		func(ctx context.Context, who principal.Principal, in *AtDestination) (list[destination.Message], error) {
			messages, err := s.Destinations.Messages(ctx, who, in.Destination)
			return list[destination.Message]{Items: messages}, err
		})
	perform(s, route{"POST /destinations/{destination}/test", "test-destination", "Queue a test message", http.StatusAccepted},
		func(ctx context.Context, who principal.Principal, in *AtDestination) error {
			return s.Destinations.SendTest(ctx, who, in.Destination)
		})
}

func (s *service) getDestination(ctx context.Context, who principal.Principal, in *AtDestination) (Destination, error) {
	all, err := s.Destinations.List(ctx, who)
	if err != nil {
		return Destination{}, err
	}
	found, err := all.Find(in.Destination)
	return destinationOf(found), err
}
