package person

import (
	"context"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
)

// Identity is what the identity provider says of whoever has just signed in there.
type Identity struct {
	Issuer, Subject string
	Email           string
	EmailVerified   bool
}

// address returns the identity's address only if the provider vouches for it.
func (i Identity) address() (string, error) {
	if i.Email == "" || !i.EmailVerified {
		return "", fault.New(fault.Forbidden, "the identity provider has not verified your email address").
			WithHint("Verify it there, and try again.")
	}
	return ParseEmail(i.Email)
}

// SignInAs starts a session for an identity. One that is new is linked to the account of its address if both sides
// have verified that. An address without an account gets one if sign-up allows it, or if offer, which may be the
// zero value, invites it.
func (s *Store) SignInAs(ctx context.Context, identity Identity, offer Offer) (session Session, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.GetPersonByIdentity(ctx, identity.Issuer, identity.Subject)
		if db.IsMissing(err) {
			account, err = s.linkByAddress(ctx, q, identity, offer)
		}
		if err != nil {
			return err
		}
		if account, err = q.LockPerson(ctx, account.ID); err != nil {
			return err
		}
		if _, err := q.GetPersonByIdentity(ctx, identity.Issuer, identity.Subject); db.IsMissing(err) {
			return fault.New(fault.Conflict, "this account has just been reset").WithHint("Sign in again.")
		} else if err != nil {
			return err
		}
		session, err = s.startSession(ctx, q, account)
		return err
	})
	return session, err
}

func (s *Store) linkByAddress(ctx context.Context, q *queries.Queries, identity Identity, offer Offer) (queries.Person, error) {
	email, err := identity.address()
	if err != nil {
		return queries.Person{}, err
	}
	var account queries.Person
	if s.signUp.Allowed() || offer.Email == email {
		account, err = findOrVouch(ctx, q, email)
	} else {
		account, err = q.GetPersonByEmail(ctx, email)
	}
	switch {
	case db.IsMissing(err):
		return account, fault.New(fault.Forbidden, "%s has no account here, and sign-up is closed", email).
			WithHint("Ask an admin of your organisation for an invitation to that address.")
	case err != nil:
		return account, err
	case !account.Verified:
		// Whoever made the account may be waiting for the address's owner to move into it.
		return account, fault.New(fault.Conflict, "%s has an account with a password, and its address is not verified", email).
			WithHint("If you made it, sign in with the password and connect single sign-on on your account page. " +
				"If you did not, ask whoever runs this server for a reset link.")
	}
	return account, addIdentity(ctx, q, identity, account)
}

// Connect links an identity to the signed-in person, who so proves both the account and its address. It replaces
// their sessions with the one returned.
func (s *Store) Connect(ctx context.Context, who Person, identity Identity) (session Session, err error) {
	if err := who.requireAccount(); err != nil {
		return Session{}, err
	}
	email, err := identity.address()
	if err != nil {
		return Session{}, err
	}
	if email != who.Email {
		return Session{}, fault.New(fault.Forbidden, "the identity provider knows you as %s, and this account is %s", email, who.Email)
	}
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.LockPerson(ctx, who.ID)
		if err != nil {
			return err
		}
		if err := addIdentity(ctx, q, identity, account); err != nil {
			return err
		}
		account.Verified = true
		if err := secure(ctx, q, account); err != nil {
			return err
		}
		session, err = s.startSession(ctx, q, account)
		return err
	})
	return session, err
}

// addIdentity allows one identity an account, as a provider may give a leaver's address to somebody new.
func addIdentity(ctx context.Context, q *queries.Queries, identity Identity, account queries.Person) error {
	if err := q.AddIdentity(ctx, identity.Issuer, identity.Subject, account.ID); err != nil {
		return err
	}
	holder, err := q.GetPersonByIdentity(ctx, identity.Issuer, identity.Subject)
	if db.IsMissing(err) || (err == nil && holder.ID != account.ID) {
		return fault.New(fault.Conflict, "the account of %s, or this user of the identity provider, is already linked to another", account.Email).
			WithHint("Ask whoever runs this server for a reset link.")
	}
	return err
}

// Issuers lists the identity providers that a person's account is linked to.
func (s *Store) Issuers(ctx context.Context, who Person) (issuers []string, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) (err error) {
		issuers, err = q.ListIssuers(ctx, who.ID)
		return err
	})
	return issuers, err
}
