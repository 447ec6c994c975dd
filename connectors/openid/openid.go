// Package openid signs a person in at an OpenID Connect provider, by the code flow with PKCE.
package openid

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
)

// Timeout is for one request to a provider.
const Timeout = 10 * time.Second

// ParseIssuer returns an issuer without a final slash, whether or not the provider's own spelling has
// one. It also takes the address of the discovery document.
func ParseIssuer(text string) (string, error) {
	issuer := strings.TrimRight(strings.TrimSpace(text), "/")
	issuer = strings.TrimRight(strings.TrimSuffix(issuer, "/.well-known/openid-configuration"), "/")
	if parsed, ok := secure(issuer); !ok || parsed.User != nil || strings.ContainsAny(issuer, "?#") {
		return "", fault.Invalid("the issuer must start with https://, unless its host is loopback, " +
			"and have no user or query")
	}
	return issuer, nil
}

func secure(address string) (*url.URL, bool) {
	parsed, err := url.Parse(address)
	return parsed, err == nil && parsed.Host != "" &&
		(parsed.Scheme == "https" || (parsed.Scheme == "http" && egress.IsLoopback(parsed.Hostname())))
}

// Client is Spanglass as a provider knows it.
type Client struct {
	Issuer, ID, Secret, RedirectURL string
	// Scopes are asked for besides openid and email, if the provider lists them.
	Scopes []string
	HTTP   *http.Client
}

// Provider is one whose endpoints are known.
type Provider struct {
	found *oidc.Provider
	oauth oauth2.Config
	http  *http.Client
}

// Discover reads the provider's description of itself.
func (c Client) Discover(ctx context.Context) (*Provider, error) {
	ctx = oidc.ClientContext(ctx, c.HTTP)
	found, err := oidc.NewProvider(ctx, c.Issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		if mismatch.Discovered != c.Issuer+"/" {
			return nil, fault.New(fault.Upstream, "the identity provider calls its issuer %.200q", mismatch.Discovered).
				WithHint("Use that. For Microsoft Entra, it is the URL with your tenant's id, and not common.")
		}
		found, err = oidc.NewProvider(ctx, mismatch.Discovered)
	}
	if err != nil {
		return nil, failed("the issuer has no readable /.well-known/openid-configuration", err)
	}
	if _, ok := secure(found.Endpoint().AuthURL); !ok {
		return nil, fault.New(fault.Upstream, "the identity provider's sign-in page is not https")
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	_ = found.Claims(&offered) // a list that cannot be read offers nothing more
	scopes := []string{oidc.ScopeOpenID, "email"}
	for _, scope := range c.Scopes {
		if slices.Contains(offered.Scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return &Provider{found: found, http: c.HTTP, oauth: oauth2.Config{
		ClientID: c.ID, ClientSecret: c.Secret, RedirectURL: c.RedirectURL, Scopes: scopes, Endpoint: found.Endpoint(),
	}}, nil
}

// failed keeps the library's text, which may hold a whole reply, for the log.
func failed(what string, cause error) error {
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		return known
	}
	return fault.New(fault.Upstream, "%s", what).WithCause(cause)
}

// Challenge ties a provider's answer to the browser that was sent there.
type Challenge struct {
	State, Nonce, Verifier string
}

// NewChallenge returns one for a single visit.
func NewChallenge() Challenge {
	return Challenge{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

// Address is where the browser goes to sign in.
func (p *Provider) Address(challenge Challenge) string {
	return p.oauth.AuthCodeURL(challenge.State, oidc.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier))
}

// Identify exchanges the code that the browser came back with. Unless the ID token has all of the wanted
// claims, it also asks the userinfo endpoint, where some providers keep them.
func (p *Provider) Identify(ctx context.Context, challenge Challenge, code string, wanted ...string) (Claims, error) {
	ctx = oidc.ClientContext(ctx, p.http)
	tokens, err := p.oauth.Exchange(ctx, code, oauth2.VerifierOption(challenge.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its description may repeat what we sent, the client secret included.
		return Claims{}, fault.New(fault.Upstream, "the token endpoint answered HTTP %d, error %.30q",
			refusal.Response.StatusCode, refusal.ErrorCode).WithHint("The client id or secret may be wrong.")
	} else if err != nil {
		return Claims{}, failed("the token endpoint's reply cannot be read", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	id, err := p.found.Verifier(&oidc.Config{ClientID: p.oauth.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Claims{}, failed("the ID token has expired, or has the wrong signature, issuer or audience", err)
	}
	claims := Claims{Subject: id.Subject}
	if id.Nonce != challenge.Nonce || id.Subject == "" || id.Claims(&claims.token) != nil {
		return Claims{}, fault.New(fault.Upstream, "the ID token has the wrong nonce, or no subject")
	}
	if claims.token.hasAll(wanted) || p.found.UserInfoEndpoint() == "" {
		return claims, nil
	}
	info, err := p.found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return Claims{}, failed("the userinfo endpoint's reply cannot be read", err)
	}
	if info.Subject != id.Subject || info.Claims(&claims.info) != nil {
		return Claims{}, fault.New(fault.Upstream, "userinfo describes another subject than the ID token")
	}
	return claims, nil
}
