package person_test

import (
	"slices"
	"testing"

	"example.com/spanglass/dev/testenv"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/token"
)

func tokenOf(t *testing.T, site *testenv.Server, org *testenv.Org, scope principal.Scope) principal.Principal {
	t.Helper()
	_, made, err := site.Tokens.Create(t.Context(), org.Operator, token.Spec{Name: newEmail(), Scopes: []principal.Scope{scope}})
	want(t, "making a token", err, "")
	return principal.Principal{Org: org.ID, Kind: principal.Token, ID: made.ID, Name: made.Name, Scopes: made.Scopes}
}

func TestRoles(t *testing.T) {
	t.Parallel()
	site := testenv.Start(t)
	people, ctx := site.People, t.Context()

	t.Run("only an owner makes, changes or removes an owner", func(t *testing.T) {
		org := site.NewOrg(t)
		for name, test := range map[string]struct {
			who            principal.Principal
			others, owners fault.Kind
		}{
			"the operator":   {org.Operator, "", ""},
			"an owner":       {org.Member(t, person.RoleOwner).Principal(), "", ""},
			"an admin":       {org.Member(t, person.RoleAdmin).Principal(), "", fault.Forbidden},
			"an admin token": {tokenOf(t, site, org, principal.Admin), "", fault.Forbidden},
			"a member":       {org.Member(t, person.RoleMember).Principal(), fault.Forbidden, fault.Forbidden},
			"another token":  {tokenOf(t, site, org, principal.TelemetryRead), fault.Forbidden, fault.Forbidden},
		} {
			for role, kind := range map[person.Role]fault.Kind{person.RoleAdmin: test.others, person.RoleOwner: test.owners} {
				name := name + " acting on the role " + string(role)
				giving := kind
				if test.who.Kind == principal.Token {
					giving = fault.Forbidden // its bearer would get a seat from which to approve its own plans
				}
				_, err := people.SetRole(ctx, test.who, org.Member(t, person.RoleMember).Person.Email, role)
				want(t, name+": giving it", err, giving)
				_, err = people.SetRole(ctx, test.who, org.Member(t, role).Person.Email, person.RoleMember)
				want(t, name+": taking it", err, kind)
				want(t, name+": removing", people.Remove(ctx, test.who, org.Member(t, role).Person.Email), kind)
				_, _, err = people.Invite(ctx, test.who, newEmail(), role)
				want(t, name+": inviting", err, giving)
				_, waiting := invite(t, site, org.Operator, newEmail(), role)
				_, _, err = people.Invite(ctx, test.who, waiting.Email, person.RoleMember)
				want(t, name+": replacing an invitation", err, kind)
				_, waiting = invite(t, site, org.Operator, newEmail(), role)
				want(t, name+": withdrawing an invitation", people.Withdraw(ctx, test.who, waiting.Email), kind)
			}
		}
	})

	t.Run("a role in one organisation counts for nothing in another", func(t *testing.T) {
		owner, other := site.NewOrg(t).Member(t, person.RoleOwner).Principal(), site.NewOrg(t).Member(t, person.RoleMember)
		want(t, "removing an outsider", people.Remove(ctx, owner, other.Person.Email), fault.NotFound)
		owner.Org = other.Org.ID
		_, err := people.Members(ctx, owner)
		want(t, "listing another organisation", err, fault.Forbidden)
	})

	t.Run("the last owner stays, even when two step down at once", func(t *testing.T) {
		for range 10 {
			org := site.NewOrg(t)
			one, two := org.Member(t, person.RoleOwner), org.Member(t, person.RoleOwner)
			left := make(chan error)
			go func() { left <- people.Remove(ctx, one.Principal(), one.Person.Email) }()
			_, demoted := people.SetRole(ctx, two.Principal(), two.Person.Email, person.RoleAdmin)
			if leaving := <-left; fault.Is(leaving, fault.Conflict) == fault.Is(demoted, fault.Conflict) {
				t.Fatalf("exactly one should be refused: %v, %v", leaving, demoted)
			}
			members, _ := people.Members(ctx, org.Operator)
			at := slices.IndexFunc(members, func(m person.Member) bool { return m.Role == person.RoleOwner })
			if at < 0 {
				t.Fatalf("no owner is left in %v", members)
			}
			want(t, "the operator removing the last owner", people.Remove(ctx, org.Operator, members[at].Email), fault.Conflict)
		}
	})

	t.Run("removal leaves the account signed in, and is audited", func(t *testing.T) {
		org := site.NewOrg(t)
		admin, leaver := org.Member(t, person.RoleAdmin), org.Member(t, person.RoleMember)
		session, bystander := signIn(t, site, leaver.Person.Email), signIn(t, site, admin.Person.Email)
		want(t, "removing", people.Remove(ctx, admin.Principal(), leaver.Person.Email), "")
		if !signedIn(t, site, session) || !signedIn(t, site, bystander) {
			t.Error("a session has ended, which is not the organisation's to end")
		}
		if last := org.Audit(t)[0]; last.Action != "member.remove" || last.ActorName != admin.Person.Email || last.ActorKind != principal.Member {
			t.Errorf("the last audit entry is %+v", last)
		}
	})

	t.Run("an invitation ends with its maker's right to make it", func(t *testing.T) {
		org := site.NewOrg(t)
		removed, demoted := org.Member(t, person.RoleAdmin).Principal(), org.Member(t, person.RoleAdmin).Principal()
		revoked := tokenOf(t, site, org, principal.Admin)
		var offers []person.Offer
		for _, who := range []principal.Principal{removed, demoted, revoked} {
			_, offer := invite(t, site, who, newEmail(), person.RoleMember)
			offers = append(offers, offer)
		}
		want(t, "removing", people.Remove(ctx, org.Operator, removed.Name), "")
		_, err := people.SetRole(ctx, org.Operator, demoted.Name, person.RoleMember)
		want(t, "demoting", err, "")
		want(t, "revoking", site.Tokens.Revoke(ctx, org.Operator, revoked.Name), "")
		for _, offer := range offers {
			_, err := people.AcceptWithPassword(ctx, newClient(), offer, testenv.Password)
			want(t, "accepting from "+offer.InvitedBy, err, fault.NotFound)
		}
		_, _, err = people.Invite(ctx, demoted, newEmail(), person.RoleMember)
		want(t, "inviting with a principal from before the demotion", err, fault.Forbidden)
	})

	t.Run("an invitation works once, for its address, until it expires or is replaced", func(t *testing.T) {
		org, guest := site.NewOrg(t), site.NewOrg(t).Member(t, person.RoleMember).Person
		replaced, _ := invite(t, site, org.Operator, guest.Email, person.RoleOwner)
		code, offer := invite(t, site, org.Operator, guest.Email, person.RoleAdmin)
		want(t, "another person accepting", people.Accept(ctx, squat(t, site).Person, offer), fault.Forbidden)
		want(t, "accepting", people.Accept(ctx, guest, offer), "")
		if joined, err := people.Membership(ctx, guest, org.Slug); joined.Role != person.RoleAdmin {
			t.Errorf("joined as %+v, %v", joined, err)
		}
		_, _, err := people.Invite(ctx, org.Operator, guest.Email, person.RoleMember)
		want(t, "inviting a member", err, fault.Conflict)
		expired, _ := invite(t, site, org.Operator, newEmail(), person.RoleMember)
		execute(t, site, "UPDATE invitations SET expires_at = now() WHERE hash = $1", token.Hash(expired))
		for _, dead := range []string{replaced, code, expired, "made-up"} {
			_, err := people.Offer(ctx, dead)
			want(t, "reading a dead invitation", err, fault.NotFound)
		}
	})
}
