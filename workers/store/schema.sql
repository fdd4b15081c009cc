CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    enrolled_s REAL NOT NULL,
    expires_s REAL,
    expiry_revision INTEGER NOT NULL DEFAULT 0, -- rises with each change of the expiry
    external_id TEXT -- as another system knows them
);
CREATE UNIQUE INDEX people_by_external_id ON people (external_id);
CREATE INDEX people_by_expiry ON people (expires_s) WHERE expires_s IS NOT NULL;
CREATE TABLE memberships (
    group_name TEXT NOT NULL,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    PRIMARY KEY (person_id, group_name)
) WITHOUT ROWID;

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
    uid TEXT NOT NULL, -- unlike the id, it is never used again
    origin TEXT, -- the track of which it was said, if this one is only linked to that
    batch TEXT NOT NULL DEFAULT '', -- shared by the lessons of one request
    UNIQUE (track, person_id)
);
CREATE INDEX lessons_by_origin ON lessons (origin) WHERE origin IS NOT NULL;
CREATE UNIQUE INDEX lessons_by_uid ON lessons (uid);
CREATE INDEX lessons_by_batch ON lessons (batch);
CREATE INDEX lessons_by_person ON lessons (person_id);
CREATE INDEX waiting_lessons ON lessons (track) WHERE kind = 'waiting';

CREATE TABLE walks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    person_id INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    camera TEXT NOT NULL,
    added_s REAL NOT NULL,
    added_by TEXT NOT NULL,
    basis TEXT,
    digest BLOB NOT NULL UNIQUE,
    lesson_id INTEGER REFERENCES lessons, -- null for a walk that was enrolled
    is_other INTEGER NOT NULL DEFAULT 0, -- a counter-example: somebody else, who was taken for this person
    has_old_outlines INTEGER NOT NULL DEFAULT 0, -- from format 1, and so from background subtraction alone
    scene TEXT NOT NULL DEFAULT '' -- its camera, and the size of that one's pictures; empty before format 3
);
CREATE INDEX walks_by_person ON walks (person_id);
CREATE INDEX walks_by_lesson ON walks (lesson_id) WHERE lesson_id IS NOT NULL;

CREATE TABLE cycles (
    walk_id INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
    time_s REAL NOT NULL,
    period_s REAL NOT NULL,
    rightward REAL NOT NULL,
    growth REAL NOT NULL,
    offsets_s BLOB NOT NULL,  -- little-endian float64
    silhouettes BLOB NOT NULL, -- zlib of little-endian uint64, 44 to a frame
    quality REAL NOT NULL DEFAULT 1
);
CREATE INDEX cycles_by_walk ON cycles (walk_id);

CREATE TABLE strides (
    walk_id INTEGER NOT NULL REFERENCES walks ON DELETE CASCADE,
    time_s REAL NOT NULL,
    samples BLOB NOT NULL -- little-endian float64 rows of t, x, y, z
);
CREATE INDEX strides_by_walk ON strides (walk_id);

-- A cache, remade from cycles and strides whenever the key differs.
CREATE TABLE templates (
    walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE,
    key TEXT NOT NULL,
    data BLOB NOT NULL
);

-- The journal. `body` is the message as JSON, with ids for names; the other columns repeat parts of it for queries.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    recorded_s REAL NOT NULL,
    topic TEXT NOT NULL,
    time REAL NOT NULL,
    zone TEXT,
    track TEXT,
    phase TEXT,
    verdict TEXT,
    person_uid TEXT,
    score REAL,
    body TEXT NOT NULL,
    visitor TEXT
);
CREATE INDEX ends_by_visitor ON events (visitor) WHERE phase = 'end' AND visitor IS NOT NULL;
CREATE INDEX events_by_time ON events (time);
CREATE INDEX ends_by_track ON events (track) WHERE phase = 'end';
CREATE INDEX notices_by_track ON events (json_extract(body, '$.track')) WHERE zone IS NULL;
CREATE TABLE topics (topic TEXT PRIMARY KEY, last_seq INTEGER NOT NULL);
CREATE TABLE open_tracks (track TEXT PRIMARY KEY, seq INTEGER NOT NULL REFERENCES events ON DELETE CASCADE);

-- What has become of each alert. `seq` is the message that raised it.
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

-- Erased people whose events are still to be made like a stranger's.
CREATE TABLE erasures (person_id INTEGER PRIMARY KEY, uid TEXT NOT NULL);

-- Which events hold a person's id.
CREATE TABLE mentions (
    person_id INTEGER NOT NULL, -- in people, or in erasures
    seq INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    PRIMARY KEY (person_id, seq)
) WITHOUT ROWID;
CREATE INDEX mentions_by_event ON mentions (seq);

CREATE TABLE audit (
    time_s REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    person_uid TEXT -- never the name, which must be erasable
);

-- What the wall clock read, by how long the service had run in all.
CREATE TABLE clock_marks (running_s REAL PRIMARY KEY, wall_s REAL NOT NULL);

-- What passers-by have taught one matcher, at one scene or at a pair of them.
-- Each row mixes many walkers, and holds nothing of any one.
CREATE TABLE pools (
    matcher TEXT NOT NULL,
    scene TEXT NOT NULL,
    view_deg INTEGER NOT NULL,
    walkers REAL NOT NULL,
    different INTEGER NOT NULL,
    mean BLOB NOT NULL, -- little-endian float16
    spread BLOB NOT NULL, -- rows like the mean
    PRIMARY KEY (matcher, scene, view_deg)
);

-- Sums of what each camera's walkers scored against people whom they are not, or how far two cameras' agreed.
CREATE TABLE impostor_scores (
    model TEXT NOT NULL,
    matcher TEXT NOT NULL,
    camera TEXT NOT NULL,
    comparison TEXT NOT NULL,
    week TEXT NOT NULL, -- the date of its Monday
    sums TEXT NOT NULL, -- JSON
    PRIMARY KEY (model, matcher, camera, comparison, week)
);

-- When each camera could see. What lies between two rows, it missed.
CREATE TABLE watches (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    from_s REAL NOT NULL,
    to_s REAL NOT NULL,
    ended_by TEXT -- null while it lasts, or if the service was killed
);
CREATE INDEX watches_by_end ON watches (to_s);
