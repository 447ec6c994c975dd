package audit

import (
	"context"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"example.com/spanglass/internal/mask"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
)

// OK is the outcome of what succeeded. Any other outcome is the kind of the error.
const OK = "ok"

// Entry is one row of an organisation's log.
type Entry struct {
	ID uuid.UUID `json:"id"`
	At time.Time `json:"at"`
	// Parent is the entry of the call that this one ran inside.
	Parent    uuid.UUID      `json:"parent_id,omitzero"`
	ActorKind principal.Kind `json:"actor_kind"`
	ActorID   uuid.UUID      `json:"actor_id,omitzero"`
	ActorName string         `json:"actor_name"`
	// Team is the one as which the actor acted, if any.
	Team string `json:"team,omitempty"`
	// Action is a tool's name, or noun.verb for a change of settings.
	Action   string `json:"action"`
	Instance string `json:"instance,omitempty"`
	// Arguments is a JSON object that holds no secret.
	Arguments   jsontext.Value `json:"arguments"`
	Outcome     string         `json:"outcome"`
	Message     string         `json:"message,omitempty"`
	DurationMS  int            `json:"duration_ms"`
	ResultBytes int            `json:"result_bytes"`
	// Count is how many refusals the entry stands for, else 1.
	Count int `json:"count"`
	// Mixed marks refusals that were not all the same. The entry holds only what they share.
	Mixed   bool   `json:"mixed,omitzero"`
	TraceID string `json:"trace_id,omitempty"`
	// HandedOver marks a call that only passed its work to another tool, which has an entry of its own.
	HandedOver bool `json:"handed_over,omitzero"`
	// sent tells apart calls whose Arguments were cut or masked to the same text. It is never stored.
	sent uint64
}

// NewEntry starts the entry of an action that begins now.
func NewEntry(who principal.Principal, action string) Entry {
	return Entry{
		ID: db.NewID(), At: time.Now(), ActorKind: who.Kind, ActorID: who.ID, ActorName: who.Name, Team: who.TeamName(),
		Action: action, Arguments: jsontext.Value("{}"), Outcome: OK, Count: 1,
	}
}

// Details says what a change was. It must hold no secret.
type Details map[string]string

// JSON is the details as an entry's arguments.
func (d Details) JSON() jsontext.Value {
	// A map of strings can always be written.
	encoded, _ := json.Marshal(d, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return encoded
}

// Change records a change inside the transaction that makes it, so that neither exists without the other.
func Change(ctx context.Context, q *queries.Queries, who principal.Principal, action string, details Details) error {
	entry := NewEntry(who, action)
	entry.Instance = details["instance"]
	entry.Arguments = details.JSON()
	return insert(ctx, q, run{who.Org, []*Entry{&entry}})
}

// run is some entries of one organisation.
type run struct {
	org     uuid.UUID
	entries []*Entry
}

func insert(ctx context.Context, q *queries.Queries, runs ...run) error {
	var orgs []uuid.UUID
	var entries []*Entry
	for _, run := range runs {
		for _, entry := range run.entries {
			orgs, entries = append(orgs, run.org), append(entries, entry)
		}
	}
	return q.AppendAudit(ctx, queries.AppendAuditParams{
		OrgIDS:      orgs,
		Ats:         column(entries, func(e *Entry) time.Time { return e.At }),
		IDS:         column(entries, func(e *Entry) uuid.UUID { return e.ID }),
		ParentIDS:   column(entries, func(e *Entry) uuid.UUID { return e.Parent }),
		ActorKinds:  column(entries, func(e *Entry) string { return string(e.ActorKind) }),
		ActorIDS:    column(entries, func(e *Entry) uuid.UUID { return e.ActorID }),
		ActorNames:  column(entries, func(e *Entry) string { return mask.Clean(e.ActorName) }),
		Actions:     column(entries, func(e *Entry) string { return mask.Clean(e.Action) }),
		Instances:   column(entries, func(e *Entry) string { return mask.Clean(e.Instance) }),
		Arguments:   column(entries, func(e *Entry) string { return string(e.Arguments) }),
		Outcomes:    column(entries, func(e *Entry) string { return e.Outcome }),
		Messages:    column(entries, func(e *Entry) string { return mask.Clean(e.Message) }),
		Durations:   column(entries, func(e *Entry) int32 { return narrow(e.DurationMS) }),
		ResultBytes: column(entries, func(e *Entry) int32 { return narrow(e.ResultBytes) }),
		Counts:      column(entries, func(e *Entry) int32 { return narrow(e.Count) }),
		TraceIDS:    column(entries, func(e *Entry) string { return e.TraceID }),
		HandedOver:  column(entries, func(e *Entry) bool { return e.HandedOver }),
		Mixed:       column(entries, func(e *Entry) bool { return e.Mixed }),
		Teams:       column(entries, func(e *Entry) string { return e.Team }),
	})
}

func column[Value any](entries []*Entry, of func(*Entry) Value) []Value {
	values := make([]Value, len(entries))
	for i, entry := range entries {
		values[i] = of(entry)
	}
	return values
}

func narrow(n int) int32 {
	if n < 0 || n > math.MaxInt32 {
		return math.MaxInt32
	}
	return int32(n)
}

// List returns an organisation's newest entries since a time, newest first.
func List(ctx context.Context, database *db.DB, org uuid.UUID, since time.Time, most int) ([]Entry, error) {
	var entries []Entry
	err := database.InOrg(ctx, org, func(q *queries.Queries) error {
		rows, err := q.ListAudit(ctx, org, since, narrow(most))
		for _, row := range rows {
			entries = append(entries, fromRow(row))
		}
		return err
	})
	return entries, err
}

func fromRow(row queries.AuditLog) Entry {
	entry := Entry{
		ID: row.ID, At: row.At.UTC(), ActorKind: principal.Kind(row.ActorKind), ActorID: row.ActorID, ActorName: row.ActorName,
		Action: row.Action, Instance: row.Instance, Arguments: row.Arguments, Outcome: row.Outcome, Message: row.Message,
		DurationMS: int(row.DurationMs), ResultBytes: int(row.ResultBytes), Count: int(row.Count), TraceID: row.TraceID,
		HandedOver: row.HandedOver, Mixed: row.Mixed, Team: row.Team,
	}
	if row.ParentID != nil {
		entry.Parent = *row.ParentID
	}
	return entry
}
