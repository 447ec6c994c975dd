-- +goose Up

CREATE TABLE tunnels (
    org_id     uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    id         uuid NOT NULL,
    name       text NOT NULL,
    -- Of the token that its clients present.
    hash       bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, id)
);
CREATE UNIQUE INDEX tunnels_name ON tunnels (org_id, lower(name));
CALL isolate('tunnels');
CREATE POLICY presented ON tunnels FOR SELECT USING (hash = presented_hash());
CREATE TRIGGER announce AFTER UPDATE OR DELETE ON tunnels FOR EACH ROW EXECUTE FUNCTION announce_change('tunnel', 'hash');
CREATE TRIGGER announce_org AFTER DELETE ON tunnels FOR EACH ROW EXECUTE FUNCTION announce_change('org', 'org_id');

-- Each replica that has held a tunnel's connection. Renewing this one row renews all its leases. It is
-- global, and holds ids and times only.
CREATE TABLE tunnel_replicas (
    id         uuid PRIMARY KEY,
    seen_at    timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Each connection of a client. It is live until it ends or its replica expires. The last few that have
-- ended stay, to say when a client was last heard.
CREATE TABLE tunnel_leases (
    org_id          uuid NOT NULL,
    id              uuid NOT NULL,
    tunnel_id       uuid NOT NULL,
    replica_id      uuid NOT NULL,
    replica_address text NOT NULL,
    -- What the client says of itself, and where it came from.
    client_id       text NOT NULL,
    client_host     text NOT NULL,
    client_version  text NOT NULL,
    client_allow    text[] NOT NULL,
    client_address  text NOT NULL,
    connected_at    timestamptz NOT NULL DEFAULT now(),
    ended_at        timestamptz,
    PRIMARY KEY (org_id, id),
    FOREIGN KEY (org_id, tunnel_id) REFERENCES tunnels (org_id, id) ON DELETE CASCADE
);
CREATE INDEX tunnel_leases_tunnel ON tunnel_leases (org_id, tunnel_id);
CALL isolate('tunnel_leases');

-- NULL means directly. The id of a removed tunnel stays, so that a removal never sends a secret another way.
ALTER TABLE datasources ADD COLUMN tunnel_id uuid;
ALTER TABLE destinations ADD COLUMN tunnel_id uuid;
ALTER TABLE watches ADD COLUMN tunnel_id uuid;
