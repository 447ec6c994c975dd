// Package playground runs read tools as the signed-in member. Its forms come from the tools' declarations, so a new
// tool needs nothing here.
package playground

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/mcp/tool"
	"example.com/spanglass/tenancy/access"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/web/result"
	"example.com/spanglass/web/ui"
)

const traceTool = "get_trace"

type pages struct {
	runner  *tool.Runner
	tenants *access.Directory
}

// Mount adds the pages to a router that any member reaches. /playground?tool=NAME is a tool's empty form, and
// /playground/NAME?ARGUMENTS is a call, as in a result's link.
func Mount(members chi.Router, runner *tool.Runner, tenants *access.Directory) {
	p := pages{runner, tenants}
	members.Get("/playground", ui.Handle(p.choose))
	members.Get("/playground/{tool}", ui.Handle(p.call))
	members.Post("/playground/{tool}", ui.Handle(p.call))
}

// bench is one tool's page.
type bench struct {
	player
	tool  *tool.Tool
	typed url.Values
	// held says that the address asked for a call that only a click may start.
	held    bool
	answer  *result.Answer
	problem error
	// opensTraces says that the member has a tool for the trace ids in the answer.
	opensTraces bool
}

func (p pages) choose(w http.ResponseWriter, r *http.Request) error {
	if name := r.Form.Get("tool"); name != "" {
		b, err := p.prepare(r, name, url.Values{})
		if err == nil {
			ui.Render(w, r, http.StatusOK, benchPage(b))
		}
		return err
	}
	as, err := p.playerOf(r)
	if err != nil {
		return err
	}
	var sets []tool.Set
	hasData := false
	for _, set := range p.runner.Catalog().Sets() {
		usable, err := p.runner.List(r.Context(), as.Principal(), []string{set.Name})
		if err != nil {
			return err
		}
		if usable = slices.DeleteFunc(usable, func(t *tool.Tool) bool { return !t.ReadOnly }); len(usable) > 0 {
			sets = append(sets, tool.Set{Name: set.Name, Tools: usable})
		}
		hasData = hasData || slices.ContainsFunc(usable, func(t *tool.Tool) bool { return len(t.Needs) > 0 })
	}
	ui.Render(w, r, http.StatusOK, choicePage(as, sets, hasData))
	return nil
}

func (p pages) prepare(r *http.Request, name string, typed url.Values) (bench, error) {
	found, err := p.runner.Catalog().Lookup(name)
	if err != nil {
		return bench{}, fault.From(err).WithHint("The playground lists the tools that you can run.")
	}
	if !found.ReadOnly {
		return bench{}, fault.New(fault.Forbidden, "%s makes changes, and the playground runs only tools that read", found.Name)
	}
	as, err := p.playerOf(r)
	if err != nil {
		return bench{}, err
	}
	usable, err := p.runner.List(r.Context(), as.Principal(), []string{tool.AllSets})
	typed = advertised(found, typed)
	typed.Del(teamParam)
	return bench{
		player: as, tool: found, typed: typed,
		opensTraces: slices.ContainsFunc(usable, func(t *tool.Tool) bool { return t.Name == traceTool }),
	}, err
}

func (p pages) call(w http.ResponseWriter, r *http.Request) error {
	b, err := p.prepare(r, chi.URLParam(r, "tool"), r.Form)
	if err != nil {
		return err
	}
	b.held = r.Method != http.MethodPost && !b.tool.RunsFromLink()
	if !b.held {
		arguments, err := argumentsOf(b.tool, b.typed)
		if err != nil {
			return err
		}
		request := tool.Request{Principal: b.Principal(), Name: b.tool.Name, Arguments: arguments}
		if ran := p.runner.Run(r.Context(), request); ran.Err != nil {
			b.problem = ran.Err
		} else if b.answer, err = result.Read(ran.JSON); err != nil {
			return err
		} else {
			b.answer.Link = b.link(b.answer.Link)
		}
	}
	ui.RenderOutcome(w, r, b.problem, benchPage(b))
	return nil
}

func (b bench) callURL(ctx context.Context, name string, arguments url.Values) string {
	return b.address(ctx, "/"+name, arguments)
}

// again is the address of this call with one argument changed, or "" if the tool has no such argument.
func (b bench) again(ctx context.Context, name, text string) string {
	if _, has := paramOf(b.tool, name); !has || text == "" {
		return ""
	}
	changed := url.Values{name: {text}}
	for other, values := range b.typed {
		if other != name && values[0] != "" {
			changed[other] = values
		}
	}
	return b.callURL(ctx, b.tool.Name, changed)
}

func (b bench) links(ctx context.Context) result.Links {
	in, err := b.In(b.answer.Instance)
	return result.Links{
		HasLogs: err == nil && in.CanRead(datasource.Loki),
		Call:    func(name string, arguments url.Values) string { return b.callURL(ctx, name, arguments) },
		Span:    func(id string) string { return b.again(ctx, "selected_span_id", id) },
		Trace: func(id string) string {
			if !b.opensTraces {
				return ""
			}
			return b.callURL(ctx, traceTool, url.Values{"trace_id": {id}, "instance": {b.answer.Instance}})
		},
	}
}
