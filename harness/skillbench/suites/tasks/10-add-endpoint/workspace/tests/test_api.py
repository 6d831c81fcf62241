import unittest
from datetime import datetime

from rooms.app import App
from rooms.store import Store

from tests.client import call


class Api(unittest.TestCase):
    def setUp(self):
        store = Store()
        start, end = datetime.fromisoformat("2024-09-02T14:00"), datetime.fromisoformat("2024-09-02T15:00")
        store.add("garden", "Budget review", start, end, 5)
        self.app = App(store)

    def test_rooms_are_listed(self):
        self.assertIn({"id": "attic", "seats": 4}, call(self.app, "GET", "/rooms").data["rooms"])

    def test_one_booking(self):
        self.assertEqual(call(self.app, "GET", "/bookings/1").data["start"], "2024-09-02T14:00")

    def test_cancelling(self):
        self.assertEqual(call(self.app, "DELETE", "/bookings/1").status, 204)
        self.assertEqual(call(self.app, "GET", "/bookings").data, {"bookings": []})

    def test_unknown_booking(self):
        reply = call(self.app, "GET", "/bookings/9")
        self.assertEqual((reply.status, reply.data), (404, {"error": "not_found"}))

    def test_wrong_method(self):
        self.assertEqual(call(self.app, "DELETE", "/rooms").status, 405)
