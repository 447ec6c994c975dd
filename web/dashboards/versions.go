package dashboards

import (
	"cmp"
	"context"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/spanglass/insight"
	"example.com/spanglass/insight/board"
	"example.com/spanglass/insight/board/grafana"
	"example.com/spanglass/insight/board/overview"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/query/filter"
	"example.com/spanglass/tenancy/dashboard"
	"example.com/spanglass/web/ui"
)

const versionsOnPage = 20

// revision is a version, with what it changed.
type revision struct {
	dashboard.Dashboard
	difference string
}

func (v visit) versions(ctx context.Context) error {
	before, err := v.number("before")
	if err := cmp.Or(overview.RefuseChange(v.id()), err); err != nil {
		return err
	}
	// One more is read, for the last on the page to be compared with.
	listed, err := v.Dashboards().Versions(ctx, v.id(), before, versionsOnPage+1)
	if err != nil {
		return err
	}
	if len(listed) == 0 {
		return fault.New(fault.NotFound, "there are no versions before %d", before)
	}
	revisions, older := make([]revision, len(listed)), ""
	for i, one := range slices.Backward(listed) {
		whole, err := v.Dashboards().Get(ctx, one.ID, one.Version)
		if err != nil {
			return err
		}
		outline, err := board.Outline(whole.Body)
		if err != nil {
			return err
		}
		revisions[i] = revision{one, strings.TrimPrefix(udiff.Unified("a", "b", older, outline), "--- a\n+++ b\n")}
		older = outline
	}
	ui.Render(v.w, v.r, http.StatusOK, versionsPage(v, revisions[:min(len(revisions), versionsOnPage)]))
	return nil
}

// restoration is the button that makes a copy of a version the newest.
func (v visit) restoration(of dashboard.Dashboard, label string) ui.Action {
	return ui.Action{
		Label: label, URL: v.address("/"+of.ID+"/restore", nil),
		Fields: map[string]string{"version": strconv.Itoa(of.Version)}, Seen: strconv.Itoa(of.Latest),
	}
}

func (v visit) deletion(of dashboard.Dashboard) ui.Action {
	return ui.Action{
		Label: "Delete", URL: v.address("/"+of.ID+"/delete", nil), Seen: strconv.Itoa(of.Latest),
		Confirm: "Delete this dashboard?", Consequence: "It can be restored for " + keptDays() + ". Its snapshots stay.",
	}
}

func keptDays() string { return ui.Count(int(dashboard.KeepDeleted.Hours()/24), "day") }

func (v visit) restore(ctx context.Context) error {
	version, err := v.number("version")
	if err := cmp.Or(overview.RefuseChange(v.id()), err); err != nil {
		return err
	}
	if version == 0 {
		return fault.Invalid("the form names no version to restore")
	}
	saved, err := v.Dashboards().Save(ctx, dashboard.Change{ID: v.id(), Restore: version})
	if err != nil {
		return err
	}
	ui.Done(v.w, v.r, v.address("/"+saved.ID, nil), "Version %d is restored, as version %d.", version, saved.Version)
	return nil
}

func (v visit) remove(ctx context.Context) error {
	if err := overview.RefuseChange(v.id()); err != nil {
		return err
	}
	deleted, err := v.Dashboards().Save(ctx, dashboard.Change{ID: v.id()})
	if err != nil {
		return err
	}
	ui.Done(v.w, v.r, v.address("", nil), "%s is deleted.", deleted.Name)
	return nil
}

var notInFileName = regexp.MustCompile(`[^\pL\pN]+`)

func (v visit) export(ctx context.Context) error {
	running, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l, err := v.open(running)
	if err != nil {
		return err
	}
	schemas, err := l.schemas(running)
	if err != nil {
		return err
	}
	file, err := grafana.Export(l.definition, schemas)
	if err != nil {
		return err
	}
	name := cmp.Or(strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(l.definition.Name), "-"), "-"), l.stored.ID)
	v.w.Header().Set("Content-Type", "application/json")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name + ".json"}))
	_, _ = v.w.Write(file)
	return nil
}

// schemas are discovered only for the pipelines that the dashboard has.
func (l look) schemas(ctx context.Context) (schemas grafana.Schemas, err error) {
	err = l.runner.WithInsight(ctx, l.Access, func(ctx context.Context, reader *insight.Reader) (err error) {
		schemas, err = l.discoverSchemas(ctx, reader)
		return err
	})
	return schemas, err
}

func (l look) discoverSchemas(ctx context.Context, reader *insight.Reader) (schemas grafana.Schemas, err error) {
	uses := func(language board.Language) bool {
		return slices.ContainsFunc(l.definition.Panels, func(panel board.Panel) bool {
			return slices.ContainsFunc(panel.Queries, func(query board.Query) bool { return query.Language == language })
		})
	}
	if uses(board.LogJSON) && reader.Has(insight.Logs) {
		found, err := reader.LogConventions(ctx, l.period.window)
		if err != nil {
			return schemas, err
		}
		schemas.Logs = filter.LogSchema{Labels: found.Labels, Service: cmp.Or(found.ServiceLabels...)}
	}
	if uses(board.TraceJSON) && reader.Has(insight.Traces) {
		found, err := reader.TraceConventions(ctx, l.period.window)
		if err != nil {
			return schemas, err
		}
		schemas.Traces = filter.TraceSchema{Tags: found.Tags}
	}
	return schemas, nil
}
