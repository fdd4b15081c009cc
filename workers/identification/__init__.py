"""The identification worker: walkers, fusion, refits, live enrolment and health."""
