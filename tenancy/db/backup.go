package db

import (
	"context"
	"fmt"
	"slices"
)

// renewBackupRoles lets the roles that the operator named in allow_backup read the tables that are new, or that a
// restore left without privileges. It refuses to go on as such a role, which sees every organisation's rows.
func (d *DB) renewBackupRoles(ctx context.Context) error {
	var own string
	var roles []string
	const query = "SELECT current_user::text, backup_roles('backup_guard'::regclass)::text[]"
	if err := d.pool.QueryRow(ctx, query).Scan(&own, &roles); err != nil {
		return fmt.Errorf("cannot read the backup roles: %w", err)
	}
	if slices.Contains(roles, own) {
		return fmt.Errorf("database role %q is for backups, so row-level security would not keep tenants apart; "+
			"use the role that owns the database", own)
	}
	for _, role := range roles {
		if _, err := d.pool.Exec(ctx, "CALL allow_backup($1)", role); err != nil {
			return fmt.Errorf("cannot let the backup role %q read every table: %w", role, err)
		}
	}
	return nil
}
