-- Lets a role without BYPASSRLS take a whole backup, and makes a partial one fail. Nothing here shows a row to anybody
-- until the operator calls allow_backup.
-- +goose Up

-- Only pg_dump reads this table. Reading its row checks that the reader sees every row of every other table.
CREATE TABLE backup_guard (note text NOT NULL);
INSERT INTO backup_guard VALUES ('A backup that holds this row was taken by a role that saw every row.');

-- The roles that allow_backup has named. A role that only belongs to one of them does not count, so no GRANT can widen
-- what the server's role sees.
CREATE FUNCTION backup_roles(of_table oid) RETURNS name[] LANGUAGE sql STABLE
    RETURN ARRAY(
        SELECT rolname FROM pg_policy JOIN pg_roles ON pg_roles.oid = ANY (polroles)
        WHERE polrelid = of_table AND starts_with(polname, 'backup_'));

CREATE FUNCTION is_backup() RETURNS boolean LANGUAGE sql STABLE
    RETURN current_user = ANY (backup_roles('backup_guard'::regclass));

CREATE OR REPLACE FUNCTION enforces_teams() RETURNS boolean LANGUAGE sql STABLE
    RETURN coalesce(current_setting('spanglass.teams', true), '') = 'on' OR is_backup();

-- A table of which the current role may miss rows, if there is one. Of the restrictive policies, only those named here
-- are known to let a backup through.
CREATE FUNCTION table_hidden_from_backup() RETURNS name LANGUAGE sql STABLE
    RETURN (
        SELECT min(relname::text) FROM pg_class c
        WHERE relrowsecurity AND (current_user <> ALL (backup_roles(c.oid)) OR EXISTS (
            SELECT FROM pg_policy
            WHERE polrelid = c.oid AND NOT polpermissive AND polcmd IN ('r', '*')
                AND polname NOT IN ('teams_enforced', 'whole_backup'))));

-- +goose StatementBegin
CREATE FUNCTION refuse_partial_backup(hidden_table name) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF hidden_table IS NOT NULL THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('this backup would be incomplete: row-level security hides rows of %I from the role %I',
                hidden_table, current_user),
            HINT = 'Back up as a role that was named in CALL allow_backup(...): see docs/operating/maintenance.md.';
    END IF;
    RETURN true;
END $$;
-- +goose StatementEnd

ALTER TABLE backup_guard ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY anyone ON backup_guard FOR SELECT USING (true);
CREATE POLICY whole_backup ON backup_guard AS RESTRICTIVE FOR SELECT
    USING (refuse_partial_backup(table_hidden_from_backup()));

-- Lets a role read every row, and write none. Its policies name the role, so they are no part of the server's query
-- plans. Spanglass calls this again at each start, for new tables. It changes only what is missing, and commits after
-- each table, as holding two tables' locks could deadlock with a replica that is serving.
-- +goose StatementBegin
CREATE PROCEDURE allow_backup(reader name) LANGUAGE plpgsql AS $$
DECLARE
    guard pg_class;
    target record;
BEGIN
    SELECT * INTO guard FROM pg_class WHERE oid = 'backup_guard'::regclass;
    IF pg_has_role(reader, guard.relowner, 'MEMBER') THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the role %I can act as the owner of Spanglass''s tables; make a role that is only for backups', reader);
    END IF;
    IF NOT pg_has_role(guard.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('call allow_backup as the role %s', guard.relowner::regrole);
    END IF;
    IF NOT has_schema_privilege(reader, guard.relnamespace, 'USAGE') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %s TO %I', guard.relnamespace::regnamespace, reader);
    END IF;
    FOR target IN
        SELECT oid, relrowsecurity FROM pg_class
        WHERE relnamespace = guard.relnamespace AND relkind IN ('r', 'p', 'S') AND pg_has_role(relowner, 'USAGE')
            AND (NOT has_table_privilege(reader, oid, 'SELECT') OR relrowsecurity AND reader <> ALL (backup_roles(oid)))
    LOOP
        PERFORM pg_advisory_xact_lock(hashtextextended('allow_backup', 0)); -- replicas start together
        IF target.relrowsecurity AND reader <> ALL (backup_roles(target.oid)) THEN
            EXECUTE format('CREATE POLICY %I ON %s FOR SELECT TO %I USING ((SELECT is_backup()))',
                'backup_' || reader, target.oid::regclass, reader);
        END IF;
        EXECUTE format('GRANT SELECT ON %s TO %I', target.oid::regclass, reader);
        COMMIT;
    END LOOP;
END $$;
-- +goose StatementEnd
