"""The HTTP API, and the web console that is built on it."""
