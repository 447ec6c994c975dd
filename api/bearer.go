package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/api/oauth"
	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/accesstoken"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/grant"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/secret"
	"example.com/spanglass/tenancy/token"
)

type bearerCheck struct {
	public   *url.URL
	tokens   *token.Verifier
	grants   *grant.Verifier
	access   *accesstoken.Authority
	tenants  *access.Directory
	keys     *secret.Keyring
	audit    *audit.Queue
	throttle *throttle
	log      *slog.Logger
}

func newBearerCheck(config Config) *bearerCheck {
	return &bearerCheck{
		public: config.PublicURL, tokens: config.Tokens, access: config.OAuth.Access, tenants: config.Tenants,
		grants: config.Grants, keys: config.OAuth.Stores.Keys, audit: config.Audit,
		throttle: newThrottle(), log: config.Log,
	}
}

// require puts the principal of the request's token in its context. A route's {org} must be the token's.
func (b *bearerCheck) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			b.challenge(w, r, "", "send a token in the header Authorization: Bearer TOKEN")
			return
		}
		shown := &presented{text: egress.BareToken(text)}
		who, err := b.verify(r, shown)
		if err != nil {
			b.record(r, shown, err)
			b.reject(w, r, err)
			return
		}
		if slug := chi.URLParam(r, "org"); slug != "" {
			own, err := b.tenants.Open(r.Context(), who)
			if err != nil {
				b.reject(w, r, err)
				return
			}
			if !strings.EqualFold(slug, own.Org().Slug) {
				const reason = "this token belongs to another organisation than the URL names"
				b.audit.AddRejection(who, endpointOf(r), reason)
				writeError(w, http.StatusForbidden, "wrong_organisation", reason)
				return
			}
		}
		ctx := principal.WithCheck(r.Context(), func(ctx context.Context) error {
			return b.recheck(ctx, shown, who)
		})
		if ctx, err = b.tenants.Tether(ctx, who); err != nil {
			b.reject(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(principal.NewContext(ctx, who)))
	})
}

// presented is the bearer of a request.
type presented struct {
	text string
	key  token.Key
	// signed is what the text says, if it is an access token that this server signed.
	signed accesstoken.Token
}

func (p *presented) isSigned() bool { return p.signed.Credential.Kind != "" }

func (b *bearerCheck) verify(r *http.Request, shown *presented) (who principal.Principal, err error) {
	if strings.HasPrefix(shown.text, grant.Prefix) {
		return who, &token.Rejection{Reason: "this is a grant's refresh token; exchange it at /oauth/token"}
	}
	if strings.HasPrefix(shown.text, tunnelwire.TokenPrefix) {
		return who, &token.Rejection{Reason: "this is a tunnel's token, which is only for spanglass-tunnel"}
	}
	isAccessToken := accesstoken.Resembles(shown.text)
	shown.key = token.KeyOf(shown.text)
	if b.tokens.NeedsLookUp(shown.key) || (isAccessToken && !b.access.IsChecked(shown.text)) {
		done, err := b.throttle.AwaitTurn(r)
		if err != nil {
			return who, err
		}
		defer done()
	}
	if isAccessToken {
		if shown.signed, err = b.access.Read(r.Context(), shown.text); err != nil {
			return who, err
		}
		audience := shown.signed.Resource
		if here, isMCP := accesstoken.ResourceAt(r.URL.Path); !isMCP || !audience.Covers(here) {
			return who, &token.Rejection{Reason: "the access token's audience is " + audience.URL(b.public)}
		}
	}
	return b.principalOf(r.Context(), shown)
}

// principalOf returns what the token or grant behind a bearer may do now.
func (b *bearerCheck) principalOf(ctx context.Context, shown *presented) (principal.Principal, error) {
	switch named := shown.signed.Credential; {
	case !shown.isSigned():
		return b.tokens.Verify(ctx, shown.key)
	case named.Kind == principal.Grant:
		return b.grants.Verify(ctx, named.Org, named.ID)
	default:
		return b.tokens.Verify(ctx, token.KeyOfHash(named.Hash))
	}
}

// recheck is for a request that is under way. An access token's hour may run out meanwhile: that
// says nothing of its token or grant, and would fail a client's calls at random.
func (b *bearerCheck) recheck(ctx context.Context, shown *presented, was principal.Principal) error {
	now, err := b.principalOf(ctx, shown)
	if err == nil && shown.isSigned() {
		err = b.access.CheckKey(ctx, shown.signed)
	}
	if rejection, isBad := token.AsRejection(err); isBad {
		return principal.Ended(rejection.Reason)
	} else if err != nil {
		return err
	}
	for _, scope := range was.Scopes {
		if !now.Has(scope) {
			return principal.Ended("the credential has lost the scope " + string(scope))
		}
	}
	return nil
}

// record tells an organisation that one of its credentials was rejected. A guess belongs to none.
func (b *bearerCheck) record(r *http.Request, shown *presented, err error) {
	rejection, isBad := token.AsRejection(err)
	switch {
	case isBad && rejection.Holder != nil:
		b.audit.AddRejection(*rejection.Holder, endpointOf(r), rejection.Reason)
	case isBad && shown.isSigned():
		b.audit.AddRejection(shown.signed.Credential.Holder(b.keys), endpointOf(r), rejection.Reason)
	}
}

func endpointOf(r *http.Request) string {
	if _, isMCP := accesstoken.ResourceAt(r.URL.Path); isMCP {
		return "mcp"
	}
	return "rest"
}

// reject tells a bad token from a database that is away: a 401 would make a client discard a good token.
func (b *bearerCheck) reject(w http.ResponseWriter, r *http.Request, err error) {
	rejection, isBad := token.AsRejection(err)
	switch {
	case !isBad:
		if r.Context().Err() == nil {
			b.log.Error("cannot check a token", "error", err)
		}
		w.Header().Set("Retry-After", "1")
		writeError(w, http.StatusServiceUnavailable, "temporarily_unavailable", "Spanglass cannot check the token just now; try again")
	case rejection.Unknown && !b.throttle.CountFailure(r):
		w.Header().Set("Retry-After", "10")
		writeError(w, http.StatusTooManyRequests, "too_many_failures", "too many bad tokens have come from this address; "+rejection.Reason)
	default:
		b.challenge(w, r, "invalid_token", rejection.Reason)
	}
}

// challenge gives no error code in its header to a request that had no token, as RFC 6750 asks.
func (b *bearerCheck) challenge(w http.ResponseWriter, r *http.Request, code, description string) {
	header := `Bearer realm="spanglass", ` + oauth.ChallengeParameters(b.public, r)
	if code != "" {
		header += `, error="` + code + `"`
	} else {
		code = "unauthorized"
	}
	w.Header().Set("WWW-Authenticate", header)
	writeError(w, http.StatusUnauthorized, code, description)
}
