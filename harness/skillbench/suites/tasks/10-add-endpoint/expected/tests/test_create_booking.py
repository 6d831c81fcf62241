import unittest

from rooms.app import App
from rooms.store import Store
from tests.client import call

BOOKING = {"room": "attic", "title": "Plans", "start": "2024-09-02T09:00", "end": "2024-09-02T10:00", "attendees": 3}


class CreateBooking(unittest.TestCase):
    def setUp(self):
        self.app = App(Store())

    def post(self, **changes):
        return call(self.app, "POST", "/bookings", {**BOOKING, **changes})

    def test_a_booking_is_created(self):
        reply = self.post()
        self.assertEqual((reply.status, reply.data), (201, {"id": 1, **BOOKING}))
        self.assertEqual(call(self.app, "GET", reply.headers["Location"]).data, reply.data)

    def test_every_bad_field_is_named(self):
        reply = self.post(title=" ", attendees=5, end="2024-09-02T09:00")
        self.assertEqual((reply.status, set(reply.data["fields"])), (422, {"title", "attendees", "end"}))

    def test_a_clash_is_refused(self):
        self.post()
        self.assertEqual(self.post(start="2024-09-02T09:30", end="2024-09-02T10:30").status, 409)
        self.assertEqual(self.post(start="2024-09-02T10:00", end="2024-09-02T11:00").status, 201)
