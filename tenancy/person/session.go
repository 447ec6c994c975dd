package person

import (
	"context"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/token"
)

const (
	sessionPrefix = "sgs_"
	// confinedPrefix is one that earlier releases refuse, as they would open the whole account.
	confinedPrefix = "sgn_"
	sessionLife    = 14 * 24 * time.Hour
)

// Session is a sign-in that has just succeeded.
type Session struct {
	Person Person
	// Secret is for the browser to present. Only its hash is stored.
	Secret    string
	ExpiresAt time.Time
	// Mark is for the browser to keep after the session, and to send as Client.Mark.
	Mark string
}

// startSession needs the person's lock, or a session could slip past a reset that is ending all of them.
func (s *Store) startSession(ctx context.Context, q *queries.Queries, row queries.Person) (Session, error) {
	session := Session{
		Person: fromRow(row), Secret: token.Mint(sessionPrefix), ExpiresAt: time.Now().Add(sessionLife), Mark: s.newMark(row),
	}
	return session, session.store(ctx, q, nil)
}

// startConfined starts a session that reaches one organisation. It has no mark, which would buy
// guesses at the account's password.
func startConfined(ctx context.Context, q *queries.Queries, who Person, org uuid.UUID) (Session, error) {
	who.Only = org
	session := Session{Person: who, Secret: token.Mint(confinedPrefix), ExpiresAt: time.Now().Add(sessionLife)}
	return session, session.store(ctx, q, &org)
}

func (s Session) store(ctx context.Context, q *queries.Queries, only *uuid.UUID) error {
	err := q.CreateSession(ctx, queries.CreateSessionParams{
		Hash: token.Hash(s.Secret), PersonID: s.Person.ID, ExpiresAt: s.ExpiresAt, OrgID: only,
	})
	if err != nil {
		return err
	}
	return q.SweepSessions(ctx)
}

// BySession returns whose session a secret is. It is never cached, so an ended session is over on every replica.
func (s *Store) BySession(ctx context.Context, secret string) (who Person, found bool, err error) {
	if !token.WellFormed(sessionPrefix, secret) && !token.WellFormed(confinedPrefix, secret) {
		return Person{}, false, nil
	}
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		row, err := q.GetSessionPerson(ctx, token.Hash(secret))
		if db.IsMissing(err) {
			return nil
		}
		who, found = fromRow(row.Person), err == nil
		who.session = string(token.Hash(secret))
		if row.OrgID != nil {
			who.Only = *row.OrgID
		}
		return err
	})
	return who, found, err
}

// EndSession ends the session of a secret, if there is one.
func (s *Store) EndSession(ctx context.Context, secret string) error {
	hash := token.Hash(secret)
	defer s.db.Announce(db.SessionChanged, sessionKey(hash))
	return s.db.Global(ctx, func(q *queries.Queries) error { return q.DeleteSession(ctx, hash) })
}

// EndSessions signs a person out of every browser. A confined session ends only those of its kind.
func (s *Store) EndSessions(ctx context.Context, who Person) error {
	return s.db.Global(ctx, func(q *queries.Queries) error {
		if who.IsConfined() {
			return q.DeleteOrgSessions(ctx, who.ID, who.Only)
		}
		return q.DeleteSessions(ctx, who.ID)
	})
}

// secure stores an account's new password or standing, and ends every way in that was given out before it.
func secure(ctx context.Context, q *queries.Queries, row queries.Person) error {
	if err := q.UpdatePerson(ctx, row.ID, row.Verified, row.PasswordHash); err != nil {
		return err
	}
	if err := q.DeleteLinks(ctx, row.ID); err != nil {
		return err
	}
	return q.DeleteSessions(ctx, row.ID)
}
