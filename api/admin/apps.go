package admin

import (
	"context"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/principal"
)

type app struct {
	ID           uuid.UUID         `json:"id"`
	Name         string            `json:"name" doc:"What the app calls itself"`
	ClientID     string            `json:"client_id"`
	RedirectHost string            `json:"redirect_host" doc:"Where its authorization code was sent"`
	Email        string            `json:"email" doc:"The member who connected it"`
	Scopes       []principal.Scope `json:"scopes" nullable:"false"`
	Team         string            `json:"team,omitempty" doc:"The team that it acts as, if any"`
	CreatedAt    time.Time         `json:"created_at"`
	RenewedAt    time.Time         `json:"renewed_at" doc:"When it last got tokens, which an app in use does each hour"`
}

func (a app) key() string { return a.ID.String() }

func appOf(stored grant.Grant) app {
	return app{
		ID: stored.ID, Name: stored.ClientName, ClientID: stored.ClientID, RedirectHost: stored.RedirectHost, Email: stored.Email,
		Scopes: stored.Scopes, Team: stored.Team, CreatedAt: stored.CreatedAt, RenewedAt: stored.RenewedAt,
	}
}

type atApp struct {
	InOrg
	ID string `path:"id" doc:"The id that the list of apps gives"`
}

func (s *service) addApps() {
	answer(s, route{"GET /apps", "list-apps", "List the apps that members have connected", 0}, s.listApps)
	perform(s, route{"DELETE /apps/{id}", "disconnect-app", "End an app's access, on every replica", 0},
		func(ctx context.Context, who principal.Principal, in *atApp) error {
			_, err := s.Grants.Revoke(ctx, who, in.ID)
			return err
		})
}

func (s *service) listApps(ctx context.Context, who principal.Principal, in *listRequest) (list[app], error) {
	grants, err := s.Grants.List(ctx, who)
	if err != nil {
		return list[app]{}, err
	}
	return pageOf(grants, appOf, in.Paging)
}
