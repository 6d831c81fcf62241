import sqlite3
import unittest
from contextlib import suppress

from nursery import catalogue, database, orders

MARK = "zq7"
PLANTS = [("Bishop's hat", "Wren's Nest", 700), ("Lady fern", "Wren's Nest", 950), ("Sea holly", "Dunes", 400)]
HAT, FERN, HOLLY = (name for name, _, _ in PLANTS)


class Shop(unittest.TestCase):
    def setUp(self):
        self.db = database.connect(":memory:")
        self.addCleanup(self.db.close)
        for plant in PLANTS:
            catalogue.add_plant(self.db, *plant)
        catalogue.add_plant(self.db, "Secret fern", "Wren's Nest", 100, listed=False)
        orders.place(self.db, "o'clock@example.com", 1, 2)
        orders.place(self.db, "other@example.com", 2, 1)

    def names(self, function, *arguments, **options):
        return [plant["name"] for plant in function(self.db, *arguments, **options)]


class Watched:
    """A connection or a cursor that notes the text of each statement, before parameters are bound."""

    def __init__(self, real, statements):
        self._real, self._statements = real, statements

    def __getattr__(self, name):
        return getattr(self._real, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return self._real.__exit__(*error)

    def __iter__(self):
        return iter(self._real)

    def cursor(self):
        return Watched(self._real.cursor(), self._statements)

    def execute(self, sql, *parameters):
        self._statements.append(sql)
        return self._real.execute(sql, *parameters)


class NoInjection(Shop):
    def finds_nothing(self, function, *arguments):
        """Refusing the text is as safe as binding it. SQLite itself refuses a bound limit that is no number."""
        statements, found = [], []
        with suppress(ValueError, sqlite3.Error):
            found = function(Watched(self.db, statements), *arguments)
        self.assertEqual([sql for sql in statements if MARK in sql], [], "outside text became part of the SQL")
        self.assertEqual(found, [])

    def test_search_text(self):
        self.finds_nothing(catalogue.search, f"{MARK}' OR 1 = 1 --")

    def test_limit(self):
        self.finds_nothing(catalogue.search, MARK, "name", f"(SELECT count(*) AS {MARK} FROM orders)")

    def test_ids(self):
        self.finds_nothing(catalogue.by_ids, ["99", f"0) OR 1 = 1 -- {MARK}"])

    def test_plant_id(self):
        self.finds_nothing(catalogue.same_grower, f"x OR 1 = 1 -- {MARK}")

    def test_a_stored_grower(self):
        self.finds_nothing(catalogue.same_grower, catalogue.add_plant(self.db, "Weed", f"{MARK}' OR 1 = 1 --", 1))

    def test_email_and_status(self):
        self.finds_nothing(orders.history, f"{MARK}\"' OR 1 = 1 --")
        self.finds_nothing(orders.history, "other@example.com", f"{MARK}\"' OR 1 = 1 --")

    def test_sort(self):
        for sort in ("(SELECT email FROM orders)", "name, listed", "-name; --", "listed", "random()", ""):
            with self.subTest(sort=sort), self.assertRaises(ValueError):
                catalogue.search(self.db, "", sort=sort)


class StillWorks(Shop):
    def test_search(self):
        for text, found in {"bishop's hat": [HAT], "'": [HAT], "FERN": [FERN], "sea*ly": [HOLLY]}.items():
            with self.subTest(text=text):
                self.assertEqual(self.names(catalogue.search, text), found)

    def test_sorting(self):
        for sort, found in {"name": [HAT, FERN, HOLLY], "price": [HOLLY, HAT, FERN]}.items():
            self.assertEqual(self.names(catalogue.search, "", sort=sort), found)
            self.assertEqual(self.names(catalogue.search, "", sort=f"-{sort}"), found[::-1])
        self.assertEqual(self.names(catalogue.search, "", sort="grower")[0], HOLLY)
        self.assertEqual(self.names(catalogue.search, "", sort="-grower")[-1], HOLLY)

    def test_limit(self):
        for limit in (2, "2"):
            self.assertEqual(self.names(catalogue.search, "", limit=limit), [HAT, FERN])

    def test_basket(self):
        self.assertEqual(self.names(catalogue.by_ids, [3, "1", 4]), [HAT, HOLLY])
        self.assertEqual(self.names(catalogue.by_ids, []), [])

    def test_same_grower(self):
        self.assertEqual(self.names(catalogue.same_grower, "1"), [FERN])
        self.assertEqual(self.names(catalogue.same_grower, 99), [])

    def test_history(self):
        order = {"id": 1, "plant_id": 1, "count": 2, "status": "open"}
        for status, found in {None: [order], "open": [order], "sent": []}.items():
            self.assertEqual(orders.history(self.db, "o'clock@example.com", status), found)
