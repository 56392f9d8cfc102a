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
INSERT INTO wipecast_store.batches VALUES (-5634006092259558118, 1, 1, 1, 6403056722118786809, -6542526701882750942, 1, 1798199216417, 7439055543999667341, '\x63756265', '\x766d2d39363431', '\x0100050073616c6573');
INSERT INTO wipecast_store.batches VALUES (-5634006092259558118, 2, 1, 1, 3358831748061909189, -6496743640792525787, 1, 1798199216513, -7640960052465454085, '\x7461626c65', '\x766d2d39363534', '\x020006006f7264657273');
INSERT INTO wipecast_store.batches VALUES (-5634006092259558118, 3, 2, 1, 6648912048444147986, 2681796451960582099, 1, 1798199219533, 3236287685700935038, '\x63756265', '\x766d2d39363739', '\x0000090076656e7465732dc3a9');
INSERT INTO wipecast_store.failures VALUES (1, 3, 1, -110296728247599821, 1798199217277, '\x71756572792d31', '\x7461626c65', '\x6f7264657273', '\x61206c697374656e65722074687265773a2074686520636f6d6d616e64206578697465642077697468207374617475732031');
INSERT INTO wipecast_store.format VALUES (1);
INSERT INTO wipecast_store.heads VALUES (-5634006092259558118, '\x7461626c65', 1);
INSERT INTO wipecast_store.heads VALUES (-5634006092259558118, '\x63756265', 2);
INSERT INTO wipecast_store.leader VALUES (true, 0, 2, '\x', 2000, '2026-12-25 11:46:59.470987+00', '7723206810729178513/00000001/5/16398', '1798199214.226849/7723206810729178513/00000001/5/16398');
INSERT INTO wipecast_store.past_runs VALUES (1, 0, 0, 0);
INSERT INTO wipecast_store.past_runs VALUES (2, -5634006092259558118, 4894474005258778043, 2);
INSERT INTO wipecast_store.state VALUES (true, -5634006092259558118, 3, -1635605575274081605, 3000, '7723206810729178513/00000001/5/16398');
ALTER TABLE ONLY wipecast_store.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (history, "position");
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
