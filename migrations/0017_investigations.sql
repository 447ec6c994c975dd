-- +goose Up

CREATE TABLE destinations (
    org_id          uuid NOT NULL REFERENCES orgs ON DELETE CASCADE,
    id              uuid NOT NULL,
    name            text NOT NULL,
    -- slack or webhook.
    kind            text NOT NULL,
    -- Whether it hears of the alerts that name no destination.
    is_default      boolean NOT NULL,
    -- The URL and any signing secret, encrypted.
    sealed_endpoint bytea NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, id)
);
CREATE UNIQUE INDEX destinations_name ON destinations (org_id, lower(name));
CALL isolate('destinations');

-- The outbox of each destination. Its columns mean what they do in watch_events.
CREATE TABLE destination_messages (
    org_id          uuid NOT NULL,
    destination_id  uuid NOT NULL,
    id              uuid NOT NULL,
    at              timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- firing, resolved or test, and the first investigation that it tells of.
    state           text NOT NULL,
    investigation   uuid,
    delivery        text NOT NULL DEFAULT 'waiting',
    payload         bytea,
    attempts        integer NOT NULL DEFAULT 0,
    next_attempt_at timestamptz NOT NULL DEFAULT now(),
    delivery_error  text NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, id),
    FOREIGN KEY (org_id, destination_id) REFERENCES destinations (org_id, id) ON DELETE CASCADE
);
CREATE INDEX destination_messages_time ON destination_messages (org_id, destination_id, at);
CREATE INDEX destination_messages_waiting ON destination_messages (org_id, destination_id, at) WHERE delivery = 'waiting';
CALL isolate('destination_messages');

-- Global, like watch_schedule: ids and times only.
CREATE TABLE destination_schedule (
    org_id         uuid NOT NULL,
    destination_id uuid NOT NULL,
    deliver_at     timestamptz,
    PRIMARY KEY (org_id, destination_id),
    FOREIGN KEY (org_id, destination_id) REFERENCES destinations (org_id, id) ON DELETE CASCADE
);
CREATE INDEX destination_schedule_due ON destination_schedule (deliver_at) WHERE deliver_at IS NOT NULL;

ALTER TABLE watches ADD COLUMN destination_ids uuid[] NOT NULL DEFAULT '{}';

-- One firing of a group of alerts, and what was found.
CREATE TABLE investigations (
    org_id          uuid NOT NULL,
    instance_id     uuid NOT NULL,
    id              uuid NOT NULL,
    received_at     timestamptz NOT NULL,
    -- Hashes of the sender's key for the group, and of what its alerts are about.
    group_key       bytea NOT NULL,
    subjects        bigint[] NOT NULL,
    -- Those of the subjects that were firing when the sender was last heard, and that time. A watch has none,
    -- as it does not repeat itself.
    firing          bigint[] NOT NULL,
    heard_at        timestamptz,
    -- When the newest of its alerts began.
    latest_start    timestamptz NOT NULL,
    alert           json NOT NULL,
    service         text NOT NULL,
    destination_ids uuid[] NOT NULL,
    -- False for a watch that asks only for the message.
    wanted          boolean NOT NULL,
    -- firing; resolved; or lapsed, if it is over and nobody said when.
    state           text NOT NULL DEFAULT 'firing',
    ended_at        timestamptz,
    -- Empty while it waits.
    verdict         text NOT NULL DEFAULT '',
    suspect         text NOT NULL DEFAULT '',
    finding         json,
    result          json,
    -- Whether the result may hold what takes the scope infra:read.
    has_infra       boolean NOT NULL DEFAULT false,
    -- The investigation whose message it shares, which may be itself.
    thread          uuid,
    -- The suspect and environment by which later alerts join its thread. Empty if none may.
    cause           text NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, id),
    FOREIGN KEY (org_id, instance_id) REFERENCES instances (org_id, id) ON DELETE CASCADE
);
CREATE INDEX investigations_time ON investigations (org_id, instance_id, received_at);
CREATE INDEX investigations_group ON investigations (org_id, instance_id, group_key, received_at);
CREATE INDEX investigations_thread ON investigations (org_id, thread);
CREATE INDEX investigations_waiting ON investigations (org_id, instance_id, id) WHERE verdict = '';
CALL isolate('investigations');

-- Global too. An instance's investigations run one at a time, on the replica that holds its lease.
CREATE TABLE investigation_schedule (
    org_id       uuid NOT NULL,
    instance_id  uuid NOT NULL,
    due_at       timestamptz,
    lease        uuid,
    leased_until timestamptz NOT NULL DEFAULT '-infinity',
    PRIMARY KEY (org_id, instance_id),
    FOREIGN KEY (org_id, instance_id) REFERENCES instances (org_id, id) ON DELETE CASCADE
);
CREATE INDEX investigation_schedule_due ON investigation_schedule (due_at) WHERE due_at IS NOT NULL;
