-- +goose Up

-- An invitation's mailed link differs from the one that its inviter sees, so it proves the address.
ALTER TABLE invitations ADD COLUMN id uuid NOT NULL DEFAULT gen_random_uuid();
ALTER TABLE invitations ADD COLUMN mailed_hash bytea UNIQUE;
CREATE POLICY presented_by_mail ON invitations FOR SELECT USING (mailed_hash = presented_hash());

-- Anybody can ask for one of these, so it must not replace the operator's link. Earlier releases
-- rely on the unique key of sign_in_links, which has room for only one reset.
CREATE TABLE mailed_resets (
    hash       bytea PRIMARY KEY,
    person_id  uuid NOT NULL UNIQUE REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- The tokens of whose expiry the admins have been told.
CREATE TABLE token_warnings (
    org_id   uuid NOT NULL,
    token_id uuid NOT NULL,
    PRIMARY KEY (org_id, token_id),
    FOREIGN KEY (org_id, token_id) REFERENCES tokens (org_id, id) ON DELETE CASCADE
);
CALL isolate('token_warnings');

-- An organisation's own OpenID Connect provider.
CREATE TABLE sso_providers (
    org_id        uuid PRIMARY KEY REFERENCES orgs ON DELETE CASCADE,
    id            uuid NOT NULL,
    version       integer NOT NULL,
    issuer        text NOT NULL,
    client_id     text NOT NULL,
    sealed_secret bytea NOT NULL,
    groups_claim  text NOT NULL,
    -- What each group gives. The id of a removed team stays, so that a removal never widens anything.
    rules         jsonb NOT NULL,
    required      boolean NOT NULL,
    -- While it is required, how long a sign-in counts for.
    fresh_seconds integer NOT NULL
);
CALL isolate('sso_providers');
CREATE POLICY own_person ON sso_providers FOR SELECT USING (EXISTS (
    SELECT FROM memberships m WHERE m.org_id = sso_providers.org_id AND m.person_id = current_person()
));

-- An account that an organisation's provider made exists only for that organisation. It does not
-- take its address from anybody, and has no other way in.
ALTER TABLE people ADD COLUMN home_org_id uuid REFERENCES orgs ON DELETE CASCADE;
ALTER TABLE people ADD CHECK (home_org_id IS NULL OR password_hash = '');
CREATE UNIQUE INDEX people_address
    ON people (email, coalesce(home_org_id, '00000000-0000-0000-0000-000000000000'));
CREATE INDEX people_home ON people (home_org_id) WHERE home_org_id IS NOT NULL;
ALTER TABLE people DROP CONSTRAINT people_email_key;

-- Who a member is at the provider's present issuer, and when they last signed in there.
ALTER TABLE memberships ADD COLUMN sso_subject text;
ALTER TABLE memberships ADD COLUMN sso_at timestamptz;
CREATE UNIQUE INDEX memberships_subject ON memberships (org_id, sso_subject) WHERE sso_subject IS NOT NULL;

-- A session with an organisation reaches only that one. Its secret has a prefix that earlier
-- releases refuse.
ALTER TABLE sessions ADD COLUMN org_id uuid;
ALTER TABLE sessions ADD FOREIGN KEY (org_id, person_id)
    REFERENCES memberships (org_id, person_id) ON DELETE CASCADE;

-- When a browser last came through an organisation's provider.
CREATE TABLE sso_sign_ins (
    org_id       uuid NOT NULL,
    person_id    uuid NOT NULL,
    session_hash bytea NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at           timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_hash, org_id),
    FOREIGN KEY (org_id, person_id) REFERENCES memberships (org_id, person_id) ON DELETE CASCADE
);
CREATE INDEX sso_sign_ins_member ON sso_sign_ins (org_id, person_id);
CALL isolate('sso_sign_ins');
CREATE POLICY own_person ON sso_sign_ins FOR SELECT USING (person_id = current_person());

-- A cached grant holds the time at which its member must sign in again.
-- +goose StatementBegin
CREATE FUNCTION announce_all_grants() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('spanglass', format('grant %s/%s', org_id, id)) FROM grants WHERE org_id = OLD.org_id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER announce AFTER UPDATE OF required, fresh_seconds OR DELETE ON sso_providers
    FOR EACH ROW EXECUTE FUNCTION announce_all_grants();
