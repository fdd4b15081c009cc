"""The routes of the HTTP API, by subject. Each calls the same operation as its command does."""

from gaitid.service.console.api import alerts, enrolment, history, live, people, teaching

ROUTES = [*live.routes, *history.routes, *alerts.routes, *people.routes, *enrolment.routes, *teaching.routes]
