// Package tunnels is the console's pages of the tunnels to an organisation's private networks.
package tunnels

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"

	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/tunnel"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store  *tunnel.Store
	public *url.URL
}

// Mount adds the pages. They name a tunnel by its id, so a stale one cannot act on a namesake.
func Mount(admins chi.Router, store *tunnel.Store, public *url.URL) {
	p := pages{store, public}
	admins.Get("/tunnels", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.list(w, r, nil) }))
	admins.Post("/tunnels", ui.Handle(p.create))
	admins.Get("/tunnels/names", ui.Handle(p.names))
	admins.Get("/tunnels/{tunnel}", ui.Handle(p.show))
	admins.Get("/tunnels/{tunnel}/status", ui.Handle(p.status))
	admins.Post("/tunnels/{tunnel}/rotate", ui.Handle(p.rotate))
	admins.Post("/tunnels/{tunnel}/remove", ui.Handle(p.remove))
}

func pageOf(t tunnel.Tunnel) string { return "/tunnels/" + t.ID.String() }

func (p pages) list(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.store.List(r.Context(), who)
	if err == nil {
		ui.RenderOutcome(w, r, problem, listPage(all, r.Form, problem))
	}
	return err
}

// names is for the forms that choose a tunnel.
func (p pages) names(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	all, err := p.store.List(r.Context(), who)
	if err != nil {
		return err
	}
	ids := map[string]string{}
	for _, one := range all {
		ids[one.Name] = one.ID.String()
	}
	w.Header().Set("Content-Type", "application/json")
	return json.MarshalWrite(w, map[string]any{"ids": ids}, json.Deterministic(true))
}

func (p pages) named(r *http.Request) (tunnel.Tunnel, error) {
	who, _ := principal.FromContext(r.Context())
	return p.store.Get(r.Context(), who, chi.URLParam(r, "tunnel"))
}

func (p pages) show(w http.ResponseWriter, r *http.Request) error {
	found, err := p.named(r)
	if err != nil {
		return err
	}
	switch token := ui.Once(r, found.HasToken); {
	case token == "":
		ui.Render(w, r, http.StatusOK, tunnelPage(found, p.command("sgt_...", lastAllowed(found))))
	case r.Form.Has("allow"):
		allow := strings.FieldsFunc(r.Form.Get("allow"), func(r rune) bool { return r == ',' || r == ' ' })
		ui.Render(w, r, http.StatusOK, issuedPage("The tunnel is ready", found, p.command(token, allow)))
	default:
		command := p.command(token, lastAllowed(found))
		ui.Render(w, r, http.StatusOK, issuedPage("The tunnel has a new token", found, command))
	}
	return nil
}

func (p pages) status(w http.ResponseWriter, r *http.Request) error {
	found, err := p.named(r)
	if err == nil {
		statusOf(found).Send(w, http.StatusOK)
	}
	return err
}

func statusOf(t tunnel.Tunnel) ui.Reply {
	connected := t.Connected()
	if len(connected) == 0 {
		return ui.Reply{
			Tone: ui.Info, Message: "Waiting for a client…",
			Hint: "If it does not connect, add --check to the command: it says what is in the way.",
		}
	}
	first := connected[0]
	return ui.Reply{
		Tone: ui.Good, Message: "Connected.",
		Hint: fmt.Sprintf("%s runs version %s, and allows %s.", first.Host, first.Version, strings.Join(first.Allow, ", ")),
	}
}

func (p pages) create(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	made, err := p.store.Create(r.Context(), who, r.PostForm.Get("name"))
	if err != nil {
		return p.list(w, r, err)
	}
	return showToken(w, r, made, "?"+url.Values{"allow": {r.PostForm.Get("allow")}}.Encode())
}

func showToken(w http.ResponseWriter, r *http.Request, made tunnel.Issued, query string) error {
	return ui.ShowOnce(w, r, ui.Path(r.Context(), pageOf(made.Tunnel)+query), made.ID.String(), made.Token)
}

func (p pages) rotate(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	made, err := p.store.Rotate(r.Context(), who, chi.URLParam(r, "tunnel"))
	if err != nil {
		return err
	}
	return showToken(w, r, made, "")
}

func (p pages) remove(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	removed, err := p.store.Remove(r.Context(), who, chi.URLParam(r, "tunnel"))
	if err == nil {
		ui.Done(w, r, ui.Path(r.Context(), "/tunnels"), "“%s” is removed.", removed.Name)
	}
	return err
}

func lastAllowed(t tunnel.Tunnel) []string {
	if len(t.Clients) == 0 {
		return nil
	}
	return t.Clients[0].Allow
}

// plainWord means nothing to a shell.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_.,:/-]+$`)

// command is pasted into a shell, and the allow-list may be a client's word or a link's: it stays one argument.
func (p pages) command(token string, allow []string) string {
	list := strings.Join(allow, ",")
	if list == "" {
		list = "HOST:PORT"
	} else if !plainWord.MatchString(list) {
		list = "'" + strings.Map(keptInQuotes, list) + "'"
	}
	return fmt.Sprintf("SPANGLASS_URL=%s \\\nSPANGLASS_TUNNEL_TOKEN=%s \\\nspanglass-tunnel --allow %s", p.public, token, list)
}

// keptInQuotes replaces what no rule holds, and some shell or terminal would act on even in quotes.
func keptInQuotes(r rune) rune {
	if r <= ' ' || r > '~' || r == '\'' || r == '\\' {
		return '?'
	}
	return r
}
