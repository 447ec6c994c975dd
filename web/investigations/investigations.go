// Package investigations is the console's pages of the alerts that were sent to Spanglass, and what it found.
package investigations

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/uuid"

	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/investigation"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/web/result"
	"example.com/spanglass/web/ui"
)

const pageSize = 50

type pages struct {
	tenants *access.Directory
	public  *url.URL
}

// Mount adds the pages. Members can read them, since a message's link may reach anyone who is on call.
func Mount(members chi.Router, tenants *access.Directory, public *url.URL) {
	p := pages{tenants, public}
	members.Get("/investigations", ui.Handle(p.list))
	members.Get("/investigations/{investigation}", ui.Handle(p.show))
}

func (p pages) open(r *http.Request) (access.Access, error) {
	who, _ := principal.FromContext(r.Context())
	caller, err := p.tenants.Open(r.Context(), who)
	return caller.Everywhere(), err
}

// listing is a page of investigations, of all instances.
type listing struct {
	found   []investigation.Investigation
	service string
	// older is the query of the next page, if there is one.
	older     string
	instances map[uuid.UUID]string
	// address is where the default instance takes alerts.
	address string
}

func (p pages) list(w http.ResponseWriter, r *http.Request) error {
	caller, err := p.open(r)
	if err != nil {
		return err
	}
	shown := listing{service: strings.TrimSpace(r.FormValue("service_name")), instances: map[uuid.UUID]string{}}
	for i, instance := range caller.Instances() {
		shown.instances[instance.ID] = instance.Name
		if i == 0 {
			shown.address = p.public.JoinPath("api/v1/orgs", caller.Org().Slug, "instances", instance.Name, "alerts").String()
		}
	}
	filter := investigation.Filter{Window: timespec.Range{End: time.Now().AddDate(1, 0, 0)}, Service: shown.service, Limit: pageSize + 1}
	if before, err := uuid.Parse(r.FormValue("before")); err == nil {
		filter.Before = &before
	}
	if shown.found, err = caller.Investigations().List(r.Context(), filter); err != nil {
		return err
	}
	if len(shown.found) > pageSize {
		shown.found = shown.found[:pageSize]
		shown.older = url.Values{"service_name": {shown.service}, "before": {shown.found[pageSize-1].ID.String()}}.Encode()
	}
	ui.Render(w, r, http.StatusOK, listPage(shown))
	return nil
}

func (l listing) receiver() string {
	return fmt.Sprintf(`receivers:
- name: spanglass
  webhook_configs:
  - url: %s
    http_config:
      authorization:
        credentials_file: /etc/alertmanager/spanglass-token
`, l.address)
}

func (p pages) show(w http.ResponseWriter, r *http.Request) error {
	caller, err := p.open(r)
	if err != nil {
		return err
	}
	found, err := caller.Investigations().Get(r.Context(), chi.URLParam(r, "investigation"))
	if err != nil {
		return err
	}
	var answer *result.Answer
	if found.Result != nil {
		if answer, err = result.Read(found.Result); err != nil {
			return err
		}
	}
	ui.Render(w, r, http.StatusOK, investigationPage(found, answer))
	return nil
}

// links lead to the playground, in the instance that was investigated.
func links(ctx context.Context, instance string) result.Links {
	call := func(name string, arguments url.Values) string {
		arguments.Set("instance", instance)
		return ui.Path(ctx, "/playground/"+url.PathEscape(name)+"?"+arguments.Encode())
	}
	return result.Links{
		Call: call, Span: func(string) string { return "" },
		Trace: func(id string) string { return call("get_trace", url.Values{"trace_id": {id}}) },
	}
}

// hostOf is empty unless the address is a plain one of the web.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil {
		return ""
	}
	return parsed.Hostname()
}
