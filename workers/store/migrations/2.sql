ALTER TABLE people ADD COLUMN expiry_revision INTEGER NOT NULL DEFAULT 0;
-- Only an enrolment could set an expiry, so of two copies of a store, the one with more has the later expiry.
UPDATE people SET expiry_revision = enrolments.count
FROM (SELECT person_uid, count(*) AS count FROM audit WHERE action LIKE 'enrolled%' GROUP BY 1) AS enrolments
WHERE uid = enrolments.person_uid AND expires_s IS NOT NULL;

CREATE TABLE clock_marks (running_s REAL PRIMARY KEY, wall_s REAL NOT NULL);

-- Format 1 left an erased person's events marked as identified, with their scores.
UPDATE events SET verdict = 'unknown', score = (abs(random()) % 50000) / 1e5
WHERE verdict = 'identified' AND person IS NULL;
UPDATE events
SET body = json_replace(body, '$.score', score, '$.evidence.silhouette.score', score, '$.evidence.head.score', score)
WHERE verdict = 'unknown' AND score IS NOT NULL AND json_extract(body, '$.score') IS NULL;

ALTER TABLE cycles ADD COLUMN quality REAL NOT NULL DEFAULT 1;

-- What passers-by have taught one model. Each row mixes many walkers, and holds nothing of any one.
CREATE TABLE pools (
    model TEXT NOT NULL,
    scene TEXT NOT NULL,
    view_deg INTEGER NOT NULL,
    walkers REAL NOT NULL,
    different INTEGER NOT NULL,
    mean BLOB NOT NULL, -- little-endian float16
    spread BLOB NOT NULL, -- rows like the mean
    PRIMARY KEY (scene, view_deg)
);

-- What people and other systems have said of past walks. The events keep the first answers.
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    track TEXT NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    kind TEXT NOT NULL, -- is, not or waiting
    zone TEXT NOT NULL,
    actor TEXT NOT NULL,
    time_s REAL NOT NULL,
    doubt TEXT, -- why it waits
    UNIQUE (track, person_id)
);
CREATE INDEX lessons_by_person ON lessons (person_id);
CREATE INDEX waiting_lessons ON lessons (track) WHERE kind = 'waiting';
ALTER TABLE walks ADD COLUMN lesson_id INTEGER REFERENCES lessons;
ALTER TABLE walks ADD COLUMN is_other INTEGER NOT NULL DEFAULT 0;
ALTER TABLE walks ADD COLUMN has_old_outlines INTEGER NOT NULL DEFAULT 0;
UPDATE walks SET has_old_outlines = 1 WHERE id IN (SELECT walk_id FROM cycles);
CREATE INDEX walks_by_lesson ON walks (lesson_id) WHERE lesson_id IS NOT NULL;
CREATE INDEX ends_by_track ON events (track) WHERE phase = 'end';

-- When each camera could see. What lies between two rows, it missed.
CREATE TABLE watches (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    from_s REAL NOT NULL,
    to_s REAL NOT NULL,
    ended_by TEXT -- null while it lasts, or if the service was killed
);
CREATE INDEX watches_by_end ON watches (to_s);
