package person

import (
	"context"
	"net/netip"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/person/password"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

const (
	// LinkPath is followed by the code of a sign-in or reset link.
	LinkPath = "/link/"

	linkPrefix = "sgl_"
	linkLife   = 24 * time.Hour
)

// Link is a one-time way into an account. An account spans organisations, so one goes only to the operator or by
// mail to its address: no page or route may call Admit, SignInLink or ResetLink.
type Link struct {
	Person Person
	// Resets is whether it replaces the password.
	Resets bool
	mailed bool
}

// Admit makes an address a member on the operator's word, and returns the path of a sign-in link.
// An unverified account may have been made by somebody else, so it is only invited, and path is the invitation's.
// Any teams limit the member from the start.
func (s *Store) Admit(
	ctx context.Context, org uuid.UUID, email string, role Role, teams ...string,
) (path string, invited bool, err error) {
	if email, err = ParseEmail(email); err != nil {
		return "", false, err
	}
	if role, err = ParseRole(string(role)); err != nil {
		return "", false, err
	}
	operator := principal.OperatorOf(org)
	err = s.db.ChangeOrg(ctx, org, func(q *queries.Queries) error {
		account, err := findOrVouch(ctx, q, email)
		if err != nil {
			return err
		}
		if invited = !account.Verified; invited {
			path, _, err = invite(ctx, q, operator, email, role, teams)
			return err
		}
		all, err := team.Read(ctx, q, org)
		if err != nil {
			return err
		}
		standing, err := standingIn(all, email, role, teams)
		if err != nil {
			return err
		}
		if err := join(ctx, q, operator, fromRow(account), standing); err != nil {
			return err
		}
		path, err = putLink(ctx, q, account, false)
		return err
	})
	return path, invited, err
}

// SignInLink returns the path of a link that signs in to a verified account.
func (s *Store) SignInLink(ctx context.Context, email string) (string, error) {
	return s.makeLink(ctx, email, false)
}

// ResetLink returns the path of a link that hands an account to its holder, with a new password. The operator gives
// it to the owner of the address, so using it verifies the account.
func (s *Store) ResetLink(ctx context.Context, email string) (string, error) {
	return s.makeLink(ctx, email, true)
}

func (s *Store) makeLink(ctx context.Context, email string, resets bool) (path string, err error) {
	if email, err = ParseEmail(email); err != nil {
		return "", err
	}
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		account, err := q.GetPersonByEmail(ctx, email)
		switch {
		case db.IsMissing(err):
			return fault.New(fault.NotFound, "%s has no account", email)
		case err != nil:
			return err
		case !account.Verified && !resets:
			return fault.New(fault.Conflict, "the account of %s is not verified, so somebody else may know its password", email).
				WithHint("Make a reset link instead.")
		}
		path, err = putLink(ctx, q, account, resets)
		return err
	})
	return path, err
}

func putLink(ctx context.Context, q *queries.Queries, account queries.Person, resets bool) (string, error) {
	code := token.Mint(linkPrefix)
	return LinkPath + code, q.PutLink(ctx, queries.PutLinkParams{
		Hash: token.Hash(code), PersonID: account.ID, Resets: resets, ExpiresAt: time.Now().Add(linkLife),
	})
}

func (s *Store) noLink() error {
	missing := fault.New(fault.NotFound, "this link has been used or replaced, or has expired")
	if s.SendsMail() {
		return missing.WithHint("Use the newest mail, or ask for another from the sign-in page.")
	}
	return missing.WithHint("Ask whoever runs this server for a new one.")
}

// Link reads a link without spending it.
func (s *Store) Link(ctx context.Context, code string) (link Link, err error) {
	err = s.db.Global(ctx, func(q *queries.Queries) error {
		row, err := q.GetLink(ctx, token.Hash(code))
		link = Link{Person: fromRow(row.Person), Resets: row.Resets}
		if db.IsMissing(err) {
			row.Person, err = q.GetMailedReset(ctx, token.Hash(code))
			link = Link{Person: fromRow(row.Person), Resets: true, mailed: true}
		}
		return err
	})
	if db.IsMissing(err) {
		return Link{}, s.noLink()
	}
	return link, err
}

// UseLink spends a link and starts a session. A reset needs a new password, and a sign-in link may set a first one.
func (s *Store) UseLink(ctx context.Context, code, newPassword string) (session Session, err error) {
	link, err := s.Link(ctx, code)
	if err != nil {
		return Session{}, err
	}
	hash, err := s.hashFor(ctx, link, newPassword)
	if err != nil {
		return Session{}, err
	}
	err = s.db.AsPerson(ctx, link.Person.ID, func(q *queries.Queries) error {
		if link.Resets {
			if err := disown(ctx, q, link); err != nil {
				return err
			}
		}
		account, err := q.LockPerson(ctx, link.Person.ID)
		if err != nil {
			return err
		}
		spend := q.SpendLink
		if link.mailed {
			spend = q.SpendMailedReset
		}
		if spent, err := spend(ctx, token.Hash(code)); err != nil {
			return err
		} else if spent == 0 {
			return s.noLink()
		}
		if hash != "" {
			account.Verified, account.PasswordHash = true, hash
			if err := secure(ctx, q, account); err != nil {
				return err
			}
		}
		session, err = s.startSession(ctx, q, account)
		return err
	})
	return session, err
}

// hashFor returns nothing if the link is to leave the password alone.
func (s *Store) hashFor(ctx context.Context, link Link, text string) (string, error) {
	if !link.Resets {
		if text == "" || link.Person.HasPassword {
			return "", nil
		}
		if err := s.mayAddPassword(ctx, link.Person); err != nil {
			return "", err
		}
	}
	if err := password.Check(text, link.Person.Email); err != nil {
		return "", err
	}
	return s.hasher.Hash(ctx, netip.Prefix{}, text) // links are few, and share one lane
}

// disown ends what an account's last holder may have left behind: identities, grants and invitations.
func disown(ctx context.Context, q *queries.Queries, link Link) error {
	memberships, err := q.ListMemberships(ctx, link.Person.ID)
	if err != nil {
		return err
	}
	for _, membership := range memberships {
		if err := renew(ctx, q, membership.Org.ID, link); err != nil {
			return err
		}
	}
	return q.DeleteIdentities(ctx, link.Person.ID)
}

// renew makes a membership anew, which deletes all that refers to it.
func renew(ctx context.Context, q *queries.Queries, org uuid.UUID, link Link) error {
	who := link.Person
	if err := q.EnterOrg(ctx, org); err != nil {
		return err
	}
	if _, err := q.LockOrg(ctx, org); err != nil {
		return err
	}
	old, err := q.DeleteMembership(ctx, org, who.ID)
	if db.IsMissing(err) {
		return nil // they were removed meanwhile
	} else if err != nil {
		return err
	}
	err = q.AddMembership(ctx, queries.AddMembershipParams{
		OrgID: org, PersonID: who.ID, Role: old.Role, CreatedAt: old.CreatedAt, TeamIDS: old.TeamIDS,
	})
	if err != nil {
		return err
	}
	by := principal.OperatorOf(org)
	if link.mailed {
		by = actor(org, who, Role(old.Role))
	}
	if _, err := withdrawBeyond(ctx, q, by, who, RoleMember, "its inviter's password was reset"); err != nil {
		return err
	}
	return audit.Change(ctx, q, by, "member.reset", audit.Details{"email": who.Email})
}
