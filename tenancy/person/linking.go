package person

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
)

// LinkableError is the cause of a refusal that a member can lift, by agreeing that the provider's user
// of another address is they. The provider signs in whoever last used the browser, so they are shown
// that address first.
type LinkableError struct{ Email string }

func (LinkableError) Error() string { return "the member has not agreed to the link" }

// presentMember returns the member whose own account the browser is signed in to, or the zero value.
func (a Arrival) presentMember(ctx context.Context, q *queries.Queries) (Member, error) {
	if a.Present.ID == uuid.Nil || a.Present.IsConfined() {
		return Member{}, nil
	}
	row, err := q.GetMember(ctx, a.Org, a.Present.Email)
	if db.IsMissing(err) || (err == nil && row.Person.ID != a.Present.ID) {
		return Member{}, nil
	}
	return memberOf(row), err
}

// link makes a new subject a way in for the member who is present, in place of any that they had.
func (a Arrival) link(ctx context.Context, q *queries.Queries, member Member) error {
	users, err := q.ListProviderUsers(ctx, a.Org)
	if err != nil {
		return err
	}
	earlier := slices.IndexFunc(users, func(user queries.ListProviderUsersRow) bool { return user.PersonID == member.ID })
	switch {
	case a.Email != member.Email:
		if err := a.linkOtherAddress(ctx, q, member, earlier >= 0); err != nil {
			return err
		}
	case a.Required && earlier >= 0 && users[earlier].SsoAt != nil:
		// A provider may let its users type their own address. A link that has not worked since the client
		// id changed is spared, as each client may be given other subjects.
		return fault.New(fault.Forbidden, "%s is linked to another user of the identity provider", member.Email).
			WithHint("Sign in there as that user. To link this one while single sign-on is required, " +
				"first reset your password by a link.")
	}
	return q.DeleteOrgSessions(ctx, member.ID, a.Org)
}

func (a Arrival) linkOtherAddress(ctx context.Context, q *queries.Queries, member Member, replaces bool) error {
	const differs = "you are signed in as %s, and the identity provider knows you as %s"
	groupsDecide := a.Ruled && member.Role != RoleOwner
	switch {
	case groupsDecide && a.Given == nil:
		return a.noGroup()
	case a.Required && (replaces || !groupsDecide):
		// Or a password and any user of the provider, which may serve the public, would pass the requirement.
		return fault.New(fault.Forbidden, differs, member.Email, a.Email).
			WithHint("While single sign-on is required, you cannot link another address. " +
				"Ask an owner to lift the requirement until you have linked it.")
	case a.Agreed != a.Email:
		return fault.New(fault.Conflict, differs, member.Email, a.Email).WithCause(LinkableError{a.Email})
	}
	details := audit.Details{"email": member.Email, "provider_email": a.Email, "subject": a.Subject}
	return audit.Change(ctx, q, actor(a.Org, member.Person, member.Role), "sso.link", details)
}

// isAnother keeps a signed-in member from becoming another member unawares.
func isAnother(present, holder Member) error {
	return fault.New(fault.Conflict, "you are signed in as %s, and this user of the identity provider is the member %s",
		present.Email, holder.Email).
		WithHint("To continue as that member, sign out first. To link the user to your account, an admin must first remove that member.")
}
