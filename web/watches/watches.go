// Package watches is the console's pages of the thresholds over logs and spans that Spanglass evaluates itself.
package watches

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/watch"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store        *watch.Store
	destinations *destination.Store
	sources      *datasource.Store
	tenants      *access.Directory
}

// Mount adds the pages. Members can read them, since a webhook's link may reach anyone who is on call.
func Mount(members, admins chi.Router, stores tenancy.Stores, tenants *access.Directory) {
	p := pages{stores.Watches, stores.Destinations, stores.Sources, tenants}
	members.Get("/watches", ui.Handle(p.list))
	members.Get("/watches/{watch}", ui.Handle(p.show))
	admins.Get("/watches/new", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		return p.form(w, r, form{values: blankForm()})
	}))
	admins.Post("/watches/new", ui.Handle(p.create))
	admins.Get("/watches/{watch}/edit", ui.Handle(p.edit))
	admins.Post("/watches/{watch}/edit", ui.Handle(p.update))
	admins.Post("/watches/{watch}/test", ui.Handle(p.test))
	admins.Post("/watches/{watch}/delete", ui.Handle(p.delete))
}

// open gives the pages their reach: they are about the watches of all instances.
func (p pages) open(r *http.Request) (access.Access, error) {
	who, _ := principal.FromContext(r.Context())
	caller, err := p.tenants.Open(r.Context(), who)
	return caller.Everywhere(), err
}

func (p pages) named(r *http.Request) (access.Access, watch.Watch, error) {
	caller, err := p.open(r)
	if err != nil {
		return caller, watch.Watch{}, err
	}
	found, err := caller.Watches().Get(r.Context(), chi.URLParam(r, "watch"))
	return caller, found, err
}

func (p pages) list(w http.ResponseWriter, r *http.Request) error {
	caller, err := p.open(r)
	if err != nil {
		return err
	}
	all, err := caller.Watches().List(r.Context())
	if err == nil {
		ui.Render(w, r, http.StatusOK, listPage(all))
	}
	return err
}

func (p pages) show(w http.ResponseWriter, r *http.Request) error {
	caller, found, err := p.named(r)
	if err != nil {
		return err
	}
	inForce := func(secret string) bool { return p.store.SignsWith(found, secret) }
	if secret := ui.Once(r, inForce); secret != "" {
		ui.Render(w, r, http.StatusOK, secretPage(watch.Saved{Watch: found, Secret: secret}))
		return nil
	}
	events, err := caller.Watches().Events(r.Context(), found.ID.String())
	if err == nil {
		ui.Render(w, r, http.StatusOK, watchPage(found, events))
	}
	return err
}

func (p pages) form(w http.ResponseWriter, r *http.Request, shown form) error {
	if shown.problem != nil && ui.FromScript(r) {
		return shown.problem
	}
	caller, err := p.open(r)
	if err != nil {
		return err
	}
	shown.instances, shown.teams = caller.Instances(), caller.Teams().Names()
	if shown.destinations, err = p.destinations.List(r.Context(), caller.Principal()); err != nil {
		return err
	}
	if shown.tunnels, err = p.sources.Tunnels(r.Context(), caller.Principal()); err != nil {
		return err
	}
	instances, err := p.sources.Instances(r.Context(), caller.Principal().Org)
	if err != nil {
		return err
	}
	shown.offered = append(instances.IDs(), shown.tunnels.IDs()...)
	for _, one := range caller.Teams() {
		shown.offered = append(shown.offered, one.ID)
	}
	for _, one := range shown.destinations {
		shown.offered = append(shown.offered, one.ID)
	}
	ui.RenderOutcome(w, r, shown.problem, formPage(shown))
	return nil
}

func (p pages) create(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	var saved watch.Saved
	settings, err := settingsOf(r.PostForm)
	if err == nil {
		saved, err = p.store.Create(r.Context(), who, r.PostForm.Get("instance"), settings)
	}
	if err != nil {
		return p.form(w, r, form{values: r.PostForm, problem: err})
	}
	return done(w, r, saved)
}

func (p pages) edit(w http.ResponseWriter, r *http.Request) error {
	_, found, err := p.named(r)
	if err != nil {
		return err
	}
	return p.form(w, r, form{stored: &found, values: formOf(found)})
}

func (p pages) update(w http.ResponseWriter, r *http.Request) error {
	caller, found, err := p.named(r)
	if err != nil {
		return err
	}
	var saved watch.Saved
	settings, err := settingsOf(r.PostForm)
	if err == nil {
		saved, err = p.store.Update(r.Context(), caller.Principal(), found.ID.String(), settings)
	}
	if err != nil {
		return p.form(w, r, form{stored: &found, values: r.PostForm, problem: err})
	}
	return done(w, r, saved)
}

func done(w http.ResponseWriter, r *http.Request, saved watch.Saved) error {
	if saved.Secret != "" {
		return ui.ShowOnce(w, r, ui.Path(r.Context(), saved.Page()), saved.ID.String(), saved.Secret)
	}
	ui.Done(w, r, ui.Path(r.Context(), saved.Page()), "“%s” is saved, and will be evaluated within seconds.", saved.Name)
	return nil
}

func (p pages) test(w http.ResponseWriter, r *http.Request) error {
	caller, found, err := p.named(r)
	if err == nil {
		err = p.store.SendTest(r.Context(), caller.Principal(), found.ID.String())
	}
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), found.Page()), "A message is on its way. Reload in a few seconds to see how it went.")
	}
	return err
}

func (p pages) delete(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	deleted, err := p.store.Delete(r.Context(), who, chi.URLParam(r, "watch"))
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), "/watches"), "“%s” is deleted.", deleted.Name)
	}
	return err
}

// recordsPage shows in the playground the records that match in the window up to end.
func recordsPage(w watch.Watch, end time.Time) string {
	call := w.Records(end.Truncate(time.Second))
	query := url.Values{
		"instance": {w.Instance}, "signal": {w.Signal},
		"start": {call.Arguments.Start.Format(time.RFC3339)}, "end": {call.Arguments.End.Format(time.RFC3339)},
	}
	if terms := w.Terms(); len(terms) > 0 {
		query.Set("where", "["+strings.Join(termTexts(terms), ",")+"]")
	}
	if w.Team != nil {
		query.Set("as_team", w.Team.Name)
	}
	return "/playground/" + call.Tool + "?" + query.Encode()
}
