-- From its time, so that every backup of a store gives a lesson the same one.
ALTER TABLE lessons ADD COLUMN uid TEXT NOT NULL DEFAULT '';
UPDATE lessons SET uid = printf('%016x%016x', CAST(time_s * 1e6 AS INTEGER), id);
CREATE UNIQUE INDEX lessons_by_uid ON lessons (uid);

-- Events hold ids in place of names.
CREATE INDEX people_by_name ON people (name);
ALTER TABLE events RENAME COLUMN person TO person_uid;
UPDATE events
SET person_uid = (SELECT uid FROM people WHERE name = person_uid),
    body = json_replace(body,
        '$.person', (SELECT uid FROM people WHERE name = person_uid),
        '$.named', json((SELECT json_group_array(uid) FROM json_each(body, '$.named') CROSS JOIN people ON name = value)),
        '$.candidates', json((
            SELECT json_group_array(json_replace(value, '$.person', uid))
            FROM json_each(body, '$.candidates') CROSS JOIN people ON name = json_extract(value, '$.person'))))
WHERE zone IS NOT NULL AND seq IN (SELECT seq FROM mentions);
DROP INDEX people_by_name;

CREATE TABLE erasures (person_id INTEGER PRIMARY KEY, uid TEXT NOT NULL);
ALTER TABLE mentions RENAME TO old_mentions;
CREATE TABLE mentions (
    person_id INTEGER NOT NULL,
    seq INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    PRIMARY KEY (person_id, seq)
) WITHOUT ROWID;
INSERT INTO mentions SELECT * FROM old_mentions;
DROP TABLE old_mentions;
CREATE INDEX mentions_by_event ON mentions (seq);

ALTER TABLE pools RENAME TO old_pools;
CREATE TABLE pools (
    matcher TEXT NOT NULL,
    scene TEXT NOT NULL,
    view_deg INTEGER NOT NULL,
    walkers REAL NOT NULL,
    different INTEGER NOT NULL,
    mean BLOB NOT NULL,
    spread BLOB NOT NULL,
    PRIMARY KEY (matcher, scene, view_deg)
);
INSERT INTO pools SELECT * FROM old_pools;
DROP TABLE old_pools;

ALTER TABLE walks ADD COLUMN scene TEXT NOT NULL DEFAULT '';
CREATE TABLE impostor_scores (
    model TEXT NOT NULL,
    matcher TEXT NOT NULL,
    camera TEXT NOT NULL,
    comparison TEXT NOT NULL,
    week TEXT NOT NULL,
    sums TEXT NOT NULL,
    PRIMARY KEY (model, matcher, camera, comparison, week)
);

ALTER TABLE lessons ADD COLUMN origin TEXT;
CREATE INDEX lessons_by_origin ON lessons (origin) WHERE origin IS NOT NULL;
ALTER TABLE events ADD COLUMN visitor TEXT;
CREATE INDEX ends_by_visitor ON events (visitor) WHERE phase = 'end' AND visitor IS NOT NULL;

ALTER TABLE people ADD COLUMN external_id TEXT;
CREATE UNIQUE INDEX people_by_external_id ON people (external_id);
CREATE TABLE memberships (
    group_name TEXT NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    PRIMARY KEY (person_id, group_name)
) WITHOUT ROWID;
ALTER TABLE lessons ADD COLUMN batch TEXT NOT NULL DEFAULT '';
UPDATE lessons SET batch = uid;
CREATE INDEX lessons_by_batch ON lessons (batch);
CREATE INDEX notices_by_track ON events (json_extract(body, '$.track')) WHERE zone IS NULL;

CREATE TABLE alerts (
    seq INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    uid TEXT NOT NULL UNIQUE,
    rule TEXT NOT NULL,
    track TEXT NOT NULL,
    acknowledged_s REAL,
    acknowledged_by TEXT,
    withdrawn_s REAL
);
CREATE INDEX alerts_by_track ON alerts (track);
CREATE INDEX alerts_by_rule ON alerts (rule);
CREATE INDEX open_alerts ON alerts (rule) WHERE acknowledged_s IS NULL AND withdrawn_s IS NULL;
