package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"example.com/spanglass/migrations"
)

const oldestPostgres = 15

// Migrate brings the schema up to date, and returns how many steps that took. Replicas that start together take
// turns. It refuses a role that row-level security would not bind, before that role comes to own any table.
func (d *DB) Migrate(ctx context.Context) (applied int, err error) {
	if err := d.checkServer(ctx); err != nil {
		return 0, err
	}
	const secondsBetweenTries, tries = 1, 600
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(secondsBetweenTries, tries))
	if err != nil {
		return 0, err
	}
	// Giving back the lock ignores ctx, and would wait for ever on a Postgres that does not answer.
	config := d.pool.Config().ConnConfig
	cut := cuttable(config)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTime, cut) })()
	conn := stdlib.OpenDB(*config)
	defer func() { err = errors.Join(err, conn.Close()) }()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations.Files,
		goose.WithSessionLocker(locker), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return 0, err
	}
	results, err := provider.Up(ctx)
	if err != nil {
		return 0, fmt.Errorf("cannot migrate the database (its role must own it): %w", err)
	}
	if applied, err = d.migrateJobs(ctx, conn, locker); err != nil {
		return 0, fmt.Errorf("cannot migrate the job queue's tables: %w", err)
	}
	return len(results) + applied, d.renewBackupRoles(ctx)
}

func (d *DB) checkServer(ctx context.Context) error {
	var role string
	var bypasses bool
	var version int
	err := d.pool.QueryRow(ctx, `
		SELECT rolname, rolsuper OR rolbypassrls, current_setting('server_version_num')::int / 10000
		FROM pg_roles WHERE rolname = current_user`).Scan(&role, &bypasses, &version)
	switch {
	case err != nil:
		return fmt.Errorf("cannot read the database role: %w", err)
	case version < oldestPostgres:
		return fmt.Errorf("this is Postgres %d; Spanglass needs %d or later", version, oldestPostgres)
	case bypasses:
		return fmt.Errorf("database role %q is a superuser or has BYPASSRLS, so row-level security would not keep tenants apart; "+
			"use an ordinary role that owns the database: CREATE ROLE spanglass LOGIN PASSWORD '...'; "+
			"GRANT spanglass TO CURRENT_USER; CREATE DATABASE spanglass OWNER spanglass", role)
	}
	return nil
}
