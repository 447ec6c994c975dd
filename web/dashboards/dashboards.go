// Package dashboards lists and draws dashboards and their snapshots. Every query runs through the Runner as the
// signed-in member.
package dashboards

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/ui"
)

type pages struct {
	runner  *tool.Runner
	tenants *access.Directory
}

// Mount adds the pages to a router that any member reaches. Each takes instance, and is else about the default one.
func Mount(members chi.Router, runner *tool.Runner, tenants *access.Directory) {
	p := pages{runner, tenants}
	members.Get("/dashboards", p.handle(visit.list))
	members.Get("/dashboards/{dashboard}", p.handle(visit.draw))
	members.Get("/dashboards/{dashboard}/versions", p.handle(visit.versions))
	members.Get("/dashboards/{dashboard}/grafana.json", p.handle(visit.export))
	members.Post("/dashboards/{dashboard}/restore", p.handle(visit.restore))
	members.Post("/dashboards/{dashboard}/delete", p.handle(visit.remove))
	members.Post("/dashboards/{dashboard}/snapshots", p.handle(visit.takeSnapshot))
	members.Get("/dashboards/snapshots/{snapshot}", p.handle(visit.drawSnapshot))
	members.Post("/dashboards/snapshots/{snapshot}/delete", p.handle(visit.removeSnapshot))
}

// visit is one request, of one member in one instance.
type visit struct {
	pages
	access.Access
	w http.ResponseWriter
	r *http.Request
}

// mayWrite is false for a member who has left their last team.
func (v visit) mayWrite() bool { return !ui.ViewerOf(v.r.Context()).SeesNothing() }

// audience is who will see a snapshot that is taken now.
func (v visit) audience() string {
	if name := v.Principal().TeamName(); name != "" {
		return "team " + name + " and members with full access"
	}
	return "members with full access"
}

func (p pages) handle(serve func(visit, context.Context) error) http.HandlerFunc {
	return ui.Handle(func(w http.ResponseWriter, r *http.Request) error {
		who, _ := principal.FromContext(r.Context())
		caller, err := p.tenants.OpenIn(r.Context(), who, r.Form.Get("instance"))
		if err != nil {
			return err
		}
		return serve(visit{pages: p, Access: caller, w: w, r: r}, r.Context())
	})
}

func (v visit) id() string { return chi.URLParam(v.r, "dashboard") }

// address is that of a page below /dashboards, in this instance. The default instance may change, so it is named.
func (v visit) address(path string, query url.Values) string {
	all := url.Values{"instance": {v.Instance().Name}}
	maps.Copy(all, query)
	return ui.Path(v.r.Context(), "/dashboards"+path) + "?" + all.Encode()
}

// number reads a version from the form. An absent one is 0.
func (v visit) number(name string) (int, error) {
	typed := v.r.Form.Get(name)
	number, err := strconv.Atoi(typed)
	if typed != "" && (err != nil || number < 1) {
		return 0, fault.Invalid("%s is %.40q, which is not a version", name, typed)
	}
	return number, nil
}

type listing struct {
	visit
	tabs             []ui.Tab
	present, deleted []dashboard.Dashboard
	snapshots        []dashboard.Snapshot
}

func (v visit) list(ctx context.Context) (err error) {
	shown := listing{visit: v}
	if shown.present, shown.deleted, err = v.Dashboards().List(ctx); err != nil {
		return err
	}
	shown.present = slices.Insert(shown.present, 0, overview.Listing())
	if shown.snapshots, err = v.Dashboards().Snapshots(ctx, ""); err != nil {
		return err
	}
	for _, other := range v.Instances() {
		address := v.address("", url.Values{"instance": {other.Name}})
		shown.tabs = append(shown.tabs, ui.Tab{Label: other.Name, URL: address, Current: other.ID == v.Instance().ID})
	}
	ui.Render(v.w, v.r, http.StatusOK, listPage(shown))
	return nil
}
