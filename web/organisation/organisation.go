// Package organisation serves an owner's pages: single sign-on, the export, and deleting the organisation.
package organisation

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/sso"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

const pagePath, ssoPath = "/organisation", "/organisation/sso"

// Export returns an organisation's settings as JSON, and refuses all but an owner.
type Export func(context.Context, principal.Principal) ([]byte, error)

type pages struct {
	tenancy.Stores
	public *url.URL
	export Export
	log    *slog.Logger
}

// Mount adds the pages to an organisation's router. The stores refuse whoever is not an owner.
func Mount(router chi.Router, stores tenancy.Stores, public *url.URL, export Export, log *slog.Logger) {
	p := pages{stores, public, export, log}
	router.Get(pagePath, ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.draw(w, r, nil) }))
	router.Get(pagePath+"/export.json", ui.Handle(p.download))
	router.Post(pagePath+"/delete", ui.Handle(p.delete))
	router.Get(ssoPath, ui.Handle(p.showSSO))
	router.Post(ssoPath, ui.Handle(p.saveSSO))
	router.Post(ssoPath+"/remove", ui.Handle(p.removeSSO))
}

type view struct {
	viewer   person.Membership
	provider sso.Provider
	// confirmation is what a refused deletion's form held.
	confirmation string
	problem      error
}

func (p pages) draw(w http.ResponseWriter, r *http.Request, problem error) (err error) {
	shown := view{problem: problem, confirmation: r.PostForm.Get("confirm")}
	shown.viewer, _ = session.Membership(r.Context())
	if shown.viewer.Role != person.RoleOwner {
		return fault.New(fault.Forbidden, "this is for owners").WithHint("Ask one of them to do it.")
	}
	if shown.provider, err = p.SSO.Get(r.Context(), shown.viewer.Principal()); err != nil {
		return err
	}
	ui.RenderOutcome(w, r, problem, page(shown))
	return nil
}

func (p pages) download(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	document, err := p.export(r.Context(), viewer.Principal())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Disposition", `attachment; filename="spanglass-`+viewer.Org.Slug+`.json"`)
	_, _ = w.Write(document)
	return nil
}

func (p pages) delete(w http.ResponseWriter, r *http.Request) error {
	viewer, _ := session.Membership(r.Context())
	// A name can be taken again, by an organisation that the page was not about.
	if r.PostForm.Get("id") != viewer.Org.ID.String() {
		return p.draw(w, r, fault.New(fault.NotFound, "that page was for another organisation").WithHint("Nothing was deleted."))
	}
	if !strings.EqualFold(strings.TrimSpace(r.PostForm.Get("confirm")), viewer.Org.Slug) {
		return p.draw(w, r, fault.Invalid("type %s to confirm", viewer.Org.Slug).WithHint("Nothing was deleted."))
	}
	if err := p.People.DeleteOrg(r.Context(), viewer.Principal()); err != nil {
		return err
	}
	// Its audit log goes with it.
	p.log.Info("an owner deleted an organisation", "org", viewer.Org.Slug, "owner", viewer.Person.Email)
	ui.Done(w, r, session.Home(viewer.Person), "%s is deleted. Its name is free once its data is gone.", viewer.Org.Slug)
	return nil
}
