package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"example.com/spanglass/connectors/openid"
	"example.com/spanglass/tenancy/person"
)

// OIDC names the operator's OpenID Connect provider. The zero value means none.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Name is what the button calls it.
	Name string
}

// Provider signs people in through OpenID Connect. It is the operator's own, so it is not behind the egress guard.
type Provider struct {
	name   string
	client openid.Client
	// Discovery waits for the first sign-in, so that a provider that is down cannot keep the server from starting.
	discovered atomic.Pointer[openid.Provider]
}

// NewProvider checks the settings, and returns nil if there are none.
func NewProvider(settings OIDC, public *url.URL) (*Provider, error) {
	if settings == (OIDC{}) {
		return nil, nil
	}
	clientID := strings.TrimSpace(settings.ClientID)
	if strings.TrimSpace(settings.Issuer) == "" || clientID == "" {
		return nil, errors.New("single sign-on needs both SPANGLASS_OIDC_ISSUER and SPANGLASS_OIDC_CLIENT_ID")
	}
	issuer, err := openid.ParseIssuer(settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("SPANGLASS_OIDC_ISSUER: %w; it is %q", err, settings.Issuer)
	}
	return &Provider{name: cmp.Or(settings.Name, "single sign-on"), client: openid.Client{
		Issuer: issuer, ID: clientID, Secret: strings.TrimSpace(settings.ClientSecret),
		RedirectURL: public.String() + CallbackPath, HTTP: &http.Client{Timeout: openid.Timeout},
	}}, nil
}

func (p *Provider) discover(ctx context.Context) (*openid.Provider, error) {
	if found := p.discovered.Load(); found != nil {
		return found, nil
	}
	found, err := p.client.Discover(ctx)
	if err == nil {
		p.discovered.Store(found)
	}
	return found, err
}

// identify exchanges the code that the browser came back with.
func (p *Provider) identify(ctx context.Context, challenge openid.Challenge, code string) (person.Identity, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return person.Identity{}, err
	}
	claims, err := found.Identify(ctx, challenge, code, "email", "email_verified")
	identity := person.Identity{Issuer: p.client.Issuer, Subject: claims.Subject}
	identity.Email, identity.EmailVerified = claims.Email()
	return identity, err
}
