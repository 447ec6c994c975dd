package command

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
)

// List is the allow-list of one datasource.
type List struct {
	Source  datasource.Datasource
	Entries []string
	// Suspended allows nothing. The datasource's connection has changed since an admin last saved the list, so it may
	// now lead to other machines than the list was meant for.
	Suspended bool

	updatedAt time.Time
}

// Match returns the entry that allows a command.
func (l List) Match(words []string) (entry string, allowed bool) {
	at := slices.IndexFunc(l.Entries, func(entry string) bool { return matches(entry, words) })
	if at < 0 || l.Suspended {
		return "", false
	}
	return l.Entries[at], true
}

// Version changes with the list, and with its datasource.
func (l List) Version() string { return seen.Of(l.Source.Version(), l.updatedAt.UnixMicro()) }

// Store reads and changes allow-lists. They are never cached, so a change holds for the next call on any replica.
type Store struct {
	db *db.DB
}

// NewStore returns a store.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Lists returns a list for each of an organisation's datasources that has guests.
func (s *Store) Lists(ctx context.Context, org uuid.UUID) (lists []List, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) (err error) {
		lists, err = read(ctx, q, org)
		return err
	})
	return lists, err
}

// read takes the datasources first: a change between the two queries then shows as a suspended list.
func read(ctx context.Context, q *queries.Queries, org uuid.UUID) (lists []List, err error) {
	instances, err := datasource.ReadInstances(ctx, q, org)
	if err != nil {
		return nil, err
	}
	rows, err := q.ListCommandLists(ctx, org)
	if err != nil {
		return nil, err
	}
	for _, instance := range instances {
		for _, source := range instance.Datasources {
			if !slices.Contains(datasource.Platforms(), source.Kind) {
				continue
			}
			list := List{Source: source}
			if at := slices.IndexFunc(rows, func(row queries.CommandList) bool { return row.DatasourceID == source.ID }); at >= 0 {
				list.Entries, list.Suspended, list.updatedAt = rows[at].Entries, rows[at].Suspended, rows[at].UpdatedAt
			}
			lists = append(lists, list)
		}
	}
	return lists, nil
}

// Set replaces a datasource's list with the entries of a text, and ends its suspension. ctx must name the version
// that the admin was shown, so that nobody vouches for a connection that they have not seen.
func (s *Store) Set(ctx context.Context, who principal.Principal, source uuid.UUID, text string) error {
	// An agent that holds the scope admin must not be able to allow itself a command.
	if who.Kind != principal.Member || !who.Has(principal.Admin) {
		return fault.New(fault.Forbidden, "only an admin who is signed in to the console can change the allowed commands")
	}
	if _, named := seen.FromContext(ctx); !named {
		return fault.Invalid("the form does not say which list it showed").WithHint("Reload the page, then try again.")
	}
	entries, err := ParseEntries(text)
	if err != nil {
		return err
	}
	return s.db.ChangeOrg(ctx, who.Org, func(q *queries.Queries) error {
		lists, err := read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(lists, func(list List) bool { return list.Source.ID == source })
		if at < 0 {
			return fault.New(fault.NotFound, "there is no such OpenNebula or Proxmox datasource")
		}
		before := lists[at]
		if err := seen.Check(ctx, "the list or its datasource", before.Version()); err != nil {
			return err
		}
		if err := q.SetCommandList(ctx, who.Org, source, entries); err != nil {
			return err
		}
		if err := (List{Source: before.Source, Entries: entries}).overtakePlans(ctx, q); err != nil {
			return err
		}
		details := audit.Details{
			"instance": before.Source.Instance, "kind": string(before.Source.Kind), "url": before.Source.URL,
			"added": onlyIn(entries, before.Entries), "removed": onlyIn(before.Entries, entries),
		}
		if before.Suspended {
			details["resumed"] = strings.Join(entries, "\n")
		}
		return audit.Change(ctx, q, who, "commands.set", details)
	})
}

// overtakePlans ends the pending plans whose command the list does not allow.
func (l List) overtakePlans(ctx context.Context, q *queries.Queries) error {
	return l.Source.OvertakeCommands(ctx, q, func(words []string) error {
		if _, allowed := l.Match(words); allowed {
			return nil
		}
		return fault.New(fault.Conflict, "the command is not on the allow-list any more")
	})
}

func onlyIn(these, notThose []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(these), func(entry string) bool { return slices.Contains(notThose, entry) }), "\n")
}
