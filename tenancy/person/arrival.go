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
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
)

// tripsOfSource is ample for an office behind one address. Each trip sends requests to a provider.
const tripsOfSource = 1000

// Arrival is somebody whom an organisation's own provider has just signed in. The provider can claim
// any address, so the address alone never leads to an account.
type Arrival struct {
	Org            uuid.UUID
	Subject, Email string
	// Ruled says that groups decide. Given is then what theirs give, or nil for no way in.
	Ruled bool
	Given *Standing
	// Required says that the organisation lets nobody in without its provider.
	Required bool
	// Present is who the browser was already signed in as, and Offer an invitation that it holds.
	// Either may be the zero value.
	Present Person
	Offer   Offer
	// Agreed is the address at the provider, if any, that Present has agreed to link to their membership.
	Agreed string
}

// CountTrip throttles visits to organisations' providers, which anybody can start.
func (s *Store) CountTrip(ctx context.Context, from Client) error {
	return s.charge(ctx, []bucket{{"trips of " + from.Source.String(), tripsOfSource, 15 * time.Minute}})
}

// Arrive signs somebody in to one organisation, within a transaction that holds its lock. A browser that
// is already signed in to their own account keeps its session, and gets one with no secret.
// A refusal must still be committed: it may have taken away what the person's groups no longer give.
func Arrive(ctx context.Context, q *queries.Queries, a Arrival) (session Session, refusal, err error) {
	member, isNew, err := a.identify(ctx, q)
	if err != nil {
		return Session{}, nil, err
	}
	if a.Ruled && member.Role != RoleOwner {
		if a.Given == nil && isNew {
			return Session{}, nil, a.noGroup()
		} else if a.Given == nil {
			return Session{}, a.noGroup(), regroup(ctx, q, a.Org, member, Standing{RoleMember, []uuid.UUID{}})
		}
		if err := regroup(ctx, q, a.Org, member, *a.Given); err != nil {
			return Session{}, nil, err
		}
	}
	session, err = a.enter(ctx, q, member)
	return session, nil, err
}

func (a Arrival) noGroup() error {
	return fault.New(fault.Forbidden, "%s is in no group that this organisation lets in", a.Email).
		WithHint("Ask whoever manages your identity provider, or an owner of the organisation.")
}

// holdsAccount reports whether the browser has proved, apart from the provider, that an account of the
// address is theirs.
func (a Arrival) holdsAccount() bool { return a.Present.Email == a.Email && !a.Present.IsConfined() }

// identify finds or makes the subject's member.
func (a Arrival) identify(ctx context.Context, q *queries.Queries) (_ Member, isNew bool, err error) {
	present, err := a.presentMember(ctx, q)
	if err != nil {
		return Member{}, false, err
	}
	row, err := q.GetMemberBySubject(ctx, a.Org, a.Subject)
	switch holder := memberOf(queries.GetMemberRow(row)); {
	case db.IsMissing(err) && present.ID != uuid.Nil:
		return present, false, a.link(ctx, q, present)
	case db.IsMissing(err):
		member, err := a.introduce(ctx, q)
		return member, true, err
	case err == nil && present.ID != uuid.Nil && present.ID != holder.ID:
		return Member{}, false, isAnother(present, holder)
	default:
		return holder, false, err
	}
}

// introduce makes a member of a new subject, unless its address is taken.
func (a Arrival) introduce(ctx context.Context, q *queries.Queries) (Member, error) {
	row, err := q.GetMember(ctx, a.Org, a.Email)
	switch {
	case db.IsMissing(err):
		return a.admit(ctx, q)
	case err != nil:
		return Member{}, err
	case memberOf(row).Provided:
		return Member{}, fault.New(fault.Conflict, "another user of the identity provider is a member as %s", a.Email).
			WithHint("If the address is now yours, ask an admin to remove that member.")
	}
	return Member{}, fault.New(fault.Conflict, "%s is already a member, with an account of its own", a.Email).
		WithHint("Sign in to that account first, and then continue with single sign-on. That is needed only once.")
}

func (a Arrival) admit(ctx context.Context, q *queries.Queries) (Member, error) {
	as, err := a.firstStanding(ctx, q)
	if err != nil {
		return Member{}, err
	}
	joiner := a.Present
	if !a.holdsAccount() {
		made, err := q.CreateOrgPerson(ctx, db.NewID(), a.Email, a.Org)
		if err != nil {
			return Member{}, err
		}
		joiner = fromRow(made)
	}
	if a.isInvited() && a.Offer.Mailed {
		if err := q.VerifyPerson(ctx, joiner.ID); err != nil {
			return Member{}, err
		}
	}
	return Member{Person: joiner, Role: as.Role, teamIDs: as.TeamIDs}, join(ctx, q, actor(a.Org, joiner, as.Role), joiner, as)
}

func (a Arrival) isInvited() bool { return a.Offer.org == a.Org && a.Offer.Email == a.Email }

// firstStanding lets nobody in merely for having signed in: an issuer may serve the whole world.
func (a Arrival) firstStanding(ctx context.Context, q *queries.Queries) (Standing, error) {
	switch {
	case a.isInvited():
		invitation, err := a.Offer.read(ctx, q)
		return Standing{invitation.Role, invitation.teamIDs}, err
	case a.Offer.org == a.Org:
		return Standing{}, fault.New(fault.Forbidden, "this invitation is for %s, and the identity provider knows you as %s",
			a.Offer.Email, a.Email).WithHint("Sign in there with the invited address, or ask an admin to invite the other.")
	case a.Given != nil:
		return *a.Given, nil
	case a.Ruled:
		return Standing{}, a.noGroup()
	}
	return Standing{}, fault.New(fault.Forbidden, "%s is not a member of this organisation", a.Email).
		WithHint("Ask an admin for an invitation to that address, and start from its link.")
}

// regroup gives a member the role and teams of their groups.
func regroup(ctx context.Context, q *queries.Queries, org uuid.UUID, member Member, to Standing) error {
	sameTeams := (to.TeamIDs == nil) == (member.teamIDs == nil) && slices.Equal(to.TeamIDs, member.teamIDs)
	if to.Role == member.Role && sameTeams {
		return nil
	}
	who := actor(org, member.Person, to.Role)
	if _, err := withdrawBeyond(ctx, q, who, member.Person, to.Role, roleLowered); err != nil {
		return err
	}
	if err := q.SetRole(ctx, org, member.ID, string(to.Role)); err != nil {
		return err
	}
	if err := q.SetMemberTeams(ctx, org, member.ID, to.TeamIDs); err != nil {
		return err
	}
	all, err := team.Read(ctx, q, org)
	if err != nil {
		return err
	}
	details := audit.Details{
		"email": member.Email, "role": string(to.Role), "was": string(member.Role),
		"teams": team.Describe(all.Among(to.TeamIDs).Names()),
	}
	if err := disconnectOutsideTeams(ctx, q, org, member, details); err != nil {
		return err
	}
	return audit.Change(ctx, q, who, "member.groups", details)
}

func (a Arrival) enter(ctx context.Context, q *queries.Queries, member Member) (session Session, err error) {
	session, hash := Session{Person: a.Present}, []byte(a.Present.session)
	if a.Present.ID != member.ID || a.Present.IsConfined() {
		if session, err = startConfined(ctx, q, member.Person, a.Org); err != nil {
			return Session{}, err
		}
		hash = token.Hash(session.Secret)
	}
	if err := q.NoteSubject(ctx, a.Subject, a.Org, member.ID); err != nil {
		return Session{}, err
	}
	if err := q.NoteSignIn(ctx, a.Org, member.ID, hash); db.IsOrphan(err) {
		return Session{}, fault.New(fault.Conflict, "you have just been signed out").WithHint("Start again.")
	} else if err != nil {
		return Session{}, err
	}
	details := audit.Details{"email": member.Email, "subject": a.Subject}
	return session, audit.Change(ctx, q, actor(a.Org, member.Person, member.Role), "sso.sign_in", details)
}

// ForgetProvider unties an organisation's members from its provider, and removes those who have no other
// way in. It returns how many those were. Only the operator may so leave it without an owner.
func ForgetProvider(ctx context.Context, q *queries.Queries, who principal.Principal) (removed int, err error) {
	rows, err := q.ListMembers(ctx, who.Org)
	if err != nil {
		return 0, err
	}
	isSafeOwner := func(row queries.ListMembersRow) bool {
		return Role(row.Role) == RoleOwner && row.Person.HomeOrgID == nil
	}
	if who.Kind != principal.Operator && !slices.ContainsFunc(rows, isSafeOwner) {
		return 0, fault.New(fault.Conflict, "no owner could sign in without the provider").
			WithHint("First invite an owner who joins with a password.")
	}
	for _, row := range rows {
		if member := memberOf(queries.GetMemberRow(row)); member.Provided {
			if err := expel(ctx, q, who, member); err != nil {
				return 0, err
			}
			removed++
		}
	}
	if err := q.ForgetSignIns(ctx, who.Org); err != nil {
		return 0, err
	}
	return removed, q.ForgetSubjects(ctx, who.Org)
}
