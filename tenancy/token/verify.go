package token

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
)

const cachedTokens = 50_000

// Rejection says why a presented credential is no good. Any other error means that it could not be checked.
type Rejection struct {
	Reason string
	// Unknown is true if it is nobody's, as a guess would be.
	Unknown bool
	// Holder is whose it is, if that is certain. It is for the audit log, and gives no rights.
	Holder *principal.Principal
}

func (r *Rejection) Error() string { return r.Reason }

// Verifier turns a presented token into its principal, from memory when it can.
type Verifier struct {
	now   func() time.Time
	cache *db.Cache[credential]
}

type credential struct {
	principal principal.Principal
	expiresAt *time.Time
	rejection *Rejection
}

// NewVerifier returns a verifier that follows the database's announcements.
func NewVerifier(database *db.DB, now func() time.Time) *Verifier {
	load := func(ctx context.Context, key string, _ *credential) (*credential, error) {
		return lookUp(ctx, database, key)
	}
	return &Verifier{now: now, cache: db.NewCache(database, db.TokenChanged, cachedTokens, load)}
}

// A Key is what a token is looked up by. It is empty for a text that cannot be one.
type Key string

// KeyOf returns the key of a presented text.
func KeyOf(text string) Key {
	if !WellFormed(Prefix, text) {
		return ""
	}
	return KeyOfHash(Hash(text))
}

// KeyOfHash is for the hash that a genuine access token names.
func KeyOfHash(hash []byte) Key { return Key(cacheKey(hash)) }

// cacheKey spells a hash as the trigger's announcement does.
func cacheKey(hash []byte) string { return `\x` + hex.EncodeToString(hash) }

// Verify returns the principal of a live token.
func (v *Verifier) Verify(ctx context.Context, key Key) (principal.Principal, error) {
	if key == "" {
		return principal.Principal{}, &Rejection{
			Reason:  "this is not a whole Spanglass token; check that it was copied completely",
			Unknown: true,
		}
	}
	found, err := v.cache.Get(ctx, string(key))
	switch {
	case err != nil:
		return principal.Principal{}, err
	case found.rejection != nil:
		return principal.Principal{}, found.rejection
	case found.expiresAt != nil && !v.now().Before(*found.expiresAt):
		reason := "the token expired at " + found.expiresAt.UTC().Format(time.RFC3339)
		return principal.Principal{}, &Rejection{Reason: reason, Holder: &found.principal}
	}
	return found.principal, nil
}

// NeedsLookUp reports whether Verify would have to ask Postgres.
func (v *Verifier) NeedsLookUp(key Key) bool { return key != "" && !v.cache.Has(string(key)) }

func lookUp(ctx context.Context, database *db.DB, key string) (*credential, error) {
	hash, err := hex.DecodeString(strings.TrimPrefix(key, `\x`))
	if err != nil {
		return nil, err
	}
	var row queries.Token
	var own *principal.Team
	var understood bool
	err = database.Presenting(ctx, hash, func(q *queries.Queries) (err error) {
		if row, err = q.GetPresentedToken(ctx, hash); err != nil {
			return err
		}
		var id *uuid.UUID
		if id, understood = team.Named(row.Restrictions); id == nil {
			return nil
		}
		if err := q.EnterOrg(ctx, row.OrgID); err != nil {
			return err
		}
		own, err = team.ReadActor(ctx, q, row.OrgID, id)
		return err
	})
	if db.IsMissing(err) {
		return nil, &Rejection{Reason: "this server does not know the token", Unknown: true}
	}
	if err != nil {
		return nil, err
	}
	found := &credential{expiresAt: row.ExpiresAt, principal: principal.Principal{
		Org: row.OrgID, Kind: principal.Token, ID: row.ID, Name: row.Name, Scopes: scopesOf(row), Instances: row.InstanceIDS,
		Chosen: row.DefaultInstanceID,
	}.As(own)}
	switch {
	case row.RevokedAt != nil:
		found.rejection = &Rejection{Reason: "the token has been revoked"}
	case !understood:
		found.rejection = &Rejection{Reason: "the token has a restriction that this release cannot enforce"}
	}
	if found.rejection != nil {
		found.rejection.Holder = &found.principal
	}
	return found, nil
}

// AsRejection returns the Rejection in err, if it is one.
func AsRejection(err error) (*Rejection, bool) { return errors.AsType[*Rejection](err) }
