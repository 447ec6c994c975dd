package change

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// Filter chooses events. An empty Service or Name chooses all, and an event that names no service suits any.
type Filter struct {
	Window        timespec.Range
	Service, Name string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// Page holds events, newest first. Next is empty on the last page.
type Page struct {
	Events []Event
	Next   string
}

// List returns the events of some of an organisation's instances. A team gets only its own.
func (s *Store) List(
	ctx context.Context, who principal.Principal, instances []uuid.UUID, masker *mask.Masker, filter Filter,
) (page Page, err error) {
	params := queries.ListChangeEventsParams{
		OrgID: who.Org, TeamID: who.TeamID(), InstanceIDS: instances,
		Since: filter.Window.Start, BeforeAt: filter.Window.End,
		Service: typed(filter.Service), Name: NormalName(filter.Name), Most: int32(filter.Limit + 1), //nolint:gosec // Callers allow 1,000 at most.
	}
	if filter.Cursor != "" {
		if params.BeforeAt, params.BeforeID, err = readCursor(filter.Cursor); err != nil {
			return page, err
		}
	}
	var rows []queries.ChangeEvent
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		rows, err = q.ListChangeEvents(ctx, params)
		return err
	})
	if err != nil {
		return page, err
	}
	if len(rows) > filter.Limit {
		rows = rows[:filter.Limit]
		last := rows[len(rows)-1]
		page.Next = last.At.UTC().Format(cursorTime) + "_" + last.ID.String()
	}
	page.Events = make([]Event, len(rows))
	for i, row := range rows {
		if page.Events[i], err = eventOf(row, masker); err != nil {
			return Page{}, err
		}
	}
	return page, nil
}

// Names lists the names of an instance's events in a window, for one service or all.
func (s *Store) Names(
	ctx context.Context, who principal.Principal, instance uuid.UUID, service string, window timespec.Range,
) (names []string, err error) {
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		names, err = q.ListChangeEventNames(ctx, queries.ListChangeEventNamesParams{
			OrgID: who.Org, TeamID: who.TeamID(), InstanceID: instance,
			Service: typed(service), Since: window.Start, Until: window.End,
		})
		return err
	})
	return names, err
}

// typed keeps from Postgres the bytes that it refuses.
func typed(text string) string { return strings.TrimSpace(mask.Clean(text)) }

const cursorTime = "20060102T150405.000000"

func readCursor(cursor string) (time.Time, uuid.UUID, error) {
	moment, rest, _ := strings.Cut(cursor, "_")
	at, badTime := time.Parse(cursorTime, moment)
	id, badID := uuid.Parse(rest)
	if badTime != nil || badID != nil {
		return at, id, fault.Invalid("the cursor is not one that this list gave").WithHint("Leave it out to start again.")
	}
	return at, id, nil
}
