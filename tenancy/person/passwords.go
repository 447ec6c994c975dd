package person

import (
	"context"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/person/password"
)

func wrongPassword() *fault.Error {
	return fault.New(fault.Forbidden, "the email address or the password is wrong")
}

// SignIn starts a session. An unknown address, an account without a password and a wrong password take the same
// work and get the same error.
func (s *Store) SignIn(ctx context.Context, from Client, email, text string) (Session, error) {
	email, err := ParseEmail(email)
	if err != nil {
		return Session{}, err
	}
	account, err := s.byEmail(ctx, email)
	if err != nil {
		return Session{}, err
	}
	if err := s.prove(ctx, from, email, account, text); err != nil {
		return Session{}, err
	}
	return s.enter(ctx, account, nil)
}

// prove checks a password within the throttle. Only a wrong one stays counted.
func (s *Store) prove(ctx context.Context, from Client, email string, account queries.Person, text string) error {
	buckets := s.buckets(from, email, account)
	if err := s.charge(ctx, buckets); err != nil {
		return err
	}
	matches, err := s.hasher.Matches(ctx, from.Source, text, account.PasswordHash)
	if err != nil {
		return err
	}
	if !matches {
		return wrongPassword()
	}
	return s.refund(ctx, buckets)
}

// enter starts a session, unless the password has changed since it was proved. It first sets newHash, if given.
func (s *Store) enter(ctx context.Context, proved queries.Person, newHash *string) (session Session, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.LockPerson(ctx, proved.ID)
		if err != nil {
			return err
		}
		if account.PasswordHash != proved.PasswordHash {
			return wrongPassword()
		}
		if newHash != nil {
			account.PasswordHash = *newHash
			if err := secure(ctx, q, account); err != nil {
				return err
			}
		}
		session, err = s.startSession(ctx, q, account)
		return err
	})
	return session, err
}

// SignUp makes an unverified account, if sign-up is open. For an address that has one it is SignIn.
func (s *Store) SignUp(ctx context.Context, from Client, email, text string) (Session, error) {
	if s.signUp != SignUpOpen {
		return Session{}, fault.New(fault.Forbidden, "this server does not let people sign up with a password").
			WithHint("Ask an admin of your organisation for an invitation.")
	}
	email, err := ParseEmail(email)
	if err != nil {
		return Session{}, err
	}
	return s.register(ctx, from, email, text, false)
}

// register makes an account, or signs in to the one that the address has. It never sets that one's password.
// A new account stays counted like a wrong password, which bounds how many one source can make.
// mailed says that the caller holds a link that was mailed to the address.
func (s *Store) register(ctx context.Context, from Client, email, text string, mailed bool) (Session, error) {
	// This comes first so that a password that is too short cannot be used to ask whether there is an account.
	if err := password.Check(text, email); err != nil {
		return Session{}, err
	}
	account, err := s.byEmail(ctx, email)
	if err != nil {
		return Session{}, err
	}
	if account.Email == "" {
		account, err = s.create(ctx, from, email, text, mailed)
	} else {
		err = s.prove(ctx, from, email, account, text)
	}
	if fault.Is(err, fault.Forbidden) {
		return Session{}, wrongPassword().WithHint("If you already have an account, sign in the way you usually do.")
	} else if err != nil {
		return Session{}, err
	}
	return s.enter(ctx, account, nil)
}

func (s *Store) create(
	ctx context.Context, from Client, email, text string, mailed bool,
) (account queries.Person, err error) {
	if err := s.charge(ctx, s.buckets(from, email, queries.Person{})); err != nil {
		return account, err
	}
	hash, err := s.hasher.Hash(ctx, from.Source, text)
	if err != nil {
		return account, err
	}
	err = s.db.Global(ctx, func(q *queries.Queries) (err error) {
		account, err = q.CreatePerson(ctx, queries.CreatePersonParams{ID: db.NewID(), Email: email, PasswordHash: hash})
		if err != nil || mailed {
			return err
		}
		return s.mail.Add(ctx, q, mailqueue.Letter{Topic: mailqueue.Verification, Person: account.ID})
	})
	if db.IsMissing(err) {
		return account, wrongPassword() // another request has just made it
	}
	return account, err
}

// ChangePassword sets a signed-in person's password, and replaces all of their sessions with the one returned.
// current is needed if they have one.
func (s *Store) ChangePassword(ctx context.Context, from Client, who Person, current, next string) (Session, error) {
	if err := who.requireAccount(); err != nil {
		return Session{}, err
	}
	if err := password.Check(next, who.Email); err != nil {
		return Session{}, err
	}
	account, err := s.byEmail(ctx, who.Email)
	if err != nil {
		return Session{}, err
	}
	if account.PasswordHash == "" {
		err = s.mayAddPassword(ctx, who)
	} else if err = s.prove(ctx, from, who.Email, account, current); fault.Is(err, fault.Forbidden) {
		err = fault.New(fault.Forbidden, "the current password is wrong")
	}
	if err != nil {
		return Session{}, err
	}
	hash, err := s.hasher.Hash(ctx, from.Source, next)
	if err != nil {
		return Session{}, err
	}
	return s.enter(ctx, account, &hash)
}

// mayAddPassword refuses whoever relies on the identity provider: a password would outlast their account there.
func (s *Store) mayAddPassword(ctx context.Context, who Person) error {
	issuers, err := s.Issuers(ctx, who)
	if len(issuers) > 0 {
		return fault.New(fault.Forbidden, "this account signs in through single sign-on, so it cannot have a password")
	}
	return err
}
