package oauth

import (
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/tenancy/accesstoken"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/signing"
	"example.com/spanglass/tenancy/token"
)

var verifierForm = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope"`
}

// token ignores a scope parameter. An access token holds no rights to narrow, and the reply says what it can do.
func (e *endpoints) token(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(r)
	if err != nil {
		return err
	}
	presented, err := presentedIn(form)
	if err != nil {
		return err
	}
	caller, err := e.callerOf(r, form)
	if err != nil {
		return err
	}
	done, err := e.awaitTurn(r, presented)
	if err != nil {
		return err
	}
	defer done()

	// The key comes first: once the credential is spent, nothing more may fail.
	signer, err := e.Stores.SigningKeys.Current(r.Context())
	if err != nil {
		return err
	}
	renewal, err := e.renew(r.Context(), caller, form, presented)
	if err != nil {
		return err
	}
	who := renewal.Principal
	credential := accesstoken.CredentialOf(who, e.Stores.Keys)
	if who.Kind == principal.Token {
		credential.Hash = token.Hash(presented)
	}
	signed, err := e.Access.Sign(signer, credential, renewal.Resource)
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, tokenReply{
		AccessToken: signed, TokenType: "Bearer", ExpiresIn: int(signing.TokenLife.Seconds()),
		RefreshToken: renewal.RefreshToken, Scope: strings.Join(principal.ScopeNames(who.Scopes), " "),
	})
	return nil
}

// presentedIn returns the code or refresh token of a request that has all that its grant type needs.
func presentedIn(form url.Values) (string, error) {
	var name string
	switch kind := form.Get("grant_type"); kind {
	case "refresh_token":
		name = "refresh_token"
	case "authorization_code":
		name = "code"
		if !verifierForm.MatchString(form.Get("code_verifier")) {
			// RFC 7636 has this code for every verifier that cannot be right.
			return "", refuse("invalid_grant", "the code_verifier must be 43 to 128 letters, digits or any of -._~")
		}
	case "":
		return "", refuse("invalid_request", "the grant_type is missing")
	default:
		return "", refuse("unsupported_grant_type", "the grant_type %.40q is neither authorization_code nor refresh_token", kind)
	}
	presented := egress.BareToken(form.Get(name))
	if presented == "" {
		return "", refuse("invalid_request", "the %s is missing", name)
	}
	return presented, nil
}

func (e *endpoints) callerOf(r *http.Request, form url.Values) (grant.Caller, error) {
	caller := grant.Caller{ClientID: form.Get("client_id"), Secret: form.Get("client_secret")}
	if id, secret, ok := r.BasicAuth(); ok {
		// RFC 6749 has both escaped. The ids that escaping changes are URLs, and the secrets have no such characters.
		unescaped, err := url.QueryUnescape(id)
		if err != nil || (caller.ClientID != "" && caller.ClientID != unescaped) {
			return caller, refuse("invalid_request", "the Authorization header and the client_id do not name one client")
		}
		caller.ClientID, caller.Secret = unescaped, secret
	}
	if form.Get("resource") != "" {
		resource, err := accesstoken.ParseResource(e.PublicURL, form["resource"])
		if err != nil {
			return caller, refuse("invalid_target", "%v", err)
		}
		caller.Resource = &resource
	}
	return caller, nil
}

// awaitTurn paces a good credential by itself, and not by its address, which the users of a hosted client share.
func (e *endpoints) awaitTurn(r *http.Request, presented string) (done func(), err error) {
	if !e.credentials.Allow(sha256.Sum256([]byte(grant.Family(presented)))) {
		return nil, slowDown("this credential is presented too often; an access token lasts for an hour", time.Second)
	}
	return e.guesses.AwaitTurn(r)
}

func (e *endpoints) renew(ctx context.Context, caller grant.Caller, form url.Values, presented string) (grant.Renewal, error) {
	switch {
	case form.Get("grant_type") == "authorization_code":
		code := grant.Code{Text: presented, Verifier: form.Get("code_verifier"), RedirectURI: form.Get("redirect_uri")}
		return e.Stores.Grants.Redeem(ctx, caller, code)
	case strings.HasPrefix(presented, grant.Prefix):
		return e.Stores.Grants.Refresh(ctx, caller, presented, e.RefreshGrace)
	}
	// A token that an admin made belongs to no client, and does not rotate.
	who, err := e.Tokens.Verify(ctx, token.KeyOf(presented))
	if err != nil || caller.Resource == nil {
		return grant.Renewal{Principal: who}, err
	}
	own, err := e.Tenants.Open(ctx, who)
	if err == nil && !caller.Resource.IsOpenTo(own.Org().Slug) {
		err = refuse("invalid_target", "this token belongs to another organisation than the resource names")
	}
	return grant.Renewal{Principal: who, Resource: *caller.Resource}, err
}
