package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/tunnel"
)

// Tunnel describes a tunnel. It is exported for huma, which describes only exported embedded types.
type Tunnel struct {
	ID          uuid.UUID      `json:"id"`
	Name        string         `json:"name"`
	Connected   bool           `json:"connected"`
	LastContact *time.Time     `json:"last_contact" doc:"When any client was last heard; null if none ever was"`
	Clients     []tunnelClient `json:"clients" nullable:"false" doc:"Those that are connected, then those that were lately"`
	UsedBy      []string       `json:"used_by" nullable:"false" doc:"The datasources, destinations and watches that go through it"`
	CreatedAt   time.Time      `json:"created_at"`
}

// tunnelClient has a name of its own in the API's description.
type tunnelClient tunnel.Client

func (t Tunnel) key() string { return strings.ToLower(t.Name) }

func tunnelOf(stored tunnel.Tunnel) Tunnel {
	shown := Tunnel{
		ID: stored.ID, Name: stored.Name, Connected: len(stored.Connected()) > 0, LastContact: stored.LastContact(),
		UsedBy: stored.UsedBy, CreatedAt: stored.CreatedAt,
	}
	for _, client := range stored.Clients {
		shown.Clients = append(shown.Clients, tunnelClient(client))
	}
	return shown
}

type issuedTunnel struct {
	Tunnel
	Token string `json:"token" doc:"For SPANGLASS_TUNNEL_TOKEN. It is never shown again"`
}

func issuedTunnelOf(made tunnel.Issued, err error) (issuedTunnel, error) {
	return issuedTunnel{tunnelOf(made.Tunnel), made.Token}, err
}

type newTunnel struct {
	Name string `json:"name" example:"office"`
}

// AtTunnel is the part of a request that names a tunnel.
type AtTunnel struct {
	InOrg
	Tunnel string `path:"tunnel" doc:"The tunnel's name or id"`
}

func (s *service) addTunnels() {
	answer(s, route{"GET /tunnels", "list-tunnels", "List the tunnels, with their clients", 0},
		func(ctx context.Context, who principal.Principal, in *listRequest) (list[Tunnel], error) {
			all, err := s.Tunnels.List(ctx, who)
			if err != nil {
				return list[Tunnel]{}, err
			}
			return pageOf(all, tunnelOf, in.Paging)
		})
	answer(s, route{"POST /tunnels", "create-tunnel", "Make a tunnel and its token", http.StatusCreated},
		func(ctx context.Context, who principal.Principal, in *struct {
			InOrg
			Body newTunnel
		}) (issuedTunnel, error) {
			return issuedTunnelOf(s.Tunnels.Create(ctx, who, in.Body.Name))
		})
	answer(s, route{"GET /tunnels/{tunnel}", "get-tunnel", "Read a tunnel, with its clients", 0},
		func(ctx context.Context, who principal.Principal, in *AtTunnel) (Tunnel, error) {
			found, err := s.Tunnels.Get(ctx, who, in.Tunnel)
			return tunnelOf(found), err
		})
	answer(s, route{"POST /tunnels/{tunnel}/rotate", "rotate-tunnel", "Replace its token, and cut off its clients", 0},
		func(ctx context.Context, who principal.Principal, in *AtTunnel) (issuedTunnel, error) {
			return issuedTunnelOf(s.Tunnels.Rotate(ctx, who, in.Tunnel))
		})
	perform(s, route{"DELETE /tunnels/{tunnel}", "remove-tunnel", "Remove a tunnel, and cut off its clients", 0},
		func(ctx context.Context, who principal.Principal, in *AtTunnel) error {
			_, err := s.Tunnels.Remove(ctx, who, in.Tunnel)
			return err
		})
}
