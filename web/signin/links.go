package signin

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy/person"
	"example.com/spanglass/web/session"
	"example.com/spanglass/web/ui"
)

func (p pages) showLink(w http.ResponseWriter, r *http.Request) error { return p.drawLink(w, r, nil) }

func (p pages) drawLink(w http.ResponseWriter, r *http.Request, problem error) error {
	link, err := p.people.Link(r.Context(), chi.URLParam(r, "code"))
	if err != nil {
		return err
	}
	ui.RenderOutcome(w, r, problem, linkPage(r.URL.Path, link, p.people.SendsMail(), problem))
	return nil
}

func (p pages) useLink(w http.ResponseWriter, r *http.Request) error {
	if err := typedAlike(r); err != nil {
		return p.drawLink(w, r, err)
	}
	started, err := p.people.UseLink(r.Context(), chi.URLParam(r, "code"), r.PostForm.Get("password"))
	if err != nil {
		return p.drawLink(w, r, err)
	}
	return p.enter(w, r, started, "/")
}

func (p pages) showInvitation(w http.ResponseWriter, r *http.Request) error {
	offer, err := p.people.Offer(r.Context(), chi.URLParam(r, "code"))
	if err != nil {
		return err
	}
	ui.Render(w, r, http.StatusOK, invitationPage(r.URL.Path, offer, p.provider, p.people.SendsMail(), nil))
	return nil
}

func (p pages) acceptInvitation(w http.ResponseWriter, r *http.Request) error {
	offer, err := p.people.Offer(r.Context(), chi.URLParam(r, "code"))
	if err != nil {
		return err
	}
	if err := p.accept(w, r, offer); err != nil {
		ui.RenderOutcome(w, r, err, invitationPage(r.URL.Path, offer, p.provider, p.people.SendsMail(), err))
		return nil
	}
	ui.Done(w, r, "/o/"+offer.Slug, "You have joined %s.", offer.Slug)
	return nil
}

func (p pages) accept(w http.ResponseWriter, r *http.Request, offer person.Offer) error {
	if who, signedIn := session.Person(r.Context()); signedIn {
		return p.people.Accept(r.Context(), who, offer)
	}
	if err := typedAlike(r); err != nil {
		return err
	}
	started, err := p.people.AcceptWithPassword(r.Context(), p.sessions.Client(r), offer, r.PostForm.Get("password"))
	if err != nil {
		return err
	}
	return p.sessions.Start(w, r, started)
}
