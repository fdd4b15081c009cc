-- From its time, so that every backup of a store gives a lesson the same one.
ALTER TABLE lessons ADD COLUMN uid TEXT NOT NULL DEFAULT '';
UPDATE lessons SET uid = printf('%016x%016x', CAST(time_s * 1e6 AS INTEGER), id);
CREATE UNIQUE INDEX lessons_by_uid ON lessons (uid);
