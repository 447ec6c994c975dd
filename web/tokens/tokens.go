// Package tokens is the console's pages that make, list and revoke refresh tokens.
package tokens

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/team"
	"example.com/spanglass/tenancy/token"
	"example.com/spanglass/web/ui"
)

const usualLife = "90d"

type pages struct {
	tenancy.Stores
	public *url.URL
}

// Mount adds the pages to a router that only an organisation's admins reach.
func Mount(admins chi.Router, stores tenancy.Stores, public *url.URL) {
	p := pages{stores, public}
	admins.Get("/tokens", ui.Handle(p.list))
	admins.Get("/tokens/new", ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		return p.form(w, r, url.Values{
			"scopes": principal.ScopeNames(principal.DefaultScopes()), "expires": {usualLife}, "team": {r.Form.Get("team")},
		}, nil)
	}))
	admins.Post("/tokens/new", ui.Handle(p.create))
	admins.Post("/tokens/revoke", ui.Handle(p.revoke))
}

func (p pages) list(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.Tokens.List(r.Context(), who.Org)
	if err != nil {
		return err
	}
	made := slices.IndexFunc(all, func(one token.Token) bool {
		return one.ID.String() == r.Form.Get("made") && one.RevokedAt == nil
	})
	if text := ui.Once(r, func(string) bool { return made >= 0 }); text != "" {
		ui.Render(w, r, http.StatusOK, createdPage(p.public, all[made], text))
		return nil
	}
	// An expired token stays in the main list, since it holds its name until it is revoked.
	var held, revoked []token.Token
	for _, listed := range slices.Backward(all) {
		if listed.RevokedAt == nil {
			held = append(held, listed)
		} else {
			revoked = append(revoked, listed)
		}
	}
	ui.Render(w, r, http.StatusOK, listPage(held, revoked))
	return nil
}

func (p pages) form(w http.ResponseWriter, r *http.Request, values url.Values, problem error) error {
	who, _ := principal.FromContext(r.Context())
	instances, err := p.Sources.Instances(r.Context(), who.Org)
	if err != nil {
		return err
	}
	teams, err := p.Teams.List(r.Context(), who)
	if err != nil {
		return err
	}
	offered := instances.IDs()
	for _, one := range teams {
		offered = append(offered, one.ID)
	}
	options := teamOptions(teams, values.Get("team"))
	ui.RenderOutcome(w, r, problem, formPage(values, instances, options, offered, problem))
	return nil
}

// teamOptions keeps a chosen team that is gone, or sending the form again would make a token of none.
func teamOptions(teams []team.Listed, chosen string) []ui.Option {
	options := []ui.Option{{Label: "None: it sees everything"}}
	for _, one := range teams {
		options = append(options, ui.Option{Value: one.Name})
	}
	if !slices.ContainsFunc(options, func(option ui.Option) bool { return option.Value == chosen }) {
		options = append(options, ui.Option{Value: chosen})
	}
	return options
}

func (p pages) create(w http.ResponseWriter, r *http.Request) error {
	scopes, badScopes := principal.ParseScopes(r.PostForm["scopes"])
	expiry, badExpiry := token.ParseExpiry(r.PostForm.Get("expires"), time.Now())
	if err := cmp.Or(badScopes, badExpiry); err != nil {
		return p.form(w, r, r.PostForm, err)
	}
	who, _ := principal.FromContext(r.Context())
	text, created, err := p.Tokens.Create(r.Context(), who, token.Spec{
		Name: r.PostForm.Get("name"), Scopes: scopes, Instances: r.PostForm["instances"], ExpiresAt: expiry,
		Team: r.PostForm.Get("team"),
	})
	if err != nil {
		return p.form(w, r, r.PostForm, err)
	}
	id := created.ID.String()
	return ui.ShowOnce(w, r, ui.Path(r.Context(), "/tokens?made="+id), id, text)
}

func (p pages) revoke(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	name := r.PostForm.Get("name")
	if err := p.Tokens.Revoke(r.Context(), who, name); err != nil {
		return err
	}
	ui.Done(w, r, ui.Path(r.Context(), "/tokens"), "Token “%s” is revoked.", name)
	return nil
}
