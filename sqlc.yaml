version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: tenancy/db/queries
    gen:
      go:
        package: queries
        out: tenancy/db/queries
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ids, url, ca]
        overrides:
          - {db_type: uuid, go_type: github.com/google/uuid.UUID}
          - {db_type: uuid, nullable: true, go_type: {import: github.com/google/uuid, type: UUID, pointer: true}}
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {column: memberships.team_ids, go_type: {import: github.com/google/uuid, type: UUID, slice: true}}
          - {column: invitations.team_ids, go_type: {import: github.com/google/uuid, type: UUID, slice: true}}
          - {column: tokens.instance_ids, go_type: {import: github.com/google/uuid, type: UUID, slice: true}}
