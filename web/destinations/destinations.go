// Package destinations is the console's pages of the Slack channels and webhooks that hear of alerts.
package destinations

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/destination"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/tunnel/via"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store   *destination.Store
	sources *datasource.Store
}

// Mount adds the pages. They name a destination by its id, so a stale one cannot act on a namesake.
func Mount(admins chi.Router, stores tenancy.Stores) {
	p := pages{stores.Destinations, stores.Sources}
	admins.Get("/destinations", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		return p.list(w, r, form{values: url.Values{"default": {"on"}}})
	}))
	admins.Post("/destinations", ui.Handle(p.create))
	admins.Get("/destinations/{destination}", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		return p.show(w, r, form{})
	}))
	admins.Post("/destinations/{destination}", ui.Handle(p.update))
	admins.Post("/destinations/{destination}/test", ui.Handle(p.test))
	admins.Post("/destinations/{destination}/delete", ui.Handle(p.delete))
}

// form is what was typed, and what was wrong with it.
type form struct {
	values  url.Values
	problem error
	tunnels via.Tunnels
}

// urlField must be filled in again if the form comes back without the URL that was typed.
func (f form) urlField(help string, required bool) ui.Field {
	if f.problem != nil && strings.TrimSpace(f.values.Get("url")) != "" {
		help, required = "It is never put in a page, so enter it again.", true
	}
	return ui.Field{Name: "url", Label: "URL", Help: help, Required: required, Secret: true, Code: true, Autocomplete: "off"}
}

func pageOf(d destination.Destination) string { return "/destinations/" + d.ID.String() }

// settingsOf takes a blank URL to keep the stored one, as that is never put in the form.
func settingsOf(values url.Values) destination.Settings {
	settings := destination.Settings{Name: new(values.Get("name")), Default: new(values.Has("default")), Tunnel: ui.ChosenTunnel(values)}
	if values.Has("kind") {
		settings.Kind = new(values.Get("kind"))
	}
	if strings.TrimSpace(values.Get("url")) != "" {
		settings.URL = new(values.Get("url"))
	}
	if values.Has("new_secret") {
		settings.Secret = new("")
	}
	return settings
}

func (p pages) list(w http.ResponseWriter, r *http.Request, typed form) error {
	if typed.problem != nil && ui.FromScript(r) {
		return typed.problem
	}
	who, _ := principal.FromContext(r.Context())
	all, err := p.store.List(r.Context(), who)
	if err == nil {
		typed.tunnels, err = p.sources.Tunnels(r.Context(), who)
	}
	if err != nil {
		return err
	}
	failing, err := p.store.Failing(r.Context(), who)
	if err == nil {
		ui.RenderOutcome(w, r, typed.problem, listPage(all, failing, typed))
	}
	return err
}

func (p pages) show(w http.ResponseWriter, r *http.Request, typed form) error {
	if typed.problem != nil && ui.FromScript(r) {
		return typed.problem
	}
	who, _ := principal.FromContext(r.Context())
	all, err := p.store.List(r.Context(), who)
	if err != nil {
		return err
	}
	found, err := all.Find(chi.URLParam(r, "destination"))
	if err != nil {
		return err
	}
	inForce := func(secret string) bool { return p.store.SignsWith(found, secret) }
	if secret := ui.Once(r, inForce); secret != "" {
		ui.Render(w, r, http.StatusOK, secretPage(destination.Saved{Destination: found, Secret: secret}))
		return nil
	}
	if typed.values == nil {
		typed.values = url.Values{"name": {found.Name}, "tunnel": {found.Tunnel.Label()}}
		if found.Default {
			typed.values.Set("default", "on")
		}
	}
	if typed.tunnels, err = p.sources.Tunnels(r.Context(), who); err != nil {
		return err
	}
	messages, err := p.store.Messages(r.Context(), who, found.ID.String())
	if err == nil {
		ui.RenderOutcome(w, r, typed.problem, destinationPage(found, messages, typed))
	}
	return err
}

func (p pages) create(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	saved, err := p.store.Create(r.Context(), who, settingsOf(r.PostForm))
	if err != nil {
		return p.list(w, r, form{values: r.PostForm, problem: err})
	}
	return done(w, r, saved)
}

func (p pages) update(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	saved, err := p.store.Update(r.Context(), who, chi.URLParam(r, "destination"), settingsOf(r.PostForm))
	if err != nil {
		return p.show(w, r, form{values: r.PostForm, problem: err})
	}
	return done(w, r, saved)
}

func done(w http.ResponseWriter, r *http.Request, saved destination.Saved) error {
	page := ui.Path(r.Context(), pageOf(saved.Destination))
	if saved.Secret != "" {
		return ui.ShowOnce(w, r, page, saved.ID.String(), saved.Secret)
	}
	ui.Done(w, r, page, "“%s” is saved.", saved.Name)
	return nil
}

func (p pages) test(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	id := chi.URLParam(r, "destination")
	err := p.store.SendTest(r.Context(), who, id)
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), "/destinations/"+url.PathEscape(id)),
			"A message is on its way. Reload in a few seconds to see how it went.")
	}
	return err
}

func (p pages) delete(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	deleted, err := p.store.Delete(r.Context(), who, chi.URLParam(r, "destination"))
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), "/destinations"), "“%s” is removed.", deleted.Name)
	}
	return err
}
