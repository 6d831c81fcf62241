from .database import matching, rows


def place(db, email, plant_id, count):
    with db:
        sql = "INSERT INTO orders (email, plant_id, count) VALUES (?, ?, ?)"
        return db.execute(sql, (email, plant_id, count)).lastrowid


def history(db, email, status=None):
    condition, parameters = matching(email=email, status=status)
    return rows(db, f"SELECT id, plant_id, count, status FROM orders WHERE {condition} ORDER BY id", parameters)
