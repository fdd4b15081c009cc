"""How the site learns: enrolment, lessons, sightings, review, and its passers-by."""
