import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS plants (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, grower TEXT NOT NULL, cents INTEGER NOT NULL, listed INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, email TEXT NOT NULL, plant_id INTEGER NOT NULL, count INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'open'
);
"""


def connect(path):
    db = sqlite3.connect(path)
    db.row_factory = sqlite3.Row
    db.executescript(SCHEMA)
    return db


def rows(db, sql, parameters=()):
    return [dict(row) for row in db.execute(sql, parameters)]


def matching(**columns):
    """A condition that holds where each column has the given value, and its parameters. None means any value."""
    given = {name: value for name, value in columns.items() if value is not None}
    return " AND ".join(f"{name} = :{name}" for name in given), given
