package person

import (
	"bytes"
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/token"
)

// Offer is an invitation as the holder of its link sees it.
type Offer struct {
	Invitation
	Slug string
	// Mailed says that the link went only to the invited address, so that using it verifies that.
	Mailed bool
	// HasSSO says that the organisation has a provider of its own.
	HasSSO bool

	org  uuid.UUID
	hash []byte
}

func noInvitation() error {
	return fault.New(fault.NotFound, "this invitation has been used or withdrawn, or has expired").
		WithHint("Ask whoever invited you for a new link.")
}

// Offer reads an invitation without spending it.
func (s *Store) Offer(ctx context.Context, code string) (Offer, error) {
	offer := Offer{hash: token.Hash(code)}
	err := s.db.Presenting(ctx, offer.hash, func(q *queries.Queries) error {
		found, err := q.GetPresentedInvitation(ctx, offer.hash)
		if db.IsMissing(err) {
			return noInvitation()
		} else if err != nil {
			return err
		}
		offer.org, offer.Slug = found.OrgID, found.Slug
		if err := q.EnterOrg(ctx, offer.org); err != nil {
			return err
		}
		if _, err = q.GetProvider(ctx, offer.org); err != nil && !db.IsMissing(err) {
			return err
		}
		offer.HasSSO = err == nil
		offer.Invitation, err = offer.read(ctx, q)
		offer.Mailed = bytes.Equal(offer.mailedHash, offer.hash)
		return err
	})
	return offer, err
}

func (o Offer) read(ctx context.Context, q *queries.Queries) (Invitation, error) {
	pending, err := q.ListInvitations(ctx, o.org)
	if err != nil {
		return Invitation{}, err
	}
	at := slices.IndexFunc(pending, func(row queries.Invitation) bool {
		return bytes.Equal(row.Hash, o.hash) || bytes.Equal(row.MailedHash, o.hash)
	})
	if at < 0 {
		return Invitation{}, noInvitation()
	}
	return invitationOf(pending[at]), nil
}

// Accept spends an invitation on a signed-in person. Only a mailed link verifies their address: the inviter has
// seen the other, so holding that proves nothing.
func (s *Store) Accept(ctx context.Context, who Person, offer Offer) error {
	if err := who.requireAccount(); err != nil {
		return err
	}
	if who.Email != offer.Email {
		return fault.New(fault.Forbidden, "this invitation is for %s, and you are signed in as %s", offer.Email, who.Email)
	}
	return s.db.ChangeOrg(ctx, offer.org, func(q *queries.Queries) error {
		invitation, err := offer.read(ctx, q)
		if err != nil {
			return err
		}
		if offer.Mailed {
			if err := q.VerifyPerson(ctx, who.ID); err != nil {
				return err
			}
		}
		return join(ctx, q, actor(offer.org, who, invitation.Role), who, Standing{invitation.Role, invitation.teamIDs})
	})
}

// AcceptWithPassword spends an invitation on the account of its address. The password must be that account's, or
// becomes that of a new one.
func (s *Store) AcceptWithPassword(ctx context.Context, from Client, offer Offer, text string) (Session, error) {
	session, err := s.register(ctx, from, offer.Email, text, offer.Mailed)
	if err != nil {
		return Session{}, err
	}
	return session, s.Accept(ctx, session.Person, offer)
}
