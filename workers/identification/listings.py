"""Rows of the store as records to show. This loads no numpy, which would take longer than listing."""

import sqlite3
from typing import Any


def everybody(connection: sqlite3.Connection) -> list[dict[str, Any]]:
    query = """
        SELECT name AS person, (SELECT count(*) FROM walks WHERE person_id = people.id) AS walks,
               enrolled_s AS enrolled, expires_s AS expires
        FROM people ORDER BY folded_name"""
    return records(connection, query)


def records(connection: sqlite3.Connection, query: str, *values: Any) -> list[dict[str, Any]]:
    cursor = connection.execute(query, values)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
