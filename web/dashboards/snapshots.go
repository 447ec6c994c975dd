package dashboards

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"example.com/spanglass/insight/panels"
	"example.com/spanglass/web/ui"
)

func (v visit) snapshotID() string { return chi.URLParam(v.r, "snapshot") }

func (v visit) takeSnapshot(ctx context.Context) error {
	running, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l, err := v.open(running)
	expires, expiryErr := panels.ParseExpiry(v.r.Form.Get("expires"), time.Now())
	if err := cmp.Or(err, l.period.problem, expiryErr); err != nil {
		return err
	}
	taken, _, err := l.reading.Freeze(running, l.definition, v.r.Form.Get("name"), expires)
	if err != nil {
		return err
	}
	if err := v.Dashboards().SaveSnapshot(ctx, taken); err != nil {
		return err
	}
	readers := "Any member with full access"
	if v.Team() != nil {
		readers = "Your team, and any member with full access,"
	}
	ui.Done(v.w, v.r, v.address("/snapshots/"+taken.ID, nil), "The snapshot is saved. %s can open this address.", readers)
	return nil
}

func (v visit) drawSnapshot(ctx context.Context) error {
	stored, err := v.Dashboards().Snapshot(ctx, v.snapshotID())
	if err != nil {
		return err
	}
	frozen, err := panels.Thaw(ctx, stored, v.Masker())
	if err != nil {
		return err
	}
	ui.Render(v.w, v.r, http.StatusOK, snapshotPage(v, stored, frozen, v.layOut(frozen.Definition, frozen.Panels, frozen.Changes)))
	return nil
}

func (v visit) removeSnapshot(ctx context.Context) error {
	if err := v.Dashboards().DeleteSnapshot(ctx, v.snapshotID()); err != nil {
		return err
	}
	ui.Done(v.w, v.r, v.address("", nil), "The snapshot is deleted.")
	return nil
}
