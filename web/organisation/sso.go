package organisation

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

// ssoForm is the provider in force, and what the form holds.
type ssoForm struct {
	inForce                                      sso.Provider
	issuer, clientID, groupsClaim, groups, fresh string
	required                                     bool
	// keptSecret is one that was typed into a form that was refused, encrypted for its owner.
	keptSecret          string
	redirectURI, signIn string
	problem             error
}

func (p pages) showSSO(w http.ResponseWriter, r *http.Request) error {
	return p.drawSSO(w, r, nil, nil)
}

// drawSSO shows what was typed, or for nil what is in force.
func (p pages) drawSSO(w http.ResponseWriter, r *http.Request, form *ssoForm, problem error) error {
	viewer, _ := session.Membership(r.Context())
	found, err := p.SSO.Get(r.Context(), viewer.Principal())
	if err != nil {
		return err
	}
	if form == nil {
		r = r.WithContext(seen.NewContext(r.Context(), found.Version)) // not that of a refused removal
		form = &ssoForm{
			issuer: found.Issuer, clientID: found.ClientID, required: found.Required,
			groups: strings.Join(found.Groups, "\n"), groupsClaim: cmp.Or(found.GroupsClaim, sso.DefaultGroupsClaim),
			fresh: timespec.FormatDuration(cmp.Or(found.Fresh, sso.DefaultFresh)),
		}
	}
	form.inForce, form.problem = found, problem
	form.redirectURI = p.public.String() + sso.CallbackPath(viewer.Org.Slug)
	form.signIn = p.public.String() + sso.SignInPath(viewer.Org.Slug)
	ui.AllowFormRedirect(w)
	ui.RenderOutcome(w, r, problem, ssoPage(*form))
	return nil
}

func (p pages) saveSSO(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	posted := r.PostForm
	form := ssoForm{
		issuer: posted.Get("issuer"), clientID: posted.Get("client_id"), groupsClaim: posted.Get("groups_claim"),
		groups: posted.Get("groups"), fresh: posted.Get("fresh"), required: posted.Has("required"),
	}
	secret := cmp.Or(posted.Get("secret"), p.openKept(viewer, posted.Get("kept_secret")))
	_, problem := p.SSO.Set(r.Context(), viewer.Principal(), sso.Settings{
		Issuer: form.issuer, ClientID: form.clientID, Secret: secret, Groups: strings.Split(form.groups, "\n"),
		GroupsClaim: cmp.Or(strings.TrimSpace(form.groupsClaim), sso.DefaultGroupsClaim),
		Required:    &form.required, Fresh: form.fresh,
	})
	if problem == nil {
		ui.Done(w, r, ui.Path(r.Context(), ssoPath), "Single sign-on is saved.")
		return nil
	}
	if secret != "" {
		sealed, err := p.Keys.Seal(viewer.Org.ID, viewer.Person.ID, []byte(secret))
		if err != nil {
			return err
		}
		form.keptSecret = base64.RawURLEncoding.EncodeToString(sealed)
	}
	return p.drawSSO(w, r, &form, problem)
}

// openKept returns nothing for what it cannot read.
func (p pages) openKept(viewer person.Membership, kept string) string {
	sealed, _ := base64.RawURLEncoding.DecodeString(kept)
	plain, _ := p.Keys.Open(viewer.Org.ID, viewer.Person.ID, sealed)
	return string(plain)
}

func (p pages) removeSSO(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	removed, err := p.SSO.Remove(r.Context(), viewer.Principal())
	if err != nil && !fault.Is(err, fault.NotFound) { // which a second click finds
		return p.drawSSO(w, r, nil, err)
	}
	next, said := ui.Path(r.Context(), ssoPath), "Single sign-on is removed."
	if removed > 0 {
		said = "Single sign-on is removed, with " + ui.Count(removed, "member") + " who had no other way in."
	}
	if viewer.Person.IsConfined() {
		next = session.SignInURL(next)
	}
	ui.Done(w, r, next, "%s", said)
	return nil
}

func (f ssoForm) secretField() ui.Field {
	field := ui.Field{Name: "secret", Label: "Client secret", Type: "password", Autocomplete: "off"}
	switch {
	case f.keptSecret != "":
		field.Placeholder = "As you typed it"
	case f.inForce.Exists():
		field.Placeholder = "Unchanged"
	default:
		field.Required = true
	}
	return field
}

func (f ssoForm) removal() string {
	if f.inForce.Provided == 0 {
		return "Whoever signed in through it is signed out, and uses their own account again."
	}
	return "This also removes " + ui.Count(f.inForce.Provided, "member") + " with no other way in, and ends their apps."
}
