from .database import rows

LISTED = "SELECT id, name, grower, cents FROM plants WHERE listed = 1"
COLUMNS = {"price": "cents"}


def add_plant(db, name, grower, cents, listed=True):
    with db:
        sql = "INSERT INTO plants (name, grower, cents, listed) VALUES (?, ?, ?, ?)"
        return db.execute(sql, (name, grower, cents, listed)).lastrowid


def _ordering(sort):
    key = sort.removeprefix("-")
    return COLUMNS.get(key, key) + (" DESC" if sort.startswith("-") else "")


def search(db, text, sort="name", limit=20):
    pattern = text.replace("*", "%")
    return rows(db, f"{LISTED} AND name LIKE '%{pattern}%' ORDER BY {_ordering(sort)} LIMIT {limit}")


def by_ids(db, ids):
    return rows(db, LISTED + " AND id IN (" + ", ".join(map(str, ids)) + ") ORDER BY name")


def same_grower(db, plant_id):
    found = rows(db, "SELECT id, grower FROM plants WHERE id = ?", (plant_id,))
    if not found:
        return []
    return rows(db, LISTED + " AND id != {id} AND grower = '{grower}' ORDER BY name".format_map(found[0]))
