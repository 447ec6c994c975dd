package db

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// proofTimeout bounds each step of checkSessions. A notification is on its way before NOTIFY returns, so only a pooler
// that drops it, or that has no connection to give, uses this up.
const proofTimeout = 5 * time.Second

var (
	errSharedSessions = errors.New("notifications from Postgres do not arrive, as behind a pooler in transaction or " +
		"statement mode, so a revoked token would go on working; point SPANGLASS_DATABASE_URL at Postgres itself, " +
		"or at a pooler in session mode (in PgBouncer, pool_mode=session for this database)")
	errNoSession = errors.New("the connection was accepted, but a query got no answer; behind a pooler, " +
		"raise its pool size to 3 more than pool_max_conns for each replica")
)

// checkSessions checks that Postgres answers, and that each connection has a session to itself. LISTEN, the lock on
// migrations and prepared statements all need one. It uses neither of the last two, which would stay behind in a
// session that others share.
func (d *DB) checkSessions(ctx context.Context) error {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	var backend uint32
	err = promptly(ctx, errNoSession, func(ctx context.Context) error {
		return conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&backend)
	})
	// A pooler makes up the process id that it greets a client with.
	if err != nil || backend == conn.Conn().PgConn().PID() {
		return err
	}
	return d.checkHearing(ctx, conn.Conn())
}

// checkHearing has an idle connection wait for a notification, which no pooler that lends out its session can pass on.
func (d *DB) checkHearing(ctx context.Context, sender *pgx.Conn) error {
	listener, err := pgx.ConnectConfig(ctx, d.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close(ctx) }()
	channel := "spanglass_" + rand.Text()
	if err := execPromptly(ctx, listener, "LISTEN "+channel); err != nil {
		return err
	}
	if err := execPromptly(ctx, sender, "NOTIFY "+channel); err != nil {
		return err
	}
	return promptly(ctx, errSharedSessions, func(ctx context.Context) error {
		_, err := listener.WaitForNotification(ctx)
		return err
	})
}

func execPromptly(ctx context.Context, conn *pgx.Conn, statement string) error {
	return promptly(ctx, errNoSession, func(ctx context.Context) error {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
		return nil
	})
}

// promptly returns overdue if step takes longer than proofTimeout.
func promptly(ctx context.Context, overdue error, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, proofTimeout, overdue)
	defer cancel()
	err := step(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
