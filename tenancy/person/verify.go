package person

import (
	"context"
	"encoding/hex"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

// cachedMembers is far more than the people who run calls from the console at one time.
const cachedMembers = 10_000

// Verifier tells work that a console page started whether its member is still signed in and in
// their role and team, from memory when it can. A page itself always asks Postgres.
type Verifier struct {
	db *db.DB
	// expiries are those of sessions.
	expiries  *db.Cache[time.Time]
	standings *db.Cache[Standing]
}

// NewVerifier returns a verifier that follows the database's announcements.
func NewVerifier(database *db.DB) *Verifier {
	v := &Verifier{db: database}
	v.expiries = db.NewCache(database, db.SessionChanged, cachedMembers, v.loadExpiry)
	v.standings = db.NewCache(database, db.MemberChanged, cachedMembers, v.loadStanding)
	return v
}

// Verify returns principal.Ended unless the session of a secret and the membership still stand.
func (v *Verifier) Verify(ctx context.Context, secret string, was Membership) error {
	expiry, err := v.expiries.Get(ctx, sessionKey(token.Hash(secret)))
	if db.IsMissing(err) || (err == nil && !time.Now().Before(*expiry)) {
		return principal.Ended("the session has ended")
	} else if err != nil {
		return err
	}
	key := memberKey(was.Org.ID, was.Person.ID)
	now, err := v.standings.Get(ctx, key)
	if err == nil && now.lost(was) != nil {
		// The page may have seen a promotion whose announcement is still on its way.
		v.db.Announce(db.MemberChanged, key)
		now, err = v.standings.Get(ctx, key)
	}
	switch {
	case db.IsMissing(err):
		return principal.Ended("the member has been removed")
	case err != nil:
		return err
	}
	return now.lost(was)
}

// lost returns principal.Ended if the member could do more as they were.
func (s Standing) lost(was Membership) error {
	acting := was.Principal().TeamID()
	switch {
	case !s.Role.AtLeast(was.Role):
		return principal.Ended("the member's role has been lowered")
	case acting != nil && *acting == uuid.Nil:
		return nil // with no team, they had nothing to lose
	case !s.MayActAs(acting):
		return principal.Ended("the member's teams have changed")
	}
	return nil
}

// sessionKey and memberKey spell a row as its trigger's announcement does.
func sessionKey(hash []byte) string { return `\x` + hex.EncodeToString(hash) }

func memberKey(org, person uuid.UUID) string { return org.String() + "/" + person.String() }

func (v *Verifier) loadExpiry(ctx context.Context, key string, _ *time.Time) (*time.Time, error) {
	hash, err := hex.DecodeString(strings.TrimPrefix(key, `\x`))
	if err != nil {
		return nil, err
	}
	var expiry time.Time
	err = v.db.Global(ctx, func(q *queries.Queries) (err error) {
		expiry, err = q.GetSessionExpiry(ctx, hash)
		return err
	})
	return &expiry, err
}

func (v *Verifier) loadStanding(ctx context.Context, key string, _ *Standing) (*Standing, error) {
	orgText, personText, _ := strings.Cut(key, "/")
	org, person := uuid.MustParse(orgText), uuid.MustParse(personText)
	var row queries.GetStandingRow
	err := v.db.InOrg(ctx, org, func(q *queries.Queries) (err error) {
		row, err = q.GetStanding(ctx, org, person)
		return err
	})
	return &Standing{Role(row.Role), row.TeamIDS}, err
}
