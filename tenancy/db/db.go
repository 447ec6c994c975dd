// Package db connects to Postgres, and runs transactions that row-level security confines to one organisation.
package db

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"example.com/spanglass/internal/share"
	"example.com/spanglass/tenancy/db/queries"
)

const (
	connectTimeout = 5 * time.Second
	defaultConns   = 10
	// ownersPart is the part of the free connections that one organisation may hold: a quarter.
	ownersPart = 4
	// enforcesTeams shows a transaction the rows that a release from before teams must not act on.
	enforcesTeams = "; SET LOCAL spanglass.teams = 'on'"
)

// DB is a pool of connections, and the hub that tells caches of changes.
type DB struct {
	pool *pgxpool.Pool
	// turns shares the pool among the owners of transactions. So no transaction may begin another.
	turns *share.Pool[owner]
	// cut closes every socket to Postgres, whatever is waiting on it.
	cut func()

	// heardAt is when an announcement last arrived, if one has.
	heardAt atomic.Pointer[time.Time]

	mu          sync.RWMutex
	subscribers map[Topic][]subscriber
}

// owner is whose share of the connections a transaction takes: an organisation's, a person's, or
// that of a kind of work.
type owner struct {
	id   uuid.UUID
	work string
}

// Open connects to Postgres, and checks that it answers, and that no pooler shares its sessions.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx cannot always find the password in a malformed URL to hide it.
		return nil, errors.New("the database URL is not of the form postgres://user:password@host:5432/database")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConns
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	config.AfterConnect = sendUUIDsAsBytes
	d := &DB{cut: cuttable(config.ConnConfig), subscribers: map[Topic][]subscriber{}}
	conns := int(config.MaxConns)
	d.turns = share.NewPool[owner](share.Limit{Total: conns, Most: (conns + ownersPart - 1) / ownersPart})
	if d.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("cannot connect to Postgres: %w", err)
	}
	if err := d.checkSessions(ctx); err != nil {
		d.Close()
		return nil, fmt.Errorf("cannot connect to Postgres: %w", err)
	}
	return d, nil
}

// Close disconnects. It waits only a moment for the transactions in progress, and for Postgres to
// answer.
func (d *DB) Close() {
	overdue := time.AfterFunc(partingTime, d.cut)
	defer overdue.Stop()
	d.pool.Close()
}

// Ping checks that Postgres answers.
func (d *DB) Ping(ctx context.Context) error { return d.pool.Ping(ctx) }

// Global runs a transaction that sees the global tables and no tenant's rows.
func (d *DB) Global(ctx context.Context, work func(*queries.Queries) error) error {
	return d.transact(ctx, owner{work: "global"}, "BEGIN", work)
}

// Background is Global for a replica's own loops, which must not queue behind requests.
func (d *DB) Background(ctx context.Context, work func(*queries.Queries) error) error {
	return d.transact(ctx, owner{work: "background"}, "BEGIN", work)
}

// InOrg runs a transaction that sees one organisation's rows.
func (d *DB) InOrg(ctx context.Context, org uuid.UUID, work func(*queries.Queries) error) error {
	return d.transact(ctx, owner{id: org}, "BEGIN; SET LOCAL spanglass.org = '"+org.String()+"'", work)
}

// Presenting runs a transaction that can read only the credential with the given hash.
func (d *DB) Presenting(ctx context.Context, hash []byte, work func(*queries.Queries) error) error {
	// Anybody can make up credentials, so all share one turn.
	begin := "BEGIN; SET LOCAL spanglass.credential = '" + hex.EncodeToString(hash) + "'"
	return d.transact(ctx, owner{work: "credentials"}, begin, work)
}

// AsPerson runs a transaction that can read one person's memberships, in whichever organisations they are.
func (d *DB) AsPerson(ctx context.Context, person uuid.UUID, work func(*queries.Queries) error) error {
	return d.transact(ctx, owner{id: person},
		"BEGIN; SET LOCAL spanglass.person = '"+person.String()+"'", work)
}

// ChangeOrg is InOrg for a change to an organisation's settings. Such changes take turns, so work may check and
// then write, and this replica's caches see the change as soon as it returns.
func (d *DB) ChangeOrg(ctx context.Context, org uuid.UUID, work func(*queries.Queries) error) error {
	defer d.Announce(OrgChanged, org.String())
	return d.InOrg(ctx, org, func(q *queries.Queries) error {
		if _, err := q.LockOrg(ctx, org); err != nil {
			return err
		}
		return work(q)
	})
}

// transact sends the setting with BEGIN, to save a round trip. Its value is always hex of our own making.
func (d *DB) transact(
	ctx context.Context, who owner, begin string, work func(*queries.Queries) error,
) error {
	release, err := d.turns.Take(ctx, who)
	if err != nil {
		return fmt.Errorf("cannot reach Postgres: %w", err)
	}
	defer release()
	options := pgx.TxOptions{BeginQuery: begin + enforcesTeams}
	tx, err := d.pool.BeginTx(ctx, options)
	if err != nil && ctx.Err() == nil {
		// After a restart of Postgres every pooled connection is dead. Nothing has run yet, so try a new one.
		d.pool.Reset()
		tx, err = d.pool.BeginTx(ctx, options)
	}
	if err != nil {
		return fmt.Errorf("cannot reach Postgres: %w", err)
	}
	defer func() { _ = tx.Rollback(ctx) }()
	if err := work(queries.New(tx)); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// NewID returns an id that sorts by its time of making.
func NewID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// InUTC returns a time that may be NULL in UTC, rather than in this process's zone.
func InUTC(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.UTC())
}

// IsMissing reports whether a query for one row found none.
func IsMissing(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// IsDuplicate reports whether a write broke a unique constraint.
func IsDuplicate(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "23505"
}

// IsBadData reports whether Postgres refused the values themselves, so that sending them again cannot help.
func IsBadData(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(failure.Code, "22") || strings.HasPrefix(failure.Code, "23"))
}

// IsOrphan reports whether a row was refused because one that it refers to does not exist.
func IsOrphan(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "23503"
}
