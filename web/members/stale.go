package members

import (
	"net/http"

	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/web/ui"
)

func memberVersion(m person.Member) string {
	return seen.Of(m.ID, m.JoinedAt.UnixMicro(), m.Role, m.Teams == nil, m.Teams)
}

func invitationVersion(i person.Invitation) string {
	return seen.Of(i.ID(), i.Email, i.Role, i.ExpiresAt.Unix())
}

// unlessStale runs a form that names an address only if that still stands for what its page showed.
// Of an address that is gone, the store tells.
func (p pages) unlessStale(
	same func(*http.Request) error, serve func(http.ResponseWriter, *http.Request) error,
) http.HandlerFunc {
	return ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		if _, named := seen.FromContext(r.Context()); named {
			if err := same(r); err != nil {
				return p.draw(w, r, view{problem: err})
			}
		}
		return serve(w, r)
	})
}

func (p pages) sameMember(r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.people.Members(r.Context(), who)
	for _, one := range all {
		if one.Email == r.PostForm.Get("email") {
			return seen.Check(r.Context(), "that member's access", memberVersion(one))
		}
	}
	return err
}

func (p pages) sameInvitation(r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.people.Invitations(r.Context(), who)
	for _, one := range all {
		if one.Email == r.PostForm.Get("email") {
			return seen.Check(r.Context(), "that invitation", invitationVersion(one))
		}
	}
	return err
}
