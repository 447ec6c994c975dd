package person

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

const (
	// InvitationPath is followed by an invitation's code.
	InvitationPath = "/invite/"

	invitationPrefix = "sgi_"
	invitationLife   = 7 * 24 * time.Hour
	mostInvitations  = 200
)

// Invitation offers a role to whoever has both its link and the account of its address.
type Invitation struct {
	Email     string
	Role      Role
	InvitedBy string
	ExpiresAt time.Time
	// Teams, unless nil, names those that will limit the member. Only admins are told.
	Teams   []string
	teamIDs []uuid.UUID
	// Queued says of a new invitation that a mail is on its way.
	Queued bool

	id         uuid.UUID
	mailedHash []byte
}

// ID differs between the invitations to one address.
func (i Invitation) ID() uuid.UUID { return i.id }

// Version is its ID, since an invitation is replaced and never edited.
func (i Invitation) Version() string { return seen.Of(i.id) }

func invitationOf(row queries.Invitation) Invitation {
	return Invitation{
		Email: row.Email, Role: Role(row.Role), InvitedBy: row.InviterName, ExpiresAt: row.ExpiresAt.UTC(),
		teamIDs: row.TeamIDS, id: row.ID, mailedHash: row.MailedHash,
	}
}

// Invite returns the path of an invitation's link, which follows the public URL and cannot be had again. It replaces
// an earlier invitation to the address. It does not look at accounts, so it tells nothing of them.
// Any teams limit the member from the start.
func (s *Store) Invite(
	ctx context.Context, who principal.Principal, email string, role Role, teams ...string,
) (path string, made Invitation, err error) {
	if email, err = ParseEmail(email); err != nil {
		return "", Invitation{}, err
	}
	if role, err = ParseRole(string(role)); err != nil {
		return "", Invitation{}, err
	}
	err = s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		if path, made, err = invite(ctx, q, who, email, role, teams); err != nil {
			return err
		}
		made.Queued, err = s.mailInvitation(ctx, q, who.Org, made)
		return err
	})
	return path, made, err
}

func invite(
	ctx context.Context, q *queries.Queries, who principal.Principal, email string, role Role, teams []string,
) (string, Invitation, error) {
	if err := makeRoom(ctx, q, who, email, role); err != nil {
		return "", Invitation{}, err
	}
	all, err := team.Read(ctx, q, who.Org)
	if err != nil {
		return "", Invitation{}, err
	}
	standing, err := standingIn(all, email, role, teams)
	if err != nil {
		return "", Invitation{}, err
	}
	if err := seen.CheckChosen(ctx, "the team of that name", standing.TeamIDs...); err != nil {
		return "", Invitation{}, err
	}
	code := token.Mint(invitationPrefix)
	made := Invitation{Email: email, Role: role, InvitedBy: who.Name, ExpiresAt: time.Now().Add(invitationLife).UTC().Truncate(time.Second)}
	made.id = db.NewID()
	made.Teams = all.Among(standing.TeamIDs).Names()
	err = q.CreateInvitation(ctx, queries.CreateInvitationParams{
		OrgID: who.Org, ID: made.id, Email: email, Role: string(role), Hash: token.Hash(code),
		InviterID: who.ID, InviterName: who.Name, ExpiresAt: made.ExpiresAt, TeamIDS: standing.TeamIDs,
	})
	if err != nil {
		return "", Invitation{}, err
	}
	details := audit.Details{"email": email, "role": string(role)}
	if made.Teams != nil {
		details["teams"] = team.Describe(made.Teams)
	}
	return InvitationPath + code, made, audit.Change(ctx, q, who, "invitation.create", details)
}

// makeRoom checks that an invitation may be made, and deletes the one that it replaces.
func makeRoom(ctx context.Context, q *queries.Queries, who principal.Principal, email string, role Role) error {
	pending, err := q.ListInvitations(ctx, who.Org)
	if err != nil {
		return err
	}
	earlier, replaces := findInvitation(pending, email)
	if err := mayManage(ctx, q, who, role, earlier.Role); err != nil {
		return err
	}
	if err := mayGive(who, role); err != nil {
		return err
	}
	// A colleague may have sent their link on. One's own is replaced by a second click.
	if replaces && earlier.InvitedBy != who.Name {
		if err := seen.CheckChosen(ctx, "the invitation to that address", earlier.id); err != nil {
			return err
		}
	}
	if !replaces && len(pending) >= mostInvitations {
		return fault.New(fault.Conflict, "%d invitations are already waiting", len(pending)).WithHint("Withdraw some first.")
	}
	if _, err := q.GetMember(ctx, who.Org, email); err == nil {
		return alreadyMember(email)
	} else if !db.IsMissing(err) {
		return err
	}
	return q.DeleteInvitation(ctx, who.Org, email)
}

func findInvitation(pending []queries.Invitation, email string) (Invitation, bool) {
	at := slices.IndexFunc(pending, func(row queries.Invitation) bool { return row.Email == email })
	if at < 0 {
		return Invitation{}, false
	}
	return invitationOf(pending[at]), true
}

// Invitations lists those that can still be accepted, by address.
func (s *Store) Invitations(ctx context.Context, who principal.Principal) (pending []Invitation, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		if err := mayManage(ctx, q, who); err != nil {
			return err
		}
		teams, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		rows, err := q.ListInvitations(ctx, who.Org)
		for _, row := range rows {
			one := invitationOf(row)
			one.Teams = teams.Among(row.TeamIDS).Names()
			pending = append(pending, one)
		}
		return err
	})
	return pending, err
}

// Withdraw ends the invitation to an address.
func (s *Store) Withdraw(ctx context.Context, who principal.Principal, email string) error {
	email, err := ParseEmail(email)
	if err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		pending, err := q.ListInvitations(ctx, who.Org)
		if err != nil {
			return err
		}
		invitation, found := findInvitation(pending, email)
		if err := mayManage(ctx, q, who, invitation.Role); err != nil {
			return err
		}
		if !found {
			return fault.New(fault.NotFound, "no invitation to %s is waiting", email)
		}
		if err := seen.Check(ctx, "that invitation", invitation.Version()); err != nil {
			return err
		}
		if err := q.DeleteInvitation(ctx, who.Org, email); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "invitation.withdraw", audit.Details{"email": email})
	})
}

// withdrawBeyond ends the invitations that a member could not make in their new role, as each would
// be a way back to the old one. It returns their addresses.
func withdrawBeyond(
	ctx context.Context, q *queries.Queries, who principal.Principal, inviter Person, role Role, reason string,
) (withdrawn []string, err error) {
	pending, err := q.ListInvitations(ctx, who.Org)
	if err != nil {
		return nil, err
	}
	for _, row := range pending {
		if row.InviterID != inviter.ID || role.Manages(Role(row.Role)) {
			continue
		}
		if err := q.DeleteInvitation(ctx, who.Org, row.Email); err != nil {
			return nil, err
		}
		details := audit.Details{"email": row.Email, "invited_by": inviter.Email, "reason": reason}
		if err := audit.Change(ctx, q, who, "invitation.withdraw", details); err != nil {
			return nil, err
		}
		withdrawn = append(withdrawn, row.Email)
	}
	return withdrawn, nil
}
