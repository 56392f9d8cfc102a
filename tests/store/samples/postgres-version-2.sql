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
INSERT INTO wipecast_store.batches VALUES (2343046221723914441, 65540, 4, 1, 0, 0, 65540, 1798218714222, 8424624489517463170, '\x70726f64756374', '\x68747470203132372e302e302e31', '\x010001006b');
INSERT INTO wipecast_store.batches VALUES (2343046221723914441, 65541, 5, 1, 0, 0, 65541, 1798218714224, -4264457768765065983, '\x70726f64756374', '\x68747470203132372e302e302e31', '\x010001006b');
INSERT INTO wipecast_store.batches VALUES (2343046221723914441, 65542, 6, 1, 0, 0, 65542, 1798218714227, -4408032734486722257, '\x70726f64756374', '\x68747470203132372e302e302e31', '\x010001006b');
INSERT INTO wipecast_store.batches VALUES (2343046221723914441, 65543, 7, 1, 0, 0, 65543, 1798218714229, 3151262866852025256, '\x70726f64756374', '\x68747470203132372e302e302e31', '\x010001006b');
INSERT INTO wipecast_store.format VALUES (2);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x653635353332', 1);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x653635353334', 1);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x653635353333', 1);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x', 3);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x6669727374', 1);
INSERT INTO wipecast_store.heads VALUES (2343046221723914441, '\x70726f64756374', 7);
INSERT INTO wipecast_store.leader VALUES (true, 0, 1, '\x', 1000, '2026-12-25 17:11:54.21117+00', '7723290539726473714/00000001/5/16398', '1798218708.915306/7723290539726473714/00000001/5/16398');
INSERT INTO wipecast_store.past_runs VALUES (1, 0, 0, 0);
INSERT INTO wipecast_store.state VALUES (true, 2343046221723914441, 65543, 891656369375896722, 1000, '7723290539726473714/00000001/5/16398');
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
