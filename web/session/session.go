// Package session keeps a browser signed in, and tells the console's pages who is asking and in which role.
package session

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/sso"
)

// Manager reads and writes the cookies, and guards routes.
type Manager struct {
	people *person.Store
	secure bool
	fail   func(http.ResponseWriter, *http.Request, error)
}

// NewManager returns a manager. fail draws the page for an error, with the status that fits its kind.
func NewManager(people *person.Store, public *url.URL, fail func(http.ResponseWriter, *http.Request, error)) *Manager {
	return &Manager{people: people, secure: public.Scheme == "https", fail: fail}
}

type (
	personKey     struct{}
	membershipKey struct{}
)

// Person returns who is signed in, below any of the Manager's middleware.
func Person(ctx context.Context) (person.Person, bool) {
	who, ok := ctx.Value(personKey{}).(person.Person)
	return who, ok
}

// Membership returns their place in the route's organisation, below RequireMember.
func Membership(ctx context.Context) (person.Membership, bool) {
	membership, ok := ctx.Value(membershipKey{}).(person.Membership)
	return membership, ok
}

// Load finds who is signed in, and lets others pass too.
func (m *Manager) Load(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, loaded := Person(r.Context()); !loaded {
			who, found, err := m.people.BySession(r.Context(), m.Cookie(r, sessionCookie))
			if err != nil {
				m.fail(w, r, err)
				return
			}
			if found {
				r = r.WithContext(context.WithValue(r.Context(), personKey{}, who))
			}
		}
		next.ServeHTTP(w, r)
	})
}

// RequirePerson sends whoever is not signed in to do so, and afterwards back.
func (m *Manager) RequirePerson(next http.Handler) http.Handler {
	return m.Load(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := Person(r.Context()); !ok {
			sendTo(w, r, SignInPath)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// sendTo redirects to a page for signing in, which then leads back.
func sendTo(w http.ResponseWriter, r *http.Request, entrance string) {
	http.Redirect(w, r, WithNext(entrance, returnPath(r)), http.StatusSeeOther)
}

// RequireMember is RequirePerson for a route with {org}. It adds the Membership and its principal to the context.
// To whoever is not a member, the organisation does not exist.
func (m *Manager) RequireMember(next http.Handler) http.Handler {
	return m.RequirePerson(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := Person(r.Context())
		membership, err := m.people.Membership(r.Context(), who, chi.URLParam(r, "org"))
		switch {
		case fault.Is(err, fault.NotFound) && who.IsConfined():
			sendTo(w, r, SignInPath) // their own account may reach it
			return
		case err != nil:
			m.fail(w, r, err)
			return
		case membership.NeedsSSO:
			sendTo(w, r, sso.SignInPath(membership.Org.Slug))
			return
		}
		ctx := context.WithValue(r.Context(), membershipKey{}, membership)
		next.ServeHTTP(w, r.WithContext(principal.NewContext(ctx, membership.Principal())))
	}))
}

// Rechecking goes below RequireMember. It lets the calls that a page makes find out that their
// session has ended, or that their member has been removed or demoted.
func (m *Manager) Rechecking(verifier *person.Verifier) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			membership, _ := Membership(r.Context())
			secret := m.Cookie(r, sessionCookie)
			ctx := principal.WithCheck(r.Context(), func(ctx context.Context) error {
				return verifier.Verify(ctx, secret, membership)
			})
			next.ServeHTTP(w, r.WithContext(ctx))
		})
	}
}

// RequireAdmin goes below RequireMember, and lets only admins and owners pass.
func (m *Manager) RequireAdmin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if membership, _ := Membership(r.Context()); !membership.Role.AtLeast(person.RoleAdmin) {
			m.fail(w, r, fault.New(fault.Forbidden, "this is for admins and owners").WithHint("Ask one of them to do it, or to change your role."))
			return
		}
		next.ServeHTTP(w, r)
	})
}
