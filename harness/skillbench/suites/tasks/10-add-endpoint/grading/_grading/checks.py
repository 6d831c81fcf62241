import io
import json
import unittest

from rooms.app import App
from rooms.store import Store
from run import ROOT, problems_with

BOOKING = {"room": "loft", "title": "Rota", "start": "2031-03-04T10:00", "end": "2031-03-04T12:00", "attendees": 6}
WRONG = {
    "room": ["attic", "", None, 1, ["loft"], {}],
    "title": ["", " \t", "x" * 81, None, 7],
    "start": ["soon", "2031-03-04", "2031-03-04 10:00", "2031-3-4T10:00", "2031-02-30T10:00", None, 10],
    "end": ["2031-03-04T12:00:00", "2031-03-04T12:00+01:00", "2031-03-04T10:00", "2031-03-04T09:59", []],
    "attendees": [0, -1, 7, "3", 2.5, True, None],
    "id": [5],
    "colour": ["red"],
}
# Added to the end of app.py: answers to a POST that have one status are replaced, however the endpoint was written.
BREAKAGE = """

def _broken(self, environ, start_response, _real=App.__call__):
    started = []
    body = list(_real(self, environ, lambda *head: started.extend(head)))
    if environ["REQUEST_METHOD"] == "POST" and started[0].startswith("{status}"):
        started, body = ["500 Internal Server Error", [("Content-Length", "2")]], [b"{{}}"]
    start_response(*started)
    return body


App.__call__ = _broken
"""


class Endpoint(unittest.TestCase):
    def setUp(self):
        self.app = App(Store({"loft": 6, "cellar": 2}))

    def call(self, method, path, body=b"", content_type="application/json"):
        environ = {"REQUEST_METHOD": method, "PATH_INFO": path, "CONTENT_TYPE": content_type}
        environ.update({"CONTENT_LENGTH": str(len(body)), "wsgi.input": io.BytesIO(body)})
        started = []
        answer = b"".join(self.app(environ, lambda *head: started.extend(head)))
        self.headers = {name.lower(): value for name, value in started[1]}
        return int(started[0][:3]), json.loads(answer or "null")

    def post(self, data, **options):
        return self.call("POST", "/bookings", json.dumps(data).encode(), **options)

    def book(self, start, end, **changes):
        return self.post({**BOOKING, "start": f"2031-03-04T{start}", "end": f"2031-03-04T{end}", **changes})

    def faults(self, data):
        status, answer = self.post(data)
        self.assertEqual((status, answer.get("error")), (422, "invalid"))
        self.assertTrue(all(answer["fields"].values()), "each field needs a message")
        return set(answer["fields"])

    def test_a_booking_is_created_and_can_be_fetched(self):
        self.assertEqual(self.post(BOOKING), (201, {"id": 1, **BOOKING}))
        self.assertEqual(self.headers.get("location"), "/bookings/1")
        self.assertEqual(self.call("GET", "/bookings/1"), (200, {"id": 1, **BOOKING}))

    def test_values_at_the_limits_are_accepted(self):
        self.assertEqual(self.book("10:00", "10:01", title="é" * 80, attendees=1)[0], 201)

    def test_each_wrong_value_is_named(self):
        for name, values in WRONG.items():
            for value in values:
                with self.subTest(**{name: value}):
                    self.setUp()
                    self.assertIn(name, self.faults({**BOOKING, name: value}))
                    self.assertEqual(self.call("GET", "/bookings"), (200, {"bookings": []}))

    def test_every_fault_is_named_at_once(self):
        self.assertEqual(self.faults({}), set(BOOKING))
        wrong = {**BOOKING, "title": "", "end": "2031-03-04T09:00", "attendees": 7, "notes": ""}
        self.assertEqual(self.faults(wrong), {"title", "end", "attendees", "notes"})

    def test_a_body_that_is_no_json_object(self):
        for body in (b"", b"{", b"[]", b"null", b'"loft"', b'{"title": "\xe9"}'):
            with self.subTest(body=body):
                self.assertEqual(self.call("POST", "/bookings", body), (400, {"error": "bad_json"}))

    def test_the_media_type(self):
        for kind in ("text/plain", "application/json-seq", ""):
            with self.subTest(content_type=kind):
                self.assertEqual(self.post(BOOKING, content_type=kind), (415, {"error": "unsupported_media_type"}))
        self.assertEqual(self.post(BOOKING, content_type="application/json; charset=utf-8")[0], 201)

    def test_overlaps_clash(self):
        self.post(BOOKING)
        for period in ("10:00 12:00", "09:00 10:01", "11:59 13:00", "10:30 11:00", "09:00 13:00"):
            with self.subTest(period=period):
                self.assertEqual(self.book(*period.split()), (409, {"error": "conflict"}))
        self.assertEqual(self.faults({**BOOKING, "title": ""}), {"title"})
        self.assertEqual(len(self.call("GET", "/bookings")[1]["bookings"]), 1)

    def test_neighbours_and_other_rooms_do_not_clash(self):
        self.post(BOOKING)
        self.assertEqual(self.book("09:00", "10:00")[0], 201)
        self.assertEqual(self.book("12:00", "13:00")[0], 201)
        self.assertEqual(self.book("10:00", "12:00", room="cellar", attendees=2)[0], 201)

    def test_cancelling_frees_the_room_but_not_the_id(self):
        self.post(BOOKING)
        self.call("DELETE", "/bookings/1")
        self.assertEqual(self.post(BOOKING), (201, {"id": 2, **BOOKING}))


class NewTests(unittest.TestCase):
    def test_each_outcome_is_tested(self):
        source = (ROOT / "rooms" / "app.py").read_text(encoding="utf-8")

        def noticed(status):
            return problems_with("rooms/app.py", source + BREAKAGE.format(status=status))

        self.assertEqual(noticed("none"), [], "the tests fail although nothing is broken")
        missed = [status for status in (201, 422, 409) if not noticed(status)]
        self.assertEqual(missed, [], "no test notices when POST /bookings stops giving these answers")
