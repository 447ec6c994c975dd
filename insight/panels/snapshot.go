package panels

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/spanglass/insight/board"
	"example.com/spanglass/internal/brief"
	"example.com/spanglass/internal/fanout"
	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/mask"
	"example.com/spanglass/internal/timespec"
	"example.com/spanglass/tenancy/dashboard"
)

// How long a snapshot is kept.
const (
	UsualLife   = 7 * 24 * time.Hour
	LongestLife = 90 * 24 * time.Hour
)

// Frozen is the content of a snapshot.
type Frozen struct {
	Definition board.Definition `json:"definition"`
	Values     board.Values     `json:"values"`
	Panels     []Panel          `json:"panels"`
	// Changes is nil if the dashboard showed none.
	Changes *Changes `json:"changes,omitzero"`
}

// ParseExpiry reads how long to keep a snapshot, or until when.
func ParseExpiry(typed string, now time.Time) (at time.Time, err error) {
	if typed == "" {
		at = now.Add(UsualLife)
	} else if at, err = timespec.ParseExpiry(typed, now); err != nil {
		return at, err
	}
	if !at.After(now) || at.Sub(now) > LongestLife {
		return at, fault.Invalid("expires must be in the future, and at most %s away", timespec.FormatDuration(LongestLife))
	}
	return at.UTC().Truncate(time.Second), nil
}

// Freeze runs a dashboard, and returns a snapshot of it that is yet to be stored. The definition has its ID.
func (r Reading) Freeze(ctx context.Context, d board.Definition, name string, expires time.Time) (dashboard.Snapshot, []Panel, error) {
	name, err := board.CleanName("name", cmp.Or(name, brief.Clip(d.Name, 150)+", "+r.Window.End.Format("2006-01-02 15:04 UTC")))
	if err != nil {
		return dashboard.Snapshot{}, nil, err
	}
	// What the definition leaves is shared by the queries, with a fifth to spare for their names and notes.
	share := (dashboard.MaxSnapshotBytes - board.MaxBytes) * 4 / 5 / max(d.QueryCount(), 1)
	frozen := Frozen{Definition: d, Values: r.Values}
	err = fanout.All(ctx, func(ctx context.Context) error {
		frozen.Panels = r.Run(ctx, d, min(share, MaxQueryBytes))
		return nil
	}, func(ctx context.Context) error {
		frozen.Changes = r.Changes(ctx, d)
		return nil
	})
	if err != nil {
		return dashboard.Snapshot{}, nil, err
	}
	content, err := json.Marshal(frozen, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return dashboard.Snapshot{
		ID: dashboard.NewID(), Name: name, DashboardID: d.ID, DashboardVersion: d.Version,
		Start: r.Window.Start, End: r.Window.End, ExpiresAt: expires, Content: content,
	}, frozen.Panels, err
}

// Thaw reads a snapshot. Its data was masked when it was taken, and is masked again for the patterns added since.
func Thaw(ctx context.Context, snapshot dashboard.Snapshot, masker *mask.Masker) (frozen Frozen, err error) {
	if err := json.Unmarshal(snapshot.Content, &frozen); err != nil {
		return frozen, err
	}
	pass := masker.Begin(ctx)
	if frozen.Definition, err = frozen.Definition.Masked(pass); err != nil {
		return frozen, err
	}
	for name, chosen := range frozen.Values {
		for i, value := range chosen {
			chosen[i] = pass.Label(name, value).Value
		}
	}
	if frozen.Changes != nil {
		frozen.Changes.mask(pass)
	}
	for _, panel := range frozen.Panels {
		for i := range panel {
			err = errors.Join(err, panel[i].mask(pass))
		}
	}
	return frozen, cmp.Or(pass.Err(), err)
}

func (o *Outcome) mask(pass *mask.Pass) (err error) {
	o.Message, o.Query = pass.Text(o.Message), pass.Text(o.Query)
	for i, warning := range o.Warnings {
		o.Warnings[i] = pass.Text(warning)
	}
	pass.Labels(o.Data.CommonLabels)
	for _, one := range o.Data.Series {
		pass.Labels(one.Labels)
	}
	for _, list := range [][]jsontext.Value{o.Data.Lines, o.Data.Traces, o.Data.Rows} {
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = maskStrings(list[i], pass)
		}
	}
	return err
}

// maskStrings masks every string of an item but the names of its own members and its time.
func maskStrings(item jsontext.Value, pass *mask.Pass) (jsontext.Value, error) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(item)), jsontext.NewEncoder(&out)
	name := ""
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		}
		if err != nil {
			return nil, err
		}
		switch container, read := decoder.StackIndex(decoder.StackDepth()); {
		case token.Kind() != '"':
		case container == '{' && read%2 == 1:
			name = token.String()
			if decoder.StackDepth() > 1 {
				token = jsontext.String(pass.Name(name))
			}
		case decoder.StackDepth() > 1 || !slices.Contains([]string{"time", "start"}, name):
			token = jsontext.String(pass.Label(name, token.String()).Value)
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
	}
}
