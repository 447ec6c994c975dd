// Package sources is the console's pages of datasources and instances.
package sources

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

type pages struct {
	store *datasource.Store
}

// Mount adds the pages to a router that only an organisation's admins reach.
func Mount(admins chi.Router, store *datasource.Store) {
	p := pages{store}
	admins.Get("/datasources", ui.Handle(func(w http.ResponseWriter, r *http.Request) error { return p.list(w, r, nil) }))
	admins.Get("/datasources/new", ui.Handle(p.blankForm))
	admins.Post("/datasources/new", ui.Handle(p.add))
	admins.Get(importPath, ui.Handle(p.importForm))
	admins.Post(importPath, ui.Handle(p.importFromGrafana))
	admins.Get("/datasources/edit", ui.Handle(p.filledForm))
	admins.Post("/datasources/edit", ui.Handle(p.update))
	admins.Post("/datasources/check", p.act(p.check))
	admins.Post("/datasources/remove", p.act(p.remove))
	admins.Post("/instances", p.act(p.createInstance))
	admins.Post("/instances/default", p.act(p.makeDefault))
	admins.Post("/instances/remove", p.act(p.removeInstance))
}

func (p pages) list(w http.ResponseWriter, r *http.Request, problem error) error {
	who, _ := principal.FromContext(r.Context())
	instances, err := p.store.Instances(r.Context(), who.Org)
	typed := ""
	if strings.HasSuffix(r.URL.Path, "/instances") {
		typed = r.PostForm.Get("instance")
	}
	if err == nil {
		ui.RenderOutcome(w, r, problem, listPage(instances, typed, problem))
	}
	return err
}

// action is a button of the list. It says what it did.
type action func(ctx context.Context, who principal.Principal, form url.Values) (string, error)

func (p pages) act(do action) http.HandlerFunc {
	return ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		who, _ := principal.FromContext(r.Context())
		done, err := do(r.Context(), who, r.PostForm)
		switch {
		case ui.FromScript(r) && err != nil:
			return err
		case ui.FromScript(r):
			ui.Reply{Tone: ui.Good, Message: done}.Send(w, http.StatusOK)
		case err != nil:
			return p.list(w, r, err)
		default:
			ui.Done(w, r, ui.Path(r.Context(), "/datasources"), "%s", done)
		}
		return nil
	})
}

func (p pages) check(ctx context.Context, who principal.Principal, form url.Values) (string, error) {
	answer, err := p.store.Check(ctx, who.Org, form.Get("instance"), datasource.Kind(form.Get("kind")))
	return ui.Sentence(answer), err
}

func (p pages) remove(ctx context.Context, who principal.Principal, form url.Values) (string, error) {
	kind := datasource.Kind(form.Get("kind"))
	return kind.Title() + " is removed.", p.store.Remove(ctx, who, form.Get("instance"), kind)
}

func (p pages) createInstance(ctx context.Context, who principal.Principal, form url.Values) (string, error) {
	created, err := p.store.CreateInstance(ctx, who, form.Get("instance"))
	return "Instance " + created.Name + " is ready for its datasources.", err
}

func (p pages) makeDefault(ctx context.Context, who principal.Principal, form url.Values) (string, error) {
	name := form.Get("instance")
	if err := p.store.SetDefaultInstance(ctx, who, name); err != nil {
		return "", err
	}
	instances, err := p.store.Instances(ctx, who.Org)
	serving := slices.IndexFunc(instances, func(one datasource.Instance) bool { return len(one.Datasources) > 0 })
	if serving > 0 {
		return name + " is the default. Until it has a datasource, calls that name no instance use " +
			instances[serving].Name + ".", err
	}
	return "Calls that name no instance now use " + name + ".", err
}

func (p pages) removeInstance(ctx context.Context, who principal.Principal, form url.Values) (string, error) {
	name := form.Get("instance")
	return "Instance " + name + " is removed.", p.store.RemoveInstance(ctx, who, name)
}

// addURL is the form for a new datasource. firstRun makes it lead back to the overview.
func addURL(ctx context.Context, instance string, kind datasource.Kind, firstRun bool) string {
	query := url.Values{"kind": {string(kind)}}
	if instance != "" {
		query.Set("instance", instance)
	}
	if firstRun {
		query.Set("first", "1")
	}
	return ui.Path(ctx, "/datasources/new?"+query.Encode())
}

func editURL(ctx context.Context, source datasource.Datasource) string {
	return ui.Path(ctx, "/datasources/edit?"+url.Values{"instance": {source.Instance}, "kind": {string(source.Kind)}}.Encode())
}

// missingKind is the first kind that an instance still has room for, or "".
func missingKind(instance datasource.Instance) datasource.Kind {
	for _, kind := range datasource.Kinds() {
		if _, has := instance.Datasource(kind); !has {
			return kind
		}
	}
	return ""
}

type about struct{ holds, exampleURL string }

func aboutKind(kind datasource.Kind) about {
	return cmp.Or(map[datasource.Kind]about{
		datasource.Prometheus: {"Metrics. Also Mimir, Thanos and VictoriaMetrics", "https://prometheus.example.com"},
		datasource.Loki:       {"Logs", "https://loki.example.com"},
		datasource.Tempo:      {"Traces", "https://tempo.example.com"},

		datasource.Alertmanager: {"Firing alerts, silences and receivers", "https://alertmanager.example.com"},
		datasource.Grafana:      {"Dashboards, annotations and alert rules", "https://grafana.example.com"},

		datasource.Pyroscope:  {"Profiles", "https://pyroscope.example.com"},
		datasource.Kubernetes: {"Workloads, pods, rollouts and events", "https://cluster.example.com:6443"},
		datasource.Proxmox:    {"Nodes, virtual machines and containers", "https://pve.example.com:8006"},
		datasource.OpenNebula: {"Hosts and virtual machines", "https://cloud.example.com:2633/RPC2"},
	}[kind], about{exampleURL: "https://" + string(kind) + ".example.com"})
}
