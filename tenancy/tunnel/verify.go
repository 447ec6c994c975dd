package tunnel

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/google/uuid"

	"example.com/spanglass/internal/tunnelwire"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/tenancy/tunnel/via"
)

const cachedTokens = 50_000

// actor is the kind under which a tunnel's connections are in the audit log. It holds no scope.
const actor principal.Kind = "tunnel"

// Holder is the tunnel whose token a client presented.
type Holder struct {
	via.Tunnel
	Org     uuid.UUID
	OrgSlug string
	// Key stands for the token, to check later that it still holds.
	Key  token.Key
	hash []byte
}

// Actor is the tunnel as the audit log has it.
func (h *Holder) Actor() principal.Principal {
	return principal.Principal{Org: h.Org, Kind: actor, ID: h.ID, Name: "tunnel " + h.Name}
}

// Verifier turns a tunnel's token into its holder, from memory when it can.
type Verifier struct{ cache *db.Cache[Holder] }

// NewVerifier returns a verifier that follows the database's announcements.
func NewVerifier(database *db.DB) *Verifier {
	load := func(ctx context.Context, key string, _ *Holder) (*Holder, error) {
		return lookUp(ctx, database, token.Key(key))
	}
	return &Verifier{db.NewCache(database, db.TunnelChanged, cachedTokens, load)}
}

// KeyOf returns the key of a presented text, which is empty if that cannot be a tunnel's token.
func KeyOf(text string) token.Key {
	if !token.WellFormed(tunnelwire.TokenPrefix, text) {
		return ""
	}
	return token.KeyOfHash(token.Hash(text))
}

// Verify returns the holder of a live token. A token that is no good gives a *token.Rejection.
func (v *Verifier) Verify(ctx context.Context, key token.Key) (*Holder, error) {
	if key == "" {
		return nil, &token.Rejection{
			Reason: "this is not a whole token of a tunnel; check that it was copied completely", Unknown: true,
		}
	}
	return v.cache.Get(ctx, string(key))
}

// NeedsLookUp reports whether Verify would have to ask Postgres.
func (v *Verifier) NeedsLookUp(key token.Key) bool { return key != "" && !v.cache.Has(string(key)) }

func lookUp(ctx context.Context, database *db.DB, key token.Key) (*Holder, error) {
	hash, err := hex.DecodeString(strings.TrimPrefix(string(key), `\x`))
	if err != nil {
		return nil, err
	}
	var row queries.GetPresentedTunnelRow
	err = database.Presenting(ctx, hash, func(q *queries.Queries) (err error) {
		row, err = q.GetPresentedTunnel(ctx, hash)
		return err
	})
	if db.IsMissing(err) {
		return nil, unknownToken()
	}
	if err != nil {
		return nil, err
	}
	return &Holder{Tunnel: via.Of(&row.ID, row.Name), Org: row.OrgID, OrgSlug: row.Slug, Key: key, hash: hash}, nil
}

func unknownToken() error {
	return &token.Rejection{
		Reason: "no tunnel has this token; it may have been rotated, or its tunnel removed", Unknown: true,
	}
}
