package person

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/mailqueue"
	"example.com/spanglass/tenancy/token"
)

const (
	// mailedResetLife is short, as the link stays in a mailbox and its reader is waiting for it.
	mailedResetLife = time.Hour

	// The mails that may be asked for in an hour.
	mailsToAddress, mailsOfSource = 5, 30
)

// MailThrough has the store send invitations, and verification and reset links.
func (s *Store) MailThrough(queue *mailqueue.Queue) { s.mail = queue }

// SendsMail reports whether the server does.
func (s *Store) SendsMail() bool { return s.mail != nil }

func noMail() error {
	return fault.New(fault.NotFound, "this server sends no mail").WithHint("Ask whoever runs it for a reset link.")
}

func (s *Store) mailInvitation(ctx context.Context, q *queries.Queries, org uuid.UUID, made Invitation) (bool, error) {
	if !s.SendsMail() {
		return false, nil
	}
	for _, allowance := range []mailqueue.Allowance{
		{Name: "invitations of " + org.String() + " to " + made.Email, Most: mailsToAddress, Per: time.Hour},
		{Name: "invitations of " + org.String(), Most: mostInvitations, Per: 24 * time.Hour},
	} {
		if allowed, err := allowance.Take(ctx, q); !allowed {
			return false, err
		}
	}
	return true, s.mail.Add(ctx, q, mailqueue.Letter{Topic: mailqueue.Invitation, Org: org, About: made.id})
}

// MailedInvitation makes the link that goes only to an invitation's address. The path is empty if
// the invitation has ended.
func (s *Store) MailedInvitation(ctx context.Context, org, id uuid.UUID) (path string, found Invitation, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		pending, err := q.ListInvitations(ctx, org)
		at := slices.IndexFunc(pending, func(row queries.Invitation) bool { return row.ID == id })
		if err != nil || at < 0 {
			return err
		}
		code := token.Mint(invitationPrefix)
		path, found = InvitationPath+code, invitationOf(pending[at])
		return q.SetMailedInvitation(ctx, org, id, token.Hash(code))
	})
	return path, found, err
}

// Forgot has a reset link mailed to an address, if it has an account. One that has none takes the
// same work, and gets the same answer.
func (s *Store) Forgot(ctx context.Context, from Client, email string) error {
	if !s.SendsMail() {
		return noMail()
	}
	email, err := ParseEmail(email)
	if err != nil {
		return err
	}
	err = s.charge(ctx, []bucket{
		{"resets of " + from.Source.String(), mailsOfSource, time.Hour}, {"resets to " + email, mailsToAddress, time.Hour},
	})
	if err != nil {
		return err
	}
	account, err := s.byEmail(ctx, email)
	if err != nil {
		return err
	}
	return s.db.Global(ctx, func(q *queries.Queries) error {
		return s.mail.Add(ctx, q, mailqueue.Letter{Topic: mailqueue.Reset, Person: account.ID})
	})
}

// MailedReset makes the reset link that goes to an account's address. to is empty if there is no such
// account. The path is empty for one that relies on the operator's identity provider: a password would
// outlast their account there.
func (s *Store) MailedReset(ctx context.Context, id uuid.UUID) (to, path string, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.GetPerson(ctx, id)
		if db.IsMissing(err) {
			return nil
		} else if err != nil {
			return err
		}
		to = account.Email
		issuers, err := q.ListIssuers(ctx, id)
		if err != nil || (len(issuers) > 0 && account.PasswordHash == "") {
			return err
		}
		code := token.Mint(linkPrefix)
		path = LinkPath + code
		return q.PutMailedReset(ctx, token.Hash(code), id, time.Now().Add(mailedResetLife))
	})
	return to, path, err
}
