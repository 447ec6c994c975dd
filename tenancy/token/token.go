// Package token makes, stores and verifies refresh tokens: the credentials that an admin makes for an agent.
package token

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"example.com/spanglass/internal/fault"
	"example.com/spanglass/internal/memo"
	"example.com/spanglass/tenancy/audit"
	"example.com/spanglass/tenancy/datasource"
	"example.com/spanglass/tenancy/db"
	"example.com/spanglass/tenancy/db/queries"
	"example.com/spanglass/tenancy/principal"
	"example.com/spanglass/tenancy/seen"
	"example.com/spanglass/tenancy/team"
)

const maxNameLength = 100

// Token describes a refresh token. Its text is not stored.
type Token struct {
	ID     uuid.UUID
	Name   string
	Scopes []principal.Scope
	// Instances, unless nil, names the only ones that it may use.
	Instances []string
	// Team is empty if none limits it.
	Team      string
	CreatedAt time.Time
	// ExpiresAt and RevokedAt are nil if they do not apply.
	ExpiresAt, RevokedAt *time.Time
	// LastUsedAt is nil if it was never presented. It may be a minute behind.
	LastUsedAt *time.Time
}

// State is live, expired or revoked.
func (t Token) State(now time.Time) string {
	switch {
	case t.RevokedAt != nil:
		return "revoked"
	case t.ExpiresAt != nil && !now.Before(*t.ExpiresAt):
		return "expired"
	}
	return "live"
}

// ParseTeam reads the name of a team, if one was given. A blank one, as from a script's unset
// variable, must not make a token that sees everything.
func ParseTeam(given *string) (string, error) {
	switch {
	case given == nil:
		return "", nil
	case strings.TrimSpace(*given) == "":
		return "", fault.Invalid("the team's name is empty").WithHint("Leave it out for a token that no team limits.")
	}
	return *given, nil
}

// Spec is what a new token may do.
type Spec struct {
	Name string
	// Scopes are the default ones if empty.
	Scopes []principal.Scope
	// Instances limits it to these, of which the first is its default. Empty means all.
	Instances []string
	// Team, unless empty, names the team whose telemetry is all that it sees.
	Team string
	// ExpiresAt is nil for a token that lasts until it is revoked.
	ExpiresAt *time.Time
}

// Store reads and changes tokens.
type Store struct {
	db *db.DB
}

// NewStore returns a store on the database.
func NewStore(database *db.DB) *Store { return &Store{db: database} }

// Create stores a token, and returns its text, which cannot be had again.
func (s *Store) Create(ctx context.Context, who principal.Principal, spec Spec) (text string, created Token, err error) {
	if err := who.Require(principal.Admin); err != nil {
		return "", Token{}, err
	}
	if spec.Name, err = checkName(spec.Name); err != nil {
		return "", Token{}, err
	}
	if spec.ExpiresAt != nil && !spec.ExpiresAt.After(time.Now()) {
		return "", Token{}, fault.Invalid("the expiry, %s, has already passed", spec.ExpiresAt.UTC().Format(time.RFC3339))
	}
	if len(spec.Scopes) == 0 {
		spec.Scopes = principal.DefaultScopes()
	}
	text = Mint(Prefix)
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) error {
		// This fails once the organisation's removal has begun, and otherwise lets that removal see the
		// token.
		if _, err := q.LockOrg(ctx, who.Org); err != nil {
			return err
		}
		instances, err := datasource.ReadInstances(ctx, q, who.Org)
		if err != nil {
			return err
		}
		ids, err := instanceIDs(instances, spec.Instances)
		if err != nil {
			return err
		}
		if err := seen.CheckChosen(ctx, "the instance of that name", ids...); err != nil {
			return err
		}
		teams, err := team.Read(ctx, q, who.Org)
		if err != nil {
			return err
		}
		own, err := spec.teamAmong(ctx, teams)
		if err != nil {
			return err
		}
		row, err := q.CreateToken(ctx, queries.CreateTokenParams{
			OrgID: who.Org, ID: db.NewID(), Name: spec.Name, Hash: Hash(text),
			Scopes: principal.ScopeNames(spec.Scopes), InstanceIDS: ids, ExpiresAt: spec.ExpiresAt,
			Restrictions: team.Restrictions(own),
		})
		if err != nil {
			return err
		}
		created = fromRow(row, instances, teams)
		details := audit.Details{"name": row.Name, "scopes": strings.Join(row.Scopes, ","), "instances": strings.Join(created.Instances, ",")}
		if own != nil {
			details["team"] = own.Name
		}
		if row.ExpiresAt != nil {
			details["expires"] = row.ExpiresAt.UTC().Format(time.RFC3339)
		}
		return audit.Change(ctx, q, who, "token.create", details)
	})
	if db.IsDuplicate(err) {
		err = fault.New(fault.Conflict, "there is already a token named %q", spec.Name).WithHint("Revoke it, or choose another name.")
	}
	if err != nil {
		return "", Token{}, err
	}
	return text, created, nil
}

// List returns an organisation's tokens, the revoked ones too, oldest first.
func (s *Store) List(ctx context.Context, org uuid.UUID) (tokens []Token, err error) {
	err = s.db.InOrg(ctx, org, func(q *queries.Queries) error {
		instances, err := datasource.ReadInstances(ctx, q, org)
		if err != nil {
			return err
		}
		teams, err := team.Read(ctx, q, org)
		if err != nil {
			return err
		}
		used, err := lastUses(ctx, q, org)
		if err != nil {
			return err
		}
		rows, err := q.ListTokens(ctx, org)
		for _, row := range rows {
			token := fromRow(row, instances, teams)
			token.LastUsedAt = used[row.ID]
			tokens = append(tokens, token)
		}
		return err
	})
	return tokens, err
}

// Revoke ends the live token of a name, on every replica.
func (s *Store) Revoke(ctx context.Context, who principal.Principal, name string) error {
	if err := who.Require(principal.Admin); err != nil {
		return err
	}
	name, err := checkName(name)
	if err != nil {
		return err
	}
	var row queries.Token
	err = s.db.InOrg(ctx, who.Org, func(q *queries.Queries) (err error) {
		if row, err = q.RevokeToken(ctx, who.Org, name); err != nil {
			return err
		}
		if err := seen.Check(ctx, "the token of that name", row.ID.String()); err != nil {
			return err
		}
		return audit.Change(ctx, q, who, "token.revoke", audit.Details{"name": name})
	})
	if db.IsMissing(err) {
		return fault.New(fault.NotFound, "there is no live token named %q", name)
	}
	s.db.Announce(db.TokenChanged, cacheKey(row.Hash))
	return err
}

func checkName(name string) (string, error) {
	name = strings.TrimSpace(name)
	if name == "" || utf8.RuneCountInString(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fault.Invalid("a token's name must be one line of 1 to %d characters", maxNameLength)
	}
	return name, nil
}

// teamAmong is nil for a token of no team.
func (s Spec) teamAmong(ctx context.Context, teams team.Teams) (*principal.Team, error) {
	if s.Team == "" {
		return nil, nil
	}
	found, err := teams.Find(s.Team)
	if err == nil {
		err = seen.CheckChosen(ctx, "the team of that name", found.ID)
	}
	if err != nil {
		return nil, err
	}
	return found.Actor(), team.CheckScopes(s.Scopes)
}

func instanceIDs(instances datasource.Instances, names []string) ([]uuid.UUID, error) {
	var ids []uuid.UUID
	for _, name := range names {
		if strings.TrimSpace(name) == "" {
			return nil, fault.Invalid("the list of instances holds an empty name")
		}
		instance, err := instances.Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, instance.ID) {
			ids = append(ids, instance.ID)
		}
	}
	return ids, nil
}

func fromRow(row queries.Token, instances datasource.Instances, teams team.Teams) Token {
	token := Token{
		ID: row.ID, Name: row.Name, Scopes: scopesOf(row), CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, RevokedAt: row.RevokedAt,
	}
	if id, _ := team.Named(row.Restrictions); id != nil {
		token.Team = teams.Actor(id).Name
	}
	if row.InstanceIDS != nil {
		token.Instances = []string{}
	}
	for _, id := range row.InstanceIDS {
		if at := slices.IndexFunc(instances, func(i datasource.Instance) bool { return i.ID == id }); at >= 0 {
			token.Instances = append(token.Instances, instances[at].Name)
		}
	}
	return token
}

func scopesOf(row queries.Token) []principal.Scope {
	scopes := make([]principal.Scope, len(row.Scopes))
	for i, name := range row.Scopes {
		scopes[i] = memo.Shared(principal.Scope(name))
	}
	return scopes
}
