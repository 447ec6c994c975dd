package admin

import (
	"context"
	"net/http"
	"time"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
)

type member struct {
	Email    string      `json:"email"`
	Role     person.Role `json:"role" doc:"member, admin or owner"`
	Verified bool        `json:"verified" doc:"Whether a mailed link, the operator or its identity provider has vouched for the address"`
	SSOOnly  bool        `json:"sso_only" doc:"Whether the organisation's provider made the account, which has no other way in"`
	Teams    *[]string   `json:"teams" doc:"Those that limit them, or null for full access"`
	JoinedAt time.Time   `json:"joined_at"`
}

func (m member) key() string { return m.Email }

func memberOf(stored person.Member) member {
	return member{
		Email: stored.Email, Role: stored.Role, Verified: stored.Verified, JoinedAt: stored.JoinedAt,
		SSOOnly: stored.Provided, Teams: teamsOrNull(stored.Teams),
	}
}

// Invitation describes an invitation, without its link.
type Invitation struct {
	Email     string      `json:"email"`
	Role      person.Role `json:"role"`
	Teams     *[]string   `json:"teams" doc:"Those that will limit them, or null for full access"`
	InvitedBy string      `json:"invited_by"`
	ExpiresAt time.Time   `json:"expires_at"`
}

func (i Invitation) key() string { return i.Email }

func invitationOf(stored person.Invitation) Invitation {
	return Invitation{
		Email: stored.Email, Role: stored.Role, InvitedBy: stored.InvitedBy, ExpiresAt: stored.ExpiresAt,
		Teams: teamsOrNull(stored.Teams),
	}
}

type newInvitation struct {
	Email string `json:"email"`
	Role  string `json:"role,omitempty" default:"member" doc:"member. Only a person can invite an admin"`
	Teams names  `json:"teams,omitempty" doc:"Limits them to these from the start"`
}

type createdInvitation struct {
	Invitation
	Link   string `json:"link" doc:"For the invited person. It is never shown again"`
	Mailed bool   `json:"mailed" doc:"Whether a mail with a link of its own is on its way to them"`
}

type memberChange struct {
	Role string `json:"role" doc:"member. Only a person can make an admin"`
}

// AtEmail is the part of a request that names a person.
type AtEmail struct {
	InOrg
	Email string `path:"email"`
}

func (s *service) addMembers() {
	answer(s, route{"GET /members", "list-members", "List the members", 0}, s.listMembers)
	answer(s, route{"PATCH /members/{email}", "update-member", "Change a member's role", 0}, s.updateMember)
	perform(s, route{"DELETE /members/{email}", "remove-member", "Remove a member, and end their apps and invitations", 0},
		func(ctx context.Context, who principal.Principal, in *AtEmail) error {
			return s.People.Remove(ctx, who, in.Email)
		})
	perform(s, route{"POST /members/{email}/full-access", "give-full-access", "Let a member see everything again", 0},
		func(ctx context.Context, who principal.Principal, in *AtEmail) error {
			return s.People.GiveFullAccess(ctx, who, in.Email)
		})

	answer(s, route{"GET /invitations", "list-invitations", "List the open invitations", 0}, s.listInvitations)
	answer(s, route{"POST /invitations", "invite", "Make an invitation, and show its link once", http.StatusCreated}, s.invite)
	perform(s, route{"DELETE /invitations/{email}", "withdraw-invitation", "Withdraw an invitation", 0},
		func(ctx context.Context, who principal.Principal, in *AtEmail) error {
			return s.People.Withdraw(ctx, who, in.Email)
		})
}

func (s *service) listMembers(ctx context.Context, who principal.Principal, in *listRequest) (list[member], error) {
	members, err := s.People.Members(ctx, who)
	if err != nil {
		return list[member]{}, err
	}
	return pageOf(members, memberOf, in.Paging)
}

func (s *service) updateMember(ctx context.Context, who principal.Principal, in *struct {
	AtEmail
	Body memberChange
}) (member, error) {
	changed, err := s.People.SetRole(ctx, who, in.Email, person.Role(in.Body.Role))
	return memberOf(changed), err
}

func (s *service) listInvitations(ctx context.Context, who principal.Principal, in *listRequest) (list[Invitation], error) {
	pending, err := s.People.Invitations(ctx, who)
	if err != nil {
		return list[Invitation]{}, err
	}
	return pageOf(pending, invitationOf, in.Paging)
}

func (s *service) invite(ctx context.Context, who principal.Principal, in *struct {
	InOrg
	Body newInvitation
}) (createdInvitation, error) {
	if in.Body.Teams != nil && len(in.Body.Teams) == 0 {
		// Taking this for full access would grant more than was asked.
		return createdInvitation{}, fault.Invalid("the list of teams is empty").WithHint("Leave it out to give full access.")
	}
	path, made, err := s.People.Invite(ctx, who, in.Body.Email, person.Role(in.Body.Role), in.Body.Teams...)
	return createdInvitation{invitationOf(made), s.config.PublicURL.String() + path, made.Queued}, err
}
