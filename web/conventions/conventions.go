// Package conventions is the console's page of the names that tools rely on in an instance's telemetry.
package conventions

import (
	"context"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/insight"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/convention"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store   *convention.Store
	runner  *tool.Runner
	tenants *access.Directory
}

// Mount adds the page to a router that only an organisation's admins reach.
func Mount(admins chi.Router, store *convention.Store, runner *tool.Runner, tenants *access.Directory) {
	p := pages{store, runner, tenants}
	admins.Get("/conventions", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.show(w, r, nil) }))
	admins.Post("/conventions", ui.Handle(p.save))
}

type view struct {
	instance string
	version  string
	tabs     []ui.Tab
	sections []section
	// values are the overrides by name: those stored, or those typed if problem refused them.
	values  map[string]string
	problem error
}

func address(r *http.Request, instance string) string {
	return ui.Path(r.Context(), "/conventions") + "?" + url.Values{"instance": {instance}}.Encode()
}

func (p pages) show(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	caller, err := p.tenants.OpenIn(r.Context(), who, r.Form.Get("instance"))
	if err != nil {
		return err
	}
	instance := caller.Instance()
	shown := view{instance: instance.Name, values: map[string]string{}, problem: problem}
	err = p.runner.WithInsight(r.Context(), caller, func(ctx context.Context, reader *insight.Reader) (err error) {
		shown.sections, err = discover(ctx, reader)
		return err
	})
	if err != nil {
		return err
	}
	for _, other := range caller.Instances() {
		shown.tabs = append(shown.tabs, ui.Tab{Label: other.Name, URL: address(r, other.Name), Current: other.ID == instance.ID})
	}
	overrides := caller.ConventionOverrides()
	shown.version = overrides.Version(instance.ID)
	if problem != nil {
		overrides = typed(r)
	}
	for _, field := range overrides.Fields() {
		shown.values[field.Name] = *field.Value
	}
	ui.RenderOutcome(w, r, problem, page(shown))
	return nil
}

func typed(r *http.Request) (overrides convention.Overrides) {
	for _, field := range overrides.Fields() {
		*field.Value = r.PostForm.Get(field.Name)
	}
	return overrides
}

func (p pages) save(w http.ResponseWriter, r *http.Request) error {
	who, _ := principal.FromContext(r.Context())
	instance := r.Form.Get("instance")
	if _, err := p.store.Set(r.Context(), who, instance, typed(r)); err != nil {
		return p.show(w, r, err)
	}
	ui.Done(w, r, address(r, instance), "The conventions are saved. They apply from the next call.")
	return nil
}
