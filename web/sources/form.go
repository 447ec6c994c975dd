package sources

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"example.com/spanglass/connectors/egress"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/tunnel/via"
	"example.com/spanglass/web/ui"
)

// form is what the page of one datasource shows. It has no place for a secret, so none can be sent back.
type form struct {
	kind                datasource.Kind
	instance, url, mode string
	instances           datasource.Instances
	// tunnel is the chosen one of tunnels, or empty.
	tunnel  string
	tunnels via.Tunnels
	// stored is nil for a new datasource.
	stored *datasource.Datasource
	// scopes are the OAuth2 scopes of stored.
	scopes   []string
	firstRun bool
	// importing makes it the form of an import from Grafana.
	importing bool
	// plain holds what was posted in the fields that are no secret.
	plain   url.Values
	problem error
}

// choosesInstance is false where there is no choice to make, nor one to correct.
func (f form) choosesInstance() bool {
	_, gone := f.instances.Find(f.instance)
	return len(f.instances) > 1 || gone != nil
}

// checkInstance fails if the chosen one has been removed since the form was opened. The store would
// make it again, or take its namesake.
func (f form) checkInstance(ctx context.Context) error {
	instance, err := f.instances.Find(f.instance)
	if err != nil {
		return err
	}
	return seen.CheckChosen(ctx, "the instance of that name", instance.ID)
}

func (f form) after(ctx context.Context) string {
	if f.firstRun {
		return ui.Path(ctx, "")
	}
	return ui.Path(ctx, "/datasources")
}

// readForm takes the values of the address, and over them those that were posted.
func (p pages) readForm(r *http.Request) (f form, err error) {
	who, _ := principal.FromContext(r.Context())
	f = form{instance: r.Form.Get("instance"), url: showable(r.PostForm.Get("url")), mode: r.PostForm.Get("mode"), firstRun: r.Form.Has("first")}
	if f.kind, err = datasource.ParseKind(cmp.Or(r.Form.Get("kind"), string(datasource.Prometheus))); err != nil {
		return f, err
	}
	f.tunnel, f.plain = r.Form.Get("tunnel"), url.Values{}
	for _, name := range []string{
		"scopes", "region", "cloud_name", "no_check", "remove_scopes", "remove_headers", "remove_ca", "remove_cert",
	} {
		if r.PostForm.Has(name) {
			f.plain.Set(name, r.PostForm.Get(name))
		}
	}
	if f.tunnels, err = p.store.Tunnels(r.Context(), who); err != nil {
		return f, err
	}
	f.instances, err = p.store.Instances(r.Context(), who.Org)
	return f, err
}

func (p pages) readStored(r *http.Request) (form, error) {
	f, err := p.readForm(r)
	if err != nil {
		return f, err
	}
	who, _ := principal.FromContext(r.Context())
	stored, err := p.store.Get(r.Context(), who.Org, f.instance, f.kind)
	return p.over(r, f, stored), err
}

// over fills what the request has left open from a stored datasource.
func (p pages) over(r *http.Request, f form, stored datasource.Datasource) form {
	disclosed, _ := p.store.Disclose(stored) // a check or a save tells of one that does not open
	f.scopes = disclosed.OAuthScopes
	f.stored, f.url, f.mode = &stored, cmp.Or(f.url, stored.URL), cmp.Or(f.mode, string(stored.AuthMode))
	if !r.Form.Has("tunnel") {
		f.tunnel = stored.Tunnel.Label()
	}
	return f
}

// offer is where to make a tunnel for the address, if the problem is that the server cannot reach it.
func (f form) offer(ctx context.Context, problem error) string {
	address, err := egress.ParseURL(f.url)
	if err != nil || !errors.Is(problem, egress.ErrOutOfReach) {
		return ""
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return ui.Path(ctx, "/tunnels?"+url.Values{"allow": {net.JoinHostPort(address.Hostname(), port)}}.Encode())
}

func (p pages) blankForm(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readForm(r)
	if f.kind == datasource.Grafana || f.kind == datasource.Kubernetes {
		f.mode = string(egress.Bearer) // a service-account token
	}
	if err == nil {
		ui.Render(w, r, http.StatusOK, formPage(f))
	}
	return err
}

func (p pages) filledForm(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readStored(r)
	if err == nil {
		ui.Render(w, r, http.StatusOK, formPage(f))
	}
	return err
}

func (p pages) add(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readForm(r)
	if err != nil {
		return err
	}
	if err := f.checkInstance(r.Context()); err != nil {
		return f.finish(w, r, "", err)
	}
	return f.save(w, r, p.store.Add)
}

func (p pages) update(w http.ResponseWriter, r *http.Request) error {
	f, err := p.readStored(r)
	if err != nil {
		return err
	}
	return f.save(w, r, p.store.Update)
}

type saver func(context.Context, principal.Principal, datasource.Change) (datasource.Saved, error)

func (f form) save(w http.ResponseWriter, r *http.Request, store saver) error {
	who, _ := principal.FromContext(r.Context())
	var saved datasource.Saved
	settings, err := f.settings(r.PostForm)
	if err == nil {
		saved, err = store(r.Context(), who, datasource.Change{
			Instance: f.instance, Kind: f.kind, Settings: settings, NoCheck: r.PostForm.Has("no_check"),
		})
	}
	return f.finish(w, r, f.kind.Title()+" is saved. "+cmp.Or(ui.Sentence(saved.Checked), "It was not checked."), err)
}

// finish answers a post: it leaves the form and says what was done, or stays and says what is wrong.
func (f form) finish(w http.ResponseWriter, r *http.Request, done string, err error) error {
	switch {
	case err == nil:
		ui.Done(w, r, f.after(r.Context()), "%s", done)
	case ui.FromScript(r):
		reply := ui.Failure(r.Context(), err)
		reply.Offer = f.offer(r.Context(), err)
		reply.Send(w, ui.Status(err))
	default:
		f.problem = err
		ui.RenderOutcome(w, r, err, formPage(f))
	}
	return nil
}

// settings reads the posted fields. A blank one keeps what is stored, as the page cannot show that.
func (f form) settings(posted url.Values) (settings datasource.Settings, err error) {
	given := func(name, removal string) *string {
		if text := posted.Get(name); strings.TrimSpace(text) != "" || posted.Has(removal) {
			return &text
		}
		return nil
	}
	settings = datasource.Settings{
		URL: new(posted.Get("url")), Tunnel: ui.ChosenTunnel(posted), CA: given("ca", "remove_ca"),
		ClientCert: given("client_cert", "remove_cert"), ClientKey: given("client_key", "remove_cert"),
	}
	if headers := given("headers", "remove_headers"); headers != nil {
		if settings.Headers, err = datasource.ParseHeaders(strings.Split(*headers, "\n")); err != nil {
			return settings, err
		}
	}
	// The fields of the other modes are hidden, but still posted.
	mode := egress.Mode(posted.Get("mode"))
	if f.kind == datasource.Proxmox {
		// Proxmox shows a token's id and its secret apart. The whole token may be pasted in the second field.
		if token := strings.TrimSpace(posted.Get("token_id") + " " + posted.Get("token")); token != "" {
			settings.Secret = &token
		}
		return settings, nil
	}
	if f.kind.HasOwnSignIn() {
		mode = egress.Basic
	}
	switch mode {
	case egress.None:
		if strings.Contains(*settings.URL, "@") {
			mode = "" // a user and password pasted in the URL decide
		}
	case egress.Bearer:
		settings.Secret = given("token", "")
	case egress.Basic:
		settings.Secret, err = f.pair(posted.Get("user"), posted.Get("password"), "user and the password")
	case egress.OAuth2:
		settings.Secret, err = f.pair(posted.Get("client_id"), posted.Get("client_secret"), "client ID and the client secret")
		settings.TokenURL = given("token_url", "")
		if scopes := given("scopes", "remove_scopes"); scopes != nil {
			settings.OAuthScopes = append([]string{}, strings.Fields(strings.ReplaceAll(*scopes, ",", " "))...)
		}
	case egress.SigV4:
		key := strings.TrimSpace(posted.Get("secret_access_key"))
		if session := strings.TrimSpace(posted.Get("session_token")); session != "" {
			key += ":" + session
		}
		settings.Secret, err = f.pair(posted.Get("access_key_id"), key, "access key ID and the secret access key")
		settings.Region = given("region", "")
	}
	settings.Mode = new(string(mode))
	return settings, err
}

// pair joins two fields that are stored as one secret. With half of it, an edit would silently drop the other half.
func (f form) pair(name, secret, both string) (*string, error) {
	switch name = strings.TrimSpace(name); {
	case name == "" && secret == "":
		return nil, nil
	case name == "" || (secret == "" && f.stored != nil):
		return nil, fault.Invalid("enter both the %s", both)
	}
	return new(name + ":" + secret), nil
}

// showable takes from a URL as it was typed the parts that may hold a credential.
func showable(address string) string {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		scheme := ""
		for _, known := range []string{"http://", "https://"} {
			if strings.HasPrefix(address, known) {
				scheme = known
			}
		}
		address = scheme + address[at+1:]
	}
	address, _, _ = strings.Cut(address, "?")
	return address
}
