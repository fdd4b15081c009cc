"""The SQLite store, and all of the SQL: people, their walks, the journal, erasure and backups."""
