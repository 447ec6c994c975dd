-- +goose Up

-- A team is never renamed, so whatever is cached for a credential may hold its name.
CREATE TABLE teams (
    org_id      uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    id          uuid NOT NULL,
    name        text NOT NULL,
    restriction jsonb NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, id),
    UNIQUE (org_id, name)
);
CALL isolate('teams');
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON teams
    FOR EACH ROW EXECUTE FUNCTION announce_change('org', 'org_id');

-- NULL is full access, and an empty list is none. It is kept, and ignored, while a member is an admin.
ALTER TABLE memberships ADD COLUMN team_ids uuid[];
ALTER TABLE invitations ADD COLUMN team_ids uuid[];
-- The team that a member has chosen in the console. It grants nothing.
ALTER TABLE memberships ADD COLUMN chosen_team_id uuid;

-- The team as which a row was made, or NULL. The id of a removed team stays, so that a removal
-- never widens anything.
ALTER TABLE dashboard_snapshots ADD COLUMN team_id uuid;
ALTER TABLE plans ADD COLUMN team_id uuid;
ALTER TABLE change_events ADD COLUMN team_id uuid;
ALTER TABLE watches ADD COLUMN team_id uuid;
ALTER TABLE investigations ADD COLUMN team_id uuid;

ALTER TABLE audit_log ADD COLUMN team text NOT NULL DEFAULT '';

-- A release from before teams may still be serving. It refuses a team's tokens and grants by their
-- restrictions, but it would give a team's member full access, and run a team's watches and
-- investigations unrestricted. So those rows exist only for a transaction that says that it
-- enforces teams.
CREATE FUNCTION enforces_teams() RETURNS boolean LANGUAGE sql STABLE
    RETURN coalesce(current_setting('spanglass.teams', true), '') = 'on';

CREATE POLICY teams_enforced ON memberships AS RESTRICTIVE
    USING (team_ids IS NULL OR role <> 'member' OR enforces_teams());
CREATE POLICY teams_enforced ON invitations AS RESTRICTIVE USING (team_ids IS NULL OR enforces_teams());
CREATE POLICY teams_enforced ON watches AS RESTRICTIVE USING (team_id IS NULL OR enforces_teams());
CREATE POLICY teams_enforced ON investigations AS RESTRICTIVE USING (team_id IS NULL OR enforces_teams());
