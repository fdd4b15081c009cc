"""The routes of the HTTP API, by subject. Each calls the same operation as its command does."""
