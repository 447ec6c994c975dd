package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// Token describes a token. It is exported for huma, which describes only exported embedded types.
type Token struct {
	ID         uuid.UUID         `json:"id"`
	Name       string            `json:"name"`
	State      string            `json:"state" doc:"live, expired or revoked"`
	Scopes     []principal.Scope `json:"scopes" nullable:"false"`
	Instances  *[]string         `json:"instances" doc:"The only instances that it may use, or null for all"`
	Team       string            `json:"team,omitempty" doc:"The team that limits it, if any"`
	CreatedAt  time.Time         `json:"created_at"`
	ExpiresAt  *time.Time        `json:"expires_at"`
	RevokedAt  *time.Time        `json:"revoked_at"`
	LastUsedAt *time.Time        `json:"last_used_at" doc:"May be a minute behind"`
}

func (t Token) key() string { return t.ID.String() }

func tokenOf(stored token.Token) Token {
	shown := Token{
		ID: stored.ID, Name: stored.Name, State: stored.State(time.Now()), Scopes: stored.Scopes, CreatedAt: stored.CreatedAt,
		ExpiresAt: stored.ExpiresAt, RevokedAt: stored.RevokedAt, LastUsedAt: stored.LastUsedAt, Team: stored.Team,
	}
	if stored.Instances != nil {
		shown.Instances = &stored.Instances
	}
	return shown
}

type newToken struct {
	Name      string  `json:"name"`
	Scopes    names   `json:"scopes,omitempty" doc:"By default telemetry:read, infra:read and code:run"`
	Instances names   `json:"instances,omitempty" doc:"Limits it to these, of which the first is its default"`
	Team      *string `json:"team,omitempty" doc:"Limits it to this team's telemetry"`
	Expires   string  `json:"expires,omitempty" example:"90d" doc:"A duration such as 30min, 90d or 6mo, or a date. By default it never expires"`
}

type createdToken struct {
	Token
	Text string `json:"token" doc:"The token itself, which is never shown again"`
}

type atToken struct {
	InOrg
	Token string `path:"token" doc:"The token's id, or the name of one that is not revoked"`
}

func (s *service) addTokens() {
	answer(s, route{"GET /tokens", "list-tokens", "List the tokens, the revoked ones too", 0}, s.listTokens)
	answer(s, route{"POST /tokens", "create-token", "Make a token, and show it once", http.StatusCreated}, s.createToken)
	answer(s, route{"GET /tokens/{token}", "get-token", "Read what a token may do", 0},
		func(ctx context.Context, who principal.Principal, in *atToken) (Token, error) {
			found, err := s.findToken(ctx, who, in.Token)
			return tokenOf(found), err
		})
	perform(s, route{"DELETE /tokens/{token}", "revoke-token", "End a token, on every replica", 0}, s.revokeToken)
}

func (s *service) listTokens(ctx context.Context, who principal.Principal, in *listRequest) (list[Token], error) {
	tokens, err := s.Tokens.List(ctx, who.Org)
	if err != nil {
		return list[Token]{}, err
	}
	return pageOf(tokens, tokenOf, in.Paging)
}

func (s *service) createToken(ctx context.Context, who principal.Principal, in *struct {
	InOrg
	Body newToken
}) (createdToken, error) {
	spec, err := in.Body.spec()
	if err != nil {
		return createdToken{}, err
	}
	text, created, err := s.Tokens.Create(ctx, who, spec)
	return createdToken{tokenOf(created), text}, err
}

func (n newToken) spec() (spec token.Spec, err error) {
	spec = token.Spec{Name: n.Name, Instances: n.Instances}
	if n.Instances != nil && len(n.Instances) == 0 {
		// Taking this for all of them would grant more than was asked.
		return spec, fault.Invalid("the list of instances is empty").WithHint("Leave it out to allow every instance.")
	}
	if n.Scopes != nil {
		if spec.Scopes, err = principal.ParseScopes(n.Scopes); err != nil {
			return spec, err
		}
	}
	if spec.Team, err = token.ParseTeam(n.Team); err != nil {
		return spec, err
	}
	spec.ExpiresAt, err = token.ParseExpiry(n.Expires, time.Now())
	return spec, err
}

func (s *service) findToken(ctx context.Context, who principal.Principal, idOrName string) (token.Token, error) {
	tokens, err := s.Tokens.List(ctx, who.Org)
	if err != nil {
		return token.Token{}, err
	}
	at := slices.IndexFunc(tokens, func(one token.Token) bool {
		return strings.EqualFold(one.ID.String(), idOrName) || (one.Name == idOrName && one.RevokedAt == nil)
	})
	if at < 0 {
		return token.Token{}, fault.New(fault.NotFound, "there is no token with the id or name %.100q", idOrName)
	}
	return tokens[at], nil
}

func (s *service) revokeToken(ctx context.Context, who principal.Principal, in *atToken) error {
	found, err := s.findToken(ctx, who, in.Token)
	// The name of one that is already revoked may be another's by now.
	if err != nil || found.RevokedAt != nil {
		return err
	}
	return s.Tokens.Revoke(ctx, who, found.Name)
}
