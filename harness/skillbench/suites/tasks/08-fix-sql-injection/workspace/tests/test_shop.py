import unittest

from nursery import catalogue, database, orders


class Shop(unittest.TestCase):
    def setUp(self):
        self.db = database.connect(":memory:")
        self.addCleanup(self.db.close)
        self.fern = catalogue.add_plant(self.db, "Royal fern", "Millpond", 900)
        self.sage = catalogue.add_plant(self.db, "Purple sage", "Millpond", 450)
        catalogue.add_plant(self.db, "Tree fern", "Millpond", 4000, listed=False)

    def test_search_hides_unlisted_plants(self):
        self.assertEqual([plant["id"] for plant in catalogue.search(self.db, "fern")], [self.fern])

    def test_basket(self):
        self.assertEqual([plant["cents"] for plant in catalogue.by_ids(self.db, [self.fern, self.sage])], [450, 900])

    def test_same_grower(self):
        self.assertEqual([plant["id"] for plant in catalogue.same_grower(self.db, self.fern)], [self.sage])

    def test_history_is_per_customer(self):
        mine = orders.place(self.db, "one@example.com", self.fern, 2)
        orders.place(self.db, "two@example.com", self.sage, 1)
        self.assertEqual([order["id"] for order in orders.history(self.db, "one@example.com")], [mine])
