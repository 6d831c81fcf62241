from .database import rows

LISTED = "SELECT id, name, grower, cents FROM plants WHERE listed = 1"
COLUMNS = {"name": "name", "price": "cents", "grower": "grower"}


def add_plant(db, name, grower, cents, listed=True):
    with db:
        sql = "INSERT INTO plants (name, grower, cents, listed) VALUES (?, ?, ?, ?)"
        return db.execute(sql, (name, grower, cents, listed)).lastrowid


def _ordering(sort):
    key = sort.removeprefix("-")
    if key not in COLUMNS:
        raise ValueError(f"cannot sort by {sort!r}")
    return COLUMNS[key] + (" DESC" if sort.startswith("-") else "")


def search(db, text, sort="name", limit=20):
    pattern = text.replace("*", "%")
    return rows(db, f"{LISTED} AND name LIKE ? ORDER BY {_ordering(sort)} LIMIT ?", (f"%{pattern}%", int(limit)))


def by_ids(db, ids):
    ids = list(ids)
    return rows(db, f"{LISTED} AND id IN ({', '.join('?' * len(ids))}) ORDER BY name", ids)


def same_grower(db, plant_id):
    found = rows(db, "SELECT id, grower FROM plants WHERE id = ?", (plant_id,))
    if not found:
        return []
    return rows(db, f"{LISTED} AND id != :id AND grower = :grower ORDER BY name", found[0])
