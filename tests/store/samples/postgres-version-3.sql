-- A store as a broker wrote it, from pg_dump. Never edit it.
CREATE SCHEMA wipecast_store;
CREATE TABLE wipecast_store.batches (
    history bigint NOT NULL,
    "position" bigint NOT NULL,
    first bigint NOT NULL,
    count bigint NOT NULL,
    origin_id bigint NOT NULL,
    announcer bigint NOT NULL,
    chunk bigint NOT NULL,
    time_ms bigint NOT NULL,
    checksum bigint NOT NULL,
    entity bytea NOT NULL,
    origin bytea NOT NULL,
    block bytea NOT NULL
);
ALTER TABLE ONLY wipecast_store.batches ALTER COLUMN block SET STORAGE EXTERNAL;
CREATE TABLE wipecast_store.durables (
    run bigint NOT NULL,
    write bigint NOT NULL,
    forgotten bigint NOT NULL,
    node_id bigint NOT NULL,
    every bigint NOT NULL,
    history bigint NOT NULL,
    "position" bigint NOT NULL,
    heard_ms bigint NOT NULL,
    name bytea NOT NULL,
    host bytea NOT NULL,
    entities bytea NOT NULL
);
CREATE TABLE wipecast_store.failures (
    number bigint NOT NULL,
    attempts bigint NOT NULL,
    sequence bigint NOT NULL,
    node_id bigint NOT NULL,
    time_ms bigint NOT NULL,
    node bytea NOT NULL,
    entity bytea NOT NULL,
    key bytea NOT NULL,
    reason bytea NOT NULL
);
CREATE TABLE wipecast_store.format (
    version bigint NOT NULL
);
CREATE TABLE wipecast_store.heads (
    history bigint NOT NULL,
    entity bytea NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE wipecast_store.leader (
    single boolean NOT NULL,
    token bigint NOT NULL,
    term bigint NOT NULL,
    holder bytea NOT NULL,
    length_ms bigint NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    lineage text NOT NULL,
    vacated_in text NOT NULL,
    CONSTRAINT leader_single_check CHECK (single)
);
CREATE TABLE wipecast_store.past_runs (
    number bigint NOT NULL,
    history bigint NOT NULL,
    run bigint NOT NULL,
    last_position bigint NOT NULL
);
CREATE TABLE wipecast_store.state (
    single boolean NOT NULL,
    history bigint NOT NULL,
    "position" bigint NOT NULL,
    run bigint NOT NULL,
    lease_ms bigint NOT NULL,
    lineage text NOT NULL,
    CONSTRAINT state_single_check CHECK (single)
);
INSERT INTO wipecast_store.batches VALUES (-8867587956420659131, 1, 1, 1, -3499548149525063445, -5225654997266001618, 1, 1798721978234, 2912436876475201069, '\x63756265', '\x766d2d37343036', '\x0100050073616c6573');
INSERT INTO wipecast_store.batches VALUES (-8867587956420659131, 2, 2, 1, 7091450672946888044, -3696928667603107225, 1, 1798721979331, -1780122557783141777, '\x63756265', '\x766d2d37343239', '\x010006006f7264657273');
INSERT INTO wipecast_store.durables VALUES (206796599944678029, 7, 0, 1300660608605885788, 0, -8867587956420659131, 1, 1798721979245, '\x656467652d31', '\x766d', '\x637562650a6772c3b6c39f650a');
INSERT INTO wipecast_store.durables VALUES (206796599944678029, 7, 0, -6283528874673322305, 1, -8867587956420659131, 1, 1798721979245, '\x656467652d32', '\x766d', '\x');
INSERT INTO wipecast_store.durables VALUES (206796599944678029, 8, 1, 0, 0, 0, 0, 0, '\x656467652d33', '\x', '\x');
INSERT INTO wipecast_store.format VALUES (3);
INSERT INTO wipecast_store.heads VALUES (-8867587956420659131, '\x63756265', 2);
INSERT INTO wipecast_store.leader VALUES (true, 0, 1, '\x', 2000, '2026-12-31 12:59:39.136827+00', '7725452027842489275/00000001/5/16398', '1798721968.770388/7725452027842489275/00000001/5/16398');
INSERT INTO wipecast_store.past_runs VALUES (1, 0, 0, 0);
INSERT INTO wipecast_store.state VALUES (true, -8867587956420659131, 2, 206796599944678029, 500, '7725452027842489275/00000001/5/16398');
ALTER TABLE ONLY wipecast_store.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (history, "position");
ALTER TABLE ONLY wipecast_store.durables
    ADD CONSTRAINT durables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY wipecast_store.failures
    ADD CONSTRAINT failures_pkey PRIMARY KEY (number);
ALTER TABLE ONLY wipecast_store.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (history, entity);
ALTER TABLE ONLY wipecast_store.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (single);
ALTER TABLE ONLY wipecast_store.leader
    ADD CONSTRAINT leader_token_key UNIQUE (token);
ALTER TABLE ONLY wipecast_store.past_runs
    ADD CONSTRAINT past_runs_pkey PRIMARY KEY (number);
ALTER TABLE ONLY wipecast_store.state
    ADD CONSTRAINT state_pkey PRIMARY KEY (single);
