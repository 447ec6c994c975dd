package db

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Topic names a family of changes. Triggers send "TOPIC KEY" on the channel.
type Topic string

// The topics, and what their keys are.
const (
	OrgChanged   Topic = "org"   // the organisation's id
	TokenChanged Topic = "token" // the token's hash, as Postgres prints a bytea

	TunnelChanged Topic = "tunnel" // the hash of the tunnel's token, likewise

	SigningKeyChanged Topic = "signing_key" // the key's id
	GrantChanged      Topic = "grant"       // the organisation's id and the grant's, with a slash between

	SessionChanged Topic = "session" // the session's hash, as Postgres prints a bytea
	MemberChanged  Topic = "member"  // the organisation's id and the person's, with a slash between
)

const (
	reconnectPause = 250 * time.Millisecond
	// A connection that a network has dropped in silence is found out by a ping this often.
	pingEvery = 5 * time.Second
)

type subscriber interface {
	drop(key string)
	dropAll()
}

// Announce tells this replica's caches of a change at once. Other replicas hear of it from the triggers.
func (d *DB) Announce(topic Topic, key string) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, cache := range d.subscribers[topic] {
		cache.drop(key)
	}
}

// Listen passes changes on to the caches until ctx ends, on a connection of its own that it keeps up.
func (d *DB) Listen(ctx context.Context, log *slog.Logger) {
	healthy := true
	for {
		err := d.listenOnce(ctx, func() {
			log.Debug("listening to Postgres for changes")
			healthy = true
		})
		if healthy && ctx.Err() == nil {
			log.Warn("not listening to Postgres; cached tokens and datasources may be a minute old", "error", err)
		}
		healthy = false
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
		}
	}
}

func (d *DB) listenOnce(ctx context.Context, connected func()) error {
	conn, err := pgx.ConnectConfig(ctx, d.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	if err := execPromptly(ctx, conn, "LISTEN spanglass; LISTEN spanglass_alive"); err != nil {
		return err
	}
	d.dropCaches() // whatever changed while nobody listened
	connected()
	// Behind a transaction pooler a ping succeeds and nothing is ever heard, so only an announcement counts as proof.
	for owed := false; ; {
		heard, err := d.relayOne(ctx, conn)
		switch {
		case err != nil:
			return err
		case heard:
			owed = false
		case owed:
			return errSharedSessions
		default:
			if owed, err = d.askForProof(ctx, conn); err != nil {
				return err
			}
		}
	}
}

// relayOne waits a while for an announcement, and passes it on.
func (d *DB) relayOne(ctx context.Context, conn *pgx.Conn) (heard bool, err error) {
	waiting, cancel := context.WithTimeout(ctx, pingEvery)
	defer cancel()
	notice, err := conn.WaitForNotification(waiting)
	if err != nil {
		if waiting.Err() != nil {
			return false, ctx.Err()
		}
		return false, err
	}
	topic, key, _ := strings.Cut(notice.Payload, " ")
	d.Announce(Topic(topic), key)
	d.heardAt.Store(new(time.Now()))
	return true, nil
}

// askForProof pings the listening connection, and reports whether an announcement is now on its way to it. A pool that
// is too busy to send one says nothing of that connection.
func (d *DB) askForProof(ctx context.Context, conn *pgx.Conn) (sent bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingEvery)
	defer cancel()
	if err := conn.Ping(ctx); err != nil {
		return false, err
	}
	_, unsent := d.pool.Exec(ctx, "NOTIFY spanglass_alive")
	return unsent == nil, nil
}

func (d *DB) dropCaches() {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, caches := range d.subscribers {
		for _, cache := range caches {
			cache.dropAll()
		}
	}
}
