package queries

import "github.com/jackc/pgx/v5"

// Tx is the transaction that the queries run in, for a library that brings its own SQL.
func (q *Queries) Tx() pgx.Tx { return q.db.(pgx.Tx) }
