package person

import (
	"context"
	"errors"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// DeleteAccount takes a signed-in person out of their organisations, and deletes their account.
// current is their password, if they have one.
func (s *Store) DeleteAccount(ctx context.Context, from Client, who Person, current string) error {
	if err := who.requireAccount(); err != nil && !who.Provided {
		return err
	}
	if who.HasPassword {
		account, err := s.byEmail(ctx, who.Email)
		if err != nil {
			return err
		}
		if err := s.prove(ctx, from, who.Email, account, current); fault.Is(err, fault.Forbidden) {
			return fault.New(fault.Forbidden, "the password is wrong")
		} else if err != nil {
			return err
		}
	}
	err := s.db.AsPerson(ctx, who.ID, func(q *queries.Queries) error {
		if err := leaveAll(ctx, q, who); err != nil {
			return err
		}
		return q.DeletePerson(ctx, who.ID)
	})
	if db.IsOrphan(err) {
		return fault.New(fault.Conflict, "you have just joined an organisation").WithHint("Nothing was deleted. Try again.")
	}
	return err
}

func leaveAll(ctx context.Context, q *queries.Queries, who Person) error {
	memberships, err := q.ListMemberships(ctx, who.ID)
	if err != nil {
		return err
	}
	var ownedAlone []string
	for _, one := range memberships {
		if err := q.EnterOrg(ctx, one.Org.ID); err != nil {
			return err
		}
		switch err := leave(ctx, q, actor(one.Org.ID, who, Role(one.Role))); {
		case errors.Is(err, errLastProvenOwner):
			return lastProvenOwner("you are the only owner of " + one.Org.Slug)
		case fault.Is(err, fault.Conflict):
			ownedAlone = append(ownedAlone, one.Org.Slug)
		case err != nil && !db.IsMissing(err): // missing, if they or the organisation were removed meanwhile
			return err
		}
	}
	if len(ownedAlone) > 0 {
		return fault.New(fault.Conflict, "you are the only owner of %s", strings.Join(ownedAlone, ", ")).
			WithHint("First make somebody else an owner, or delete the organisation. If you cannot get in to it, ask the operator of this server.")
	}
	return nil
}

func leave(ctx context.Context, q *queries.Queries, who principal.Principal) error {
	if _, err := q.LockOrg(ctx, who.Org); err != nil {
		return err
	}
	row, err := q.GetMember(ctx, who.Org, who.Name)
	if err != nil {
		return err
	}
	if err := keepAnOwner(ctx, q, who.Org, memberOf(row)); err != nil {
		return err
	}
	return expel(ctx, q, who, memberOf(row))
}
